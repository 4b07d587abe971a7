/** Wraps the built-ins that make state which properties do not show, so that the kernel hears of it. */
import type { AnyFunction, KernelApi } from "../realm-api.ts";
import { carried, storedContext } from "./async-context.ts";
import { noteHandled } from "./handled.ts";
import {
  apply,
  construct,
  define,
  getPrototypeOf,
  native,
  realGlobal,
  replaceConstructor,
  setPrototypeOf,
  wrap,
} from "./natives.ts";
import { unlogged, written } from "./writes.ts";

export function watchReflection({ notes }: KernelApi, global: object, moduleGlobal: unknown): void {
  const redefinesArgument = (original: AnyFunction, self: unknown, args: unknown[]): unknown => {
    notes.redefined(args[0]);
    return apply(original, self, args);
  };
  // `globalThis` is a proxy, which may not accept `configurable: false`. Leaving the field out means the same for a new property.
  const definesOne = (original: AnyFunction, self: unknown, args: unknown[]): unknown => {
    const isGlobal = args[0] === global || args[0] === moduleGlobal;
    if (isGlobal && (args[2] as PropertyDescriptor | undefined)?.configurable === false) {
      args[2] = { ...(args[2] as object) };
      delete (args[2] as PropertyDescriptor).configurable;
    }
    return redefinesArgument(original, self, args);
  };
  for (const holder of [Object, Reflect]) wrap(holder, "defineProperty", definesOne);
  for (const name of ["defineProperties", "freeze", "seal", "preventExtensions"]) {
    wrap(Object, name, redefinesArgument);
    wrap(Reflect, name, redefinesArgument);
  }
  for (const name of ["__defineGetter__", "__defineSetter__"]) {
    wrap(Object.prototype, name, (original, self, args) => {
      notes.redefined(self);
      return apply(original, self, args);
    });
  }
  wrap(Object, "create", (original, _, args) => {
    const object = apply(original, undefined, args);
    if (args[1] !== undefined) notes.redefined(object);
    return object;
  });
  const { captureStackTrace } = Error;
  wrap(Error, "captureStackTrace", (_, __, args) => {
    notes.redefined(args[0]);
    captureStackTrace(args[0] as object, args[1] as AnyFunction);
  });

  for (const holder of [Object, Reflect]) {
    wrap(holder, "setPrototypeOf", (original, self, args) => {
      notes.reparented(args[0], args[1]);
      return apply(original, self, args);
    });
  }
  const setsPrototype = (original: AnyFunction, self: unknown, args: unknown[]): unknown => {
    notes.reparented(self, args[0]);
    return apply(original, self, args);
  };
  wrap(Object.prototype, "__proto__", setsPrototype, "set");
  wrap(Reflect, "construct", (original, _, args) => {
    // On its own behalf `Object` gives back its argument, to which a subclass then adds its fields.
    if (args.length > 2 && args[2] === native.Object) unlogged();
    const object = apply(original, undefined, args);
    if (args.length > 2 && args[2] !== args[0]) notes.constructed(object, args[0] as object, args[2] as object);
    return object;
  });
  wrap(JSON, "rawJSON", (original, self, args) => {
    const raw = apply(original, self, args);
    notes.opaque(raw, "a JSON.rawJSON object");
    return raw;
  });
}

/** The built-ins that can assign to any key of an object that they are given. */
export function watchKeys(note: () => void): void {
  const assignsTo =
    (target: (self: unknown, args: unknown[]) => unknown) =>
    (original: AnyFunction, self: unknown, args: unknown[]): unknown => {
      note();
      written(target(self, args));
      return apply(original, self, args);
    };
  const toFirst = assignsTo((_, args) => args[0]);
  const toReceiver = assignsTo((_, args) => args[args.length > 3 ? 3 : 0]);
  const toThis = assignsTo((self) => self);
  wrap(Object, "assign", toFirst);
  wrap(Reflect, "set", toReceiver);
  wrap(Iterator.prototype, Symbol.toStringTag, toThis, "set");
}

/** Without `wrap`, whose one body for all methods V8 could not inline in a cache's hot loop. */
export function watchCollections({ notes: { deleted, cleared } }: KernelApi): void {
  for (const { prototype } of [Map, Set]) {
    const { delete: remove, clear } = prototype;
    const methods = {
      delete(this: object, key: unknown): boolean {
        deleted(written(this), key);
        return apply(remove, this, [key]);
      },
      clear(this: object): void {
        cleared(written(this));
        apply(clear, this, []);
      },
    };
    Object.assign(prototype, methods);
  }
}

export function watchHiddenState({ notes }: KernelApi): void {
  wrap(Function.prototype, "bind", (original, self, args) => {
    const bound = apply(original, self, args);
    notes.madeFrom(bound, "bound", [self, args]);
    return bound;
  });

  const { Proxy: NativeProxy, WeakRef: NativeWeakRef } = native;
  // Proxy has no `prototype`, which only a bound function can match.
  const makeProxy = function (target: object, handler: object): object {
    const proxy = new.target ? new NativeProxy(target, handler) : (NativeProxy as unknown as AnyFunction)();
    notes.madeFrom(proxy, "proxy", [written(target), handler]);
    return proxy;
  };
  replaceConstructor(realGlobal, NativeProxy as unknown as AnyFunction, makeProxy.bind(undefined));
  wrap(Proxy, "revocable", (original, self, args) => {
    const pair = apply(original, self, args);
    written(args[0]);
    notes.madeFrom(pair.proxy, "proxy", args);
    notes.opaque(pair.proxy, "a revocable proxy");
    return pair;
  });

  // A result must not depend on when garbage is collected, so weak references are strong and finalizers never run.
  replaceConstructor(realGlobal, NativeWeakRef as unknown as AnyFunction, function (target: object): object {
    const reference = new.target
      ? construct(NativeWeakRef, [target], new.target)
      : (NativeWeakRef as unknown as AnyFunction)();
    notes.madeFrom(reference, "weak-ref", [target]);
    return reference;
  });
  const NativeRegistry = native.FinalizationRegistry as unknown as AnyFunction;
  replaceConstructor(realGlobal, NativeRegistry, function (cleanUp: unknown): object {
    const registry = new.target ? construct(NativeRegistry, [cleanUp], new.target) : NativeRegistry();
    notes.madeFrom(registry, "finalizer", []);
    return registry;
  });
  wrap(FinalizationRegistry.prototype, "register", () => undefined);
  const changes = [
    ["set", WeakMap],
    ["getOrInsert", WeakMap],
    ["getOrInsertComputed", WeakMap],
    ["delete", WeakMap],
    ["add", WeakSet],
    ["delete", WeakSet],
  ] as const;
  for (const [name, { prototype }] of changes) {
    wrap(prototype, name, (original, self, args) => {
      const result = apply(original, written(self), args);
      notes.weakEntry(self as object, args[0], name === "set" ? args[1] : name === "add" || result, name !== "delete");
      return result;
    });
  }
}

/** Functions made from text go through the compiler like any other, and every function shows the text that the user wrote. */
export function watchFunctions(kernel: KernelApi): void {
  const nativeText = Function.prototype.toString;
  const samples = [
    (): void => {},
    async (): Promise<void> => {},
    function* (): Generator {},
    async function* (): AsyncGenerator {},
  ];
  for (const sample of samples) {
    const original = getPrototypeOf(sample).constructor;
    const wrapper = function (...args: unknown[]): AnyFunction {
      const made = kernel.compileFunction(apply(nativeText, apply(original, undefined, args), []));
      if (new.target && new.target !== wrapper) setPrototypeOf(made, new.target.prototype);
      return made;
    };
    const isPlain = original === native.Function;
    if (!isPlain) setPrototypeOf(wrapper, Function);
    replaceConstructor(isPlain ? realGlobal : undefined, original, wrapper);
  }
  // As in a `catch` clause, a message must not quote what the compiler added, which differs once a function is restored.
  // `catch`, `allSettled` and `any` all come through `then`.
  wrap(Promise.prototype, "then", (original, self, args) => {
    noteHandled(self);
    const handler = args.length > 1 ? args[1] : undefined;
    if (storedContext.isOn && args.length > 0) args[0] = carried(args[0]);
    if (typeof handler !== "function") return apply(original, self, args);
    const scrubbed = (error: unknown): unknown => {
      kernel.scrub(error);
      return handler(error);
    };
    return apply(original, self, [args[0], carried(scrubbed)]);
  });
  wrap(Function.prototype, "toString", (original, self) => kernel.sourceOf(self, apply(original, self, [])));
  define(Error, "prepareStackTrace", (error: object, sites: NodeJS.CallSite[]): string =>
    kernel.formatStack(error, sites),
  );
}
