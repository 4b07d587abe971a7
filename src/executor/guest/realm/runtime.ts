/** `$esg`: what compiled code calls. The hot paths are here, in the step's realm, where V8 can inline them. */
import { ANY_KEY, NAME_KEY } from "../../code.ts";
import type { AnyFunction, ClassHooks, ClosureCell, KernelApi } from "../realm-api.ts";
import { awaited, iterated } from "./async-context.ts";
import { defineProperty, getPrototypeOf, native, realGlobal } from "./natives.ts";
import { pushing, unlogged, written } from "./writes.ts";

declare const $esg: object;
declare let $esg_keyed: number;

/** A variable of a closure that was restored. */
export class StoredCell implements ClosureCell {
  $esg: unknown;
  $esg_get(): unknown {
    return this.$esg;
  }
}

/** A variable that still lives in its function's own scope. */
class LiveCell implements ClosureCell {
  readonly $esg_get: () => unknown;
  readonly #set: (value: unknown) => void;
  constructor(get: () => unknown, set: (value: unknown) => void) {
    this.$esg_get = get;
    this.#set = set;
  }
  get $esg(): unknown {
    return this.$esg_get();
  }
  set $esg(value: unknown) {
    this.#set(value);
  }
}

export function installRuntime(kernel: KernelApi, global: object, hidden: Record<string, object>): void {
  const { names, notes } = kernel;
  const { freeze } = Object;
  const moduleGlobal = new native.Proxy({}, kernel.moduleTraps);
  hidden.moduleGlobal = moduleGlobal;
  const program = (): Record<string, string> => kernel.require("esg:program", null) as Record<string, string>;
  hidden.meta = freeze({
    __proto__: null,
    main: true,
    get dirname(): unknown {
      return program().__dirname;
    },
    get filename(): unknown {
      return program().__filename;
    },
    resolve: (specifier: string): unknown =>
      (kernel.require("esg:module", null) as Record<string, AnyFunction>).resolveImport?.(specifier, null),
    get url(): unknown {
      return program().url;
    },
  });
  const noteKey = (key: unknown): void => {
    $esg_keyed |= typeof key === "string" ? NAME_KEY : ANY_KEY;
  };
  const binder = (bind: (name: string, value: unknown) => void): object =>
    new native.Proxy({}, {
      __proto__: null,
      set: (_: object, name: string, value: unknown): boolean => {
        bind(name, value);
        return true;
      },
    } as ProxyHandler<object>);

  let readVariable = false;

  const runtime = {
    load: names.load,
    update: names.update,
    hoist: names.hoist,
    reserve: names.reserve,
    hot: names.hot,
    done: kernel.done,
    remove: names.remove,
    assign(value: unknown, flag: number, name: string, strict: boolean): unknown {
      if (flag !== 2) names.assign(name, value, strict);
      return value;
    },
    key(key: unknown): unknown {
      if (typeof key !== "number") noteKey(key);
      return key;
    },
    written,
    unlogged,
    ...pushing,
    awaited,
    iterated,
    second: (_: unknown, value: unknown): unknown => value,
    const: binder((name, value) => names.declare(name, "const", value)),
    let: binder((name, value) => names.declare(name, "let", value)),
    names: binder((name, value) => names.store(name, value, false)),
    strictNames: binder((name, value) => names.store(name, value, true)),
    function(name: string, fn: AnyFunction): void {
      defineProperty(fn, "name", { __proto__: null, value: name } as PropertyDescriptor);
      names.declare(name, "var", fn);
    },
    global: moduleGlobal,
    globals: new native.Proxy(moduleGlobal, {
      __proto__: null,
      get: (_: object, name: string): unknown => names.needShared(name),
    } as ProxyHandler<object>),
    self: (value: unknown): unknown => (value === realGlobal ? global : value),
    moduleSelf: (value: unknown): unknown => (value === realGlobal ? moduleGlobal : value),
    noteThis(value: unknown): void {
      if (value === realGlobal) notes.globalHeld();
    },
    eval: native.eval,
    Symbol: native.Symbol,
    Base: class {},
    meta: hidden.meta,
    template: (strings: object, raw: object): object => {
      defineProperty(strings, "raw", { __proto__: null, value: freeze(raw) } as PropertyDescriptor);
      return freeze(strings);
    },
    reveal: kernel.reveal,
    detach: kernel.detach,
    cell(get: () => unknown, set: (value: unknown) => void): ClosureCell {
      const cell = new LiveCell(get, set);
      notes.cell(cell);
      return cell;
    },
    literal(object: object): object {
      notes.literal(object);
      return object;
    },
    class: (maker: AnyFunction, hooks: ClassHooks): void => notes.class(maker, hooks),
    prototypeOf: getPrototypeOf,
    stamped: (object: object, maker: AnyFunction): unknown => notes.stamped(object, maker),
    caught: kernel.scrub,
    thrown(value: unknown, offset: number): unknown {
      kernel.thrown(value, offset);
      return value;
    },
    startImport: (specifier: string): unknown => kernel.startImport(`${specifier}`, null),
    variable(value: unknown): unknown {
      readVariable = true;
      return value;
    },
    link(local: string, specifier: string, name: string): void {
      const value = kernel.imported(specifier, name, null);
      const get = kernel.findExportGetter(specifier, name);
      // A module may pass on another's export, so only calling the getter tells whether a variable is behind it.
      readVariable = false;
      get?.();
      if (readVariable) names.declare(local, "live", { get });
      else names.declare(local, "const", value);
    },
    async import(request: [unknown, string | null]): Promise<unknown> {
      const specifier = `${request[0]}`;
      await undefined;
      const running = kernel.startImport(specifier, request[1]);
      if (running) await running;
      return kernel.imported(specifier, "*", request[1]);
    },
  };
  // Through eval a step can reach `$esg`, and must find nothing of the kernel's realm there.
  for (const [name, member] of Object.entries(runtime)) {
    const isForeign = typeof member === "function" && !(member instanceof native.Function);
    defineProperty($esg, name, {
      value: isForeign ? (first: unknown): unknown => (member as AnyFunction)(first) : member,
    });
  }
  defineProperty($esg, "result", { set: (value: unknown): void => kernel.setResult(value) });
  Object.preventExtensions($esg);
}
