import type { AnyFunction, Kernel } from "../realm-api.ts";
import { apply, bind, construct, get, native, replaceConstructor, wrap } from "./natives.ts";

/** Keeps each Intl object's arguments, as `resolvedOptions` does not always lead back to the same formatter. */
export function watchIntl({ notes }: Kernel): Record<string, new (...args: unknown[]) => object> {
  const originals = Object.create(null);
  const { getCanonicalLocales } = Intl;
  const { Proxy: NativeProxy } = native;
  const { create } = Object;
  for (const name of Object.getOwnPropertyNames(Intl)) {
    const original = Reflect.get(Intl, name);
    if (!original?.prototype) continue;
    originals[name] = original;
    replaceConstructor(Intl, original, function (locales: string | undefined, options: unknown): object {
      const read = create(null);
      const traps = {
        __proto__: null,
        get: (_: object, key: string): unknown => (read[key] = get(options as object, key)),
      };
      const given = typeof options === "object" && options !== null ? new NativeProxy(read, traps) : options;
      const object = new.target ? construct(original, [locales, given], new.target) : original(locales, given);
      const tags = getCanonicalLocales(locales);
      notes.madeFrom(object, "intl", [name, name === "Locale" ? tags[0] : tags, read]);
      return object;
    });
  }
  return originals;
}

/** `format` and `compare` are getters of native bound functions, which could not be stored. These give ordinary bound ones. */
export function bindIntlMethods({ notes, now }: Kernel, hidden: Record<string, object>): void {
  const { get: getCached, set: setCached } = WeakMap.prototype;
  for (const [name, key] of [
    ["NumberFormat", "format"],
    ["DateTimeFormat", "format"],
    ["Collator", "compare"],
  ] as const) {
    const { prototype } = Intl[name];
    const getter = Object.getOwnPropertyDescriptor(prototype, key)?.get as AnyFunction;
    const cache = new WeakMap<object, AnyFunction>();
    const call = function (this: object, a: unknown, b: unknown): unknown {
      return apply(getter, this, [])(a === undefined && name === "DateTimeFormat" ? now() : a, b);
    };
    hidden[`${name}.${key}`] = call;
    const bound = (_: AnyFunction, self: unknown): unknown => {
      let method = apply(getCached, cache, [self]);
      if (!method) {
        apply(getter, self, []);
        method = apply(bind, call, [self]);
        notes.madeFrom(method, "bound", [call, [self]]);
        apply(setCached, cache, [self, method]);
      }
      return method;
    };
    wrap(prototype, key, bound, "get");
  }
  wrap(Intl.DateTimeFormat.prototype, "formatToParts", (original, self, args) =>
    apply(original, self, [args[0] === undefined ? now() : args[0]]),
  );
}
