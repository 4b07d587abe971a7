/** Prepares the realm in which steps run. The script that holds this first declares `$esg` and `$esg_keyed`. */
import { ANY_KEY, cacheOf, HOT_GLOBALS, isReserved } from "../../code.ts";
import type { AnyFunction, KernelApi, Realm } from "../realm-api.ts";
import { beginAsyncContext } from "./async-context.ts";
import { installClock, installRandom } from "./chance.ts";
import { isHandled } from "./handled.ts";
import { intlMethods, watchIntl } from "./intl.ts";
import { guardLastMatch } from "./last-match.ts";
import { installModules } from "./modules.ts";
import {
  apply,
  bind,
  define,
  defineProperty,
  deleteProperty,
  getOwnPropertyNames,
  getPrototypeOf,
  native,
  promiseThen,
  realGlobal,
  renewGlobal,
  set,
  setPrototypeOf,
} from "./natives.ts";
import { watchCollections, watchFunctions, watchHiddenState, watchKeys, watchReflection } from "./reflection.ts";
import { installRuntime, StoredCell } from "./runtime.ts";
import { replaceSegmentPrototypes } from "./segmenter.ts";
import { installServices } from "./services.ts";
import { installWebAssembly } from "./web-assembly.ts";
import { defineLoggingFlag, watchWrites, writeReports } from "./writes.ts";

declare const $esg: object;
/** A property of the global object. */
declare let $esg_probing: boolean;
declare let $esg_keyed: number;

/** They stay on the global object: the first three cannot be removed, and `eval` must be found without a step's say. */
const FIXED = ["undefined", "NaN", "Infinity", "eval"];

function findHiddenPrototypes(): Record<string, object> {
  Error.prepareStackTrace = (_, sites): unknown => sites;
  const samples = {
    callSite: new Error().stack?.[0],
    generatorFunction: function* (): Generator {},
    asyncGeneratorFunction: async function* (): AsyncGenerator {},
    asyncFunction: async (): Promise<void> => {},
    arrayIterator: [].values(),
    mapIterator: new Map().values(),
    setIterator: new Set().values(),
    stringIterator: ""[Symbol.iterator](),
    matchIterator: "".matchAll(/./g),
    helperIterator: [].values().drop(0),
    wrappedIterator: Iterator.from({ next: () => ({ done: true, value: undefined }) }),
  };
  const prototypes = Object.entries(samples).map(([name, sample]) => [name, getPrototypeOf(sample)]);
  // All errors share this pair, and the `openai` package keeps it.
  const { get: stackGetter, set: stackSetter } = Object.getOwnPropertyDescriptor(new Error(), "stack") ?? {};
  // Every strict `arguments` object has this getter. In Node 26, no other built-in leads to it.
  // biome-ignore lint/complexity/noArguments: The object itself is wanted, not the arguments.
  const calleeGetter = Object.getOwnPropertyDescriptor(arguments, "callee")?.get;
  return { ...Object.fromEntries(prototypes), ...replaceSegmentPrototypes(), stackGetter, stackSetter, calleeGetter };
}

const renewProbeFlag = (): void => renewGlobal("$esg_probing", false);

/** Stands inside each `with`, whose object could otherwise claim the names that compiled code uses. */
function makeScope(): object {
  return {
    __proto__: null,
    $esg,
    get $esg_probing(): boolean {
      return $esg_probing;
    },
    set $esg_keyed(flags: number) {
      $esg_keyed = flags;
    },
  };
}

function refuseAssignment(): never {
  throw new native.TypeError("Assignment to constant variable.");
}

export function install(kernel: KernelApi): Realm {
  const hidden = findHiddenPrototypes();
  const { captureStackTrace } = Error;
  const stackGetter = Reflect.getOwnPropertyDescriptor(new Error(), "stack")?.get as AnyFunction;
  const arrayOf: AnyFunction = Array.of;
  const { eval: evaluate } = native;

  // These would wake or read the clock without it being recorded.
  deleteProperty(Atomics, "waitAsync");
  deleteProperty((realGlobal.Temporal as object | undefined) ?? {}, "Now");

  watchWrites(kernel);
  const intl = watchIntl(kernel, hidden);
  installClock(kernel);
  const reseed = installRandom(kernel);
  installServices(kernel, hidden);
  installWebAssembly(kernel);
  const global = new native.Proxy({}, kernel.globalTraps);
  installRuntime(kernel, global, hidden);
  watchCollections(kernel);
  watchHiddenState(kernel);
  watchFunctions(kernel);
  watchReflection(kernel, global, hidden.moduleGlobal);
  const forgetLastMatch = guardLastMatch();
  watchKeys(() => {
    $esg_keyed = ANY_KEY;
  });
  const modules = installModules(kernel, hidden);

  const globals: Record<string, unknown> = { __proto__: null };
  for (const name of getOwnPropertyNames(realGlobal)) if (!isReserved(name)) globals[name] = realGlobal[name];
  globals.globalThis = global;
  globals.global = global;
  defineProperty(realGlobal, "eval", { writable: false, configurable: false });
  for (const name of getOwnPropertyNames(realGlobal)) if (!FIXED.includes(name)) deleteProperty(realGlobal, name);
  defineLoggingFlag();
  defineProperty(realGlobal, "$esg_scope", { value: makeScope() });
  for (const name of HOT_GLOBALS) define(realGlobal, cacheOf(name), undefined);
  renewProbeFlag();
  let hasProbed = false;
  setPrototypeOf(realGlobal, new native.Proxy({}, kernel.fallbackTraps));

  return {
    native,
    globals,
    hidden,
    originals: {
      arrayValues: native.Array.prototype.values,
      bind,
      promiseThen,
      captureStackTrace,
      stackGetter,
      formatStack: native.Error.prepareStackTrace,
      intl,
    },
    intlMethods,
    isHandled,
    real: {
      get: (name) => realGlobal[name],
      set: (name, value) => void set(realGlobal, name, value),
      define: (name, descriptor) => void defineProperty(realGlobal, name, descriptor),
      defineConstant(name, value): void {
        const descriptor = { __proto__: null, get: (): unknown => value, set: refuseAssignment, configurable: true };
        defineProperty(realGlobal, name, descriptor);
      },
      renew: renewGlobal,
      remove: (name) => void deleteProperty(realGlobal, name),
      keys: () => getOwnPropertyNames(realGlobal),
    },
    evaluate: (script) => evaluate(script),
    setProbing(probing: boolean): void {
      $esg_probing = probing;
      hasProbed = true;
    },
    computedKeys: () => $esg_keyed,
    newCell: () => new StoredCell(),
    newObject: () => ({}),
    // A literal would learn from earlier arrays to hold any value, which is slower for numbers.
    newArray: () => apply(arrayOf, undefined, []),
    modules,
    writeReports,
    beginStep(): void {
      reseed();
      beginAsyncContext();
      if (hasProbed) renewProbeFlag();
      hasProbed = false;
      $esg_keyed = 0;
      forgetLastMatch();
    },
  };
}
