import { host, invalidType } from "./native.ts";

type Callable = (this: unknown, ...args: unknown[]) => unknown;
/** Each storage's store. It is never changed, so a callback that holds one keeps seeing it. */
type Stores = ReadonlyMap<AsyncLocalStorage, unknown> | undefined;

const present = (): Stores => host.asyncContext.get() as Stores;

function checkFunction(work: unknown): void {
  if (typeof work !== "function") throw invalidType("fn", "of type function", work);
}

export class AsyncResource {
  readonly #stores = present();

  constructor(type: string) {
    if (typeof type !== "string") throw invalidType("type", "of type string", type);
  }
  static bind(work: Callable, type?: string, self?: unknown): Callable {
    checkFunction(work);
    return new AsyncResource(type || work.name || "bound-anonymous-fn").bind(work, self);
  }
  runInAsyncScope(work: Callable, self?: unknown, ...args: unknown[]): unknown {
    return host.asyncContext.run(this.#stores, work, self, args);
  }
  bind(work: Callable, self?: unknown): Callable {
    checkFunction(work);
    const resource = this;
    const bound = function (this: unknown, ...args: unknown[]): unknown {
      return resource.runInAsyncScope(work, self === undefined ? this : self, ...args);
    };
    return Object.defineProperty(bound, "length", { value: work.length });
  }
  emitDestroy(): this {
    return this;
  }
  /** Resources are not numbered: a counter would make all the steps that make one depend on each other. */
  asyncId(): number {
    return 0;
  }
  triggerAsyncId(): number {
    return 0;
  }
}

export class AsyncLocalStorage {
  readonly #defaultValue: unknown;
  readonly #name: string;
  /** Stores that were set before `disable` belong to an older key. */
  #key: AsyncLocalStorage = this;

  constructor(options: { defaultValue?: unknown; name?: string } = {}) {
    this.#defaultValue = options.defaultValue;
    this.#name = `${options.name ?? ""}`;
    host.asyncContext.enable();
  }
  static bind(work: Callable): Callable {
    return AsyncResource.bind(work);
  }
  static snapshot(): Callable {
    return AsyncResource.bind((work, ...args) => (work as Callable)(...args));
  }
  get name(): string {
    return this.#name;
  }
  getStore(): unknown {
    const stores = present();
    return stores?.has(this.#key) ? stores.get(this.#key) : this.#defaultValue;
  }
  run(store: unknown, work: Callable, ...args: unknown[]): unknown {
    return host.asyncContext.run(this.#with(store), work, null, args);
  }
  exit(work: Callable, ...args: unknown[]): unknown {
    return this.run(undefined, work, ...args);
  }
  enterWith(store: unknown): void {
    host.asyncContext.enter(this.#with(store));
  }
  disable(): void {
    this.#key = new AsyncLocalStorage();
  }
  #with(store: unknown): Stores {
    return new Map(present()).set(this.#key, store);
  }
}

/** As in Node, ids are 0 where nothing tracks them. */
export const executionAsyncId = (): number => 0;
export const triggerAsyncId = (): number => 0;
