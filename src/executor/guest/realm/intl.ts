import type { AnyFunction, KernelApi } from "../realm-api.ts";
import { apply, bind, construct, get, native, replaceConstructor, wrap } from "./natives.ts";

const BOUND_METHODS = { __proto__: null, NumberFormat: "format", DateTimeFormat: "format", Collator: "compare" };
const { get: getMethod, set: setMethod } = WeakMap.prototype;
/** Each is made with its object, so that it is stored with that, and not by the first step that happens to keep it. */
export const intlMethods = new WeakMap<object, AnyFunction>();

/** Keeps each Intl object's arguments, as `resolvedOptions` does not always lead back to the same formatter. */
export function watchIntl(
  kernel: KernelApi,
  hidden: Record<string, object>,
): Record<string, new (...args: unknown[]) => object> {
  const { notes } = kernel;
  const originals = Object.create(null);
  const { getCanonicalLocales } = Intl;
  const { Proxy: NativeProxy } = native;
  const { create } = Object;
  for (const name of Object.getOwnPropertyNames(Intl)) {
    const original = Reflect.get(Intl, name);
    if (!original?.prototype) continue;
    originals[name] = original;
    const call = name in BOUND_METHODS ? unbindMethod(kernel, name as "Collator") : undefined;
    if (call) hidden[`Intl.${name}`] = call;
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
      if (call) {
        const method = apply(bind, call, [object]);
        notes.madeFrom(method, "bound", [call, [object]]);
        apply(setMethod, intlMethods, [object, method]);
      }
      return object;
    });
  }
  wrap(Intl.DateTimeFormat.prototype, "formatToParts", (original, self, args) =>
    apply(original, self, [args[0] === undefined ? kernel.now() : args[0]]),
  );
  return originals;
}

/** `format` and `compare` are getters of native bound functions, which could not be stored. This returns one to bind instead. */
function unbindMethod({ now }: KernelApi, name: "NumberFormat" | "DateTimeFormat" | "Collator"): AnyFunction {
  const { prototype } = Intl[name];
  const key = BOUND_METHODS[name];
  const getter = Object.getOwnPropertyDescriptor(prototype, key)?.get as AnyFunction;
  wrap(prototype, key, (_, self) => apply(getter, self, []) && apply(getMethod, intlMethods, [self]), "get");
  return function (this: object, a: unknown, b: unknown): unknown {
    return apply(getter, this, [])(a === undefined && name === "DateTimeFormat" ? now() : a, b);
  };
}
