/** Functions as data: what one captured, and how to make it again. */
import { type FunctionCode, PROBE_WIDTH } from "../../code.ts";
import { listOf, realm, stepError } from "../bridge.ts";
import type { AnyFunction, ClassHooks } from "../realm-api.ts";
import { codeTable } from "./code-table.ts";
import { facts, factsOf } from "./facts.ts";
import { noteDerived } from "./origins.ts";

/** An argument that satisfies every pattern, so that a probe evaluates no default value. */
const anything: object = new Proxy(Object.create(null), {
  get: (_, key) =>
    key === Symbol.iterator ? (): Iterator<object> => Array<object>(PROBE_WIDTH).fill(anything).values() : anything,
});
const { next: resume } = Object.getPrototypeOf(function* (): Generator {}).prototype;
const { next: resumeAsync } = Object.getPrototypeOf(async function* (): AsyncGenerator {}).prototype;
/** A probed function leaves its list here, since an async one cannot return it at once. */
const probeResult: { list?: () => unknown[] } = {};

export function reveal(list: () => unknown[]): void {
  probeResult.list = list;
}

export function probing<T>(arity: number, probe: (args: object[]) => T): T {
  realm.setProbing(true);
  try {
    return probe(Array<object>(arity).fill(anything));
  } finally {
    realm.setProbing(false);
  }
}

/** Its `this`, class and captures, as its code lists them. Throws if one of them is not initialised yet. */
export function readCaptures(fn: AnyFunction, code: FunctionCode): unknown[] {
  if (code.captures.length === 0 && !code.usesThis && !code.usesPrivate) return [];
  probeResult.list = facts.get(fn)?.hooks?.reveal;
  if (code.form !== "class") {
    probing(code.arity, (args) => {
      const result = Reflect.apply(fn, undefined, args);
      if (code.generator) (code.async ? resumeAsync : resume).call(result);
    });
  }
  return listOf((probeResult.list as () => unknown[])());
}

/** Notes the home of each method in `holder` that uses `super`, which nothing else could tell later. */
export function noteHomes(holder: object): void {
  for (const key of Reflect.ownKeys(holder)) {
    const { value, get, set } = Reflect.getOwnPropertyDescriptor(holder, key) as PropertyDescriptor;
    for (const fn of [value, get, set])
      if (typeof fn === "function" && codeTable.find(fn)?.code.usesSuper) factsOf(fn).home ??= holder;
  }
}

/** An instance that has the class's private members, made without running its constructor's code or its parent's. */
function makeBlank(maker: AnyFunction, { derived }: ClassHooks): object {
  const parent = Reflect.getPrototypeOf(maker);
  if (derived) Reflect.setPrototypeOf(maker, realm.native.Object);
  try {
    return probing(codeTable.find(maker)?.code.arity ?? 0, (args) => Reflect.construct(maker, args));
  } finally {
    Reflect.setPrototypeOf(maker, parent);
  }
}

/**
 * In a stack, V8 labels a function that has no name by the code around it, which a restored one lacks. It stops doing so
 * once `name` has been set.
 */
export function fixName(fn: object): void {
  if (Reflect.getOwnPropertyDescriptor(fn, "name")?.value !== "") return;
  for (const value of [" ", ""]) Reflect.defineProperty(fn, "name", { value });
}

export function noteClass(maker: AnyFunction, hooks: ClassHooks): void {
  factsOf(maker).hooks = hooks;
  const methods = hooks.methods ? listOf(hooks.methods(maker, hooks.owns && makeBlank(maker, hooks))) : [];
  for (const [index, method] of methods.entries())
    Object.assign(factsOf(method), { kind: "private-method", inner: [maker, index] });
  Object.assign(factsOf(maker.prototype), { kind: "prototype", inner: [maker, ...methods], redefined: true });
  if (hooks.derived) noteDerived(maker);
  noteHomes(maker);
  noteHomes(maker.prototype);
}

export interface RestoredFunction {
  fn: AnyFunction;
  /** Gives it its captures and its home, once those exist. */
  complete(captures: unknown[], home: unknown): void;
}

export function remake(code: FunctionCode, self: unknown, owner: unknown): RestoredFunction {
  const factory = codeTable.factoryOf(code, facts.get(owner as object)?.hooks?.evaluate);
  const pair = Reflect.apply(factory, self, [owner]);
  const [made, setCaptures] = [pair[0], code.captures.length > 0 && pair[1]];
  const fn = code.form === "method" ? made.m : made;
  return {
    fn,
    complete(captures: unknown[], home: unknown): void {
      if (setCaptures) setCaptures(captures);
      if (!code.usesSuper) return;
      // The method's real home is the literal that it was made in; this makes `super` there mean the original's.
      factsOf(fn).home = home as object;
      const parent = (verb: string, doing: string, key: string | symbol): object => {
        const found = Reflect.getPrototypeOf(home as object);
        if (!found) throw stepError("TypeError", `Cannot ${verb} properties of null (${doing} '${String(key)}')`);
        return found;
      };
      const traps: ProxyHandler<object> = {
        get: (_, key, receiver) => Reflect.get(parent("read", "reading", key), key, receiver),
        set: (_, key, value, receiver) => Reflect.set(parent("set", "setting", key), key, value, receiver),
      };
      Reflect.setPrototypeOf(made, new Proxy({}, traps));
    },
  };
}
