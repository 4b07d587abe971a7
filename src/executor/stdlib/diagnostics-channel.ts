/**
 * Subscribers are kept by name, and a channel is only a handle on them. Packages ask for channels as they load, and a
 * table of channels would make each such package depend on the others.
 */
import { invalidType } from "./native.ts";

type Name = string | symbol;
type Subscriber = (message: unknown, name: Name) => void;
type Callable = (this: unknown, ...args: unknown[]) => unknown;
type Traced = { result?: unknown; error?: unknown };
interface BoundStorage {
  run(value: unknown, work: () => unknown): unknown;
}

const subscribers = new Map<Name, Subscriber[]>();
const stores = new Map<Name, Map<BoundStorage, (message: unknown) => unknown>>();

export function subscribe(name: Name, subscriber: Subscriber): void {
  if (typeof subscriber !== "function") throw invalidType("subscription", "of type function", subscriber);
  subscribers.set(name, [...(subscribers.get(name) ?? []), subscriber]);
}

export function unsubscribe(name: Name, subscriber: Subscriber): boolean {
  const all = subscribers.get(name) ?? [];
  const index = all.indexOf(subscriber);
  if (index < 0) return false;
  if (all.length === 1) subscribers.delete(name);
  else subscribers.set(name, all.toSpliced(index, 1));
  return true;
}

export function hasSubscribers(name: Name): boolean {
  return subscribers.has(name) || Boolean(stores.get(name)?.size);
}

class NamedChannel {
  readonly name: Name;

  constructor(name: Name) {
    this.name = name;
  }
  get hasSubscribers(): boolean {
    return hasSubscribers(this.name);
  }
  subscribe(subscriber: Subscriber): void {
    subscribe(this.name, subscriber);
  }
  unsubscribe(subscriber: Subscriber): boolean {
    return unsubscribe(this.name, subscriber);
  }
  publish(message: unknown): void {
    for (const subscriber of subscribers.get(this.name) ?? []) {
      try {
        subscriber(message, this.name);
      } catch (error) {
        // As in Node, it is an uncaught error and not the publisher's.
        queueMicrotask(() => {
          throw error;
        });
      }
    }
  }
  bindStore(store: BoundStorage, transform = (message: unknown): unknown => message): void {
    stores.set(this.name, new Map(stores.get(this.name)).set(store, transform));
  }
  unbindStore(store: BoundStorage): boolean {
    return stores.get(this.name)?.delete(store) ?? false;
  }
  runStores(message: unknown, work: Callable, self?: unknown, ...args: unknown[]): unknown {
    let run = (): unknown => {
      this.publish(message);
      return work.apply(self, args);
    };
    for (const [store, transform] of stores.get(this.name) ?? []) {
      const inner = run;
      run = (): unknown => store.run(transform(message), inner);
    }
    return run();
  }
}

export function channel(name: Name): NamedChannel {
  if (typeof name !== "string" && typeof name !== "symbol") throw invalidType("channel", "a string or symbol", name);
  return new NamedChannel(name);
}

const EVENTS = ["start", "end", "asyncStart", "asyncEnd", "error"] as const;
type ByEvent<T> = Record<(typeof EVENTS)[number], T>;

class TracingChannel {
  declare readonly start: NamedChannel;
  declare readonly end: NamedChannel;
  declare readonly asyncStart: NamedChannel;
  declare readonly asyncEnd: NamedChannel;
  declare readonly error: NamedChannel;

  constructor(source: string | ByEvent<NamedChannel>) {
    for (const event of EVENTS)
      Object.assign(this, {
        [event]: typeof source === "string" ? channel(`tracing:${source}:${event}`) : source[event],
      });
  }
  get hasSubscribers(): boolean {
    return EVENTS.some((event) => this[event].hasSubscribers);
  }
  subscribe(handlers: Partial<ByEvent<Subscriber>>): void {
    for (const event of EVENTS) if (handlers[event]) this[event].subscribe(handlers[event]);
  }
  unsubscribe(handlers: Partial<ByEvent<Subscriber>>): boolean {
    return EVENTS.map((event) => !handlers[event] || this[event].unsubscribe(handlers[event])).every(Boolean);
  }
  traceSync(work: Callable, context: Traced = {}, self?: unknown, ...args: unknown[]): unknown {
    if (!this.hasSubscribers) return work.apply(self, args);
    return this.#trace(context, () => {
      context.result = work.apply(self, args);
      return context.result;
    });
  }
  tracePromise(work: Callable, context: Traced = {}, self?: unknown, ...args: unknown[]): unknown {
    if (!this.hasSubscribers) return work.apply(self, args);
    const finish = (): void => {
      this.asyncStart.publish(context);
      this.asyncEnd.publish(context);
    };
    return this.#trace(context, () =>
      Promise.resolve(work.apply(self, args)).then(
        (result) => {
          context.result = result;
          finish();
          return result;
        },
        (error) => {
          this.#fail(context, error);
          finish();
          throw error;
        },
      ),
    );
  }
  traceCallback(work: Callable, position = -1, context: Traced = {}, self?: unknown, ...args: unknown[]): unknown {
    if (!this.hasSubscribers) return work.apply(self, args);
    const callback = args.at(position) as Callable;
    const traced = (...outcome: unknown[]): unknown => {
      if (outcome[0]) this.#fail(context, outcome[0]);
      else context.result = outcome[1];
      try {
        return this.asyncStart.runStores(context, callback, undefined, ...outcome);
      } finally {
        this.asyncEnd.publish(context);
      }
    };
    return this.#trace(context, () => work.apply(self, args.with(position, traced)));
  }
  #fail(context: Traced, error: unknown): void {
    context.error = error;
    this.error.publish(context);
  }
  #trace(context: Traced, work: () => unknown): unknown {
    return this.start.runStores(context, () => {
      try {
        return work();
      } catch (error) {
        this.#fail(context, error);
        throw error;
      } finally {
        this.end.publish(context);
      }
    });
  }
}

export function tracingChannel(source: string | ByEvent<NamedChannel>): TracingChannel {
  return new TracingChannel(source);
}

Object.defineProperty(NamedChannel, "name", { value: "Channel" });

export { NamedChannel as Channel };
