/** Deep equality by the rules in Node's documentation of `assert`. Compared with Node in test/executor/stdlib. */
import { bytesOf } from "./native.ts";

export function isDeepEqual(actual: unknown, expected: unknown, isStrict: boolean): boolean {
  return new Comparison(isStrict).equal(actual, expected);
}

export function isLooselyEqual(a: unknown, b: unknown): boolean {
  // biome-ignore lint/suspicious/noDoubleEquals: this is what assert.equal means
  return a == b || Object.is(a, b);
}

function isObject(value: unknown): value is object {
  return typeof value === "object" && value !== null;
}

class Comparison {
  readonly #isStrict: boolean;
  /** The pairs being compared further up. Meeting one again is a cycle, which proves no difference. */
  readonly #open = new Map<object, Set<object>>();

  constructor(isStrict: boolean) {
    this.#isStrict = isStrict;
  }

  equal(a: unknown, b: unknown): boolean {
    if (Object.is(a, b)) return true;
    if (!isObject(a) || !isObject(b)) return !this.#isStrict && !isObject(a) && !isObject(b) && isLooselyEqual(a, b);
    if (this.#isStrict && Object.getPrototypeOf(a) !== Object.getPrototypeOf(b)) return false;
    const tag = Object.prototype.toString.call(a);
    if (tag !== Object.prototype.toString.call(b)) return false;
    const partners = this.#open.get(a) ?? new Set();
    if (partners.has(b)) return true;
    this.#open.set(a, partners.add(b));
    const isEqual = this.#equalInside(a, b, tag.slice(8, -1)) && this.#equalFields(a, b);
    partners.delete(b);
    return isEqual;
  }

  /** Compares what enumerable properties do not show. */
  #equalInside(a: object, b: object, tag: string): boolean {
    const same = (...keys: string[]): boolean =>
      keys.every((key) => this.equal(Reflect.get(a, key), Reflect.get(b, key)));
    if (Array.isArray(a)) return same("length");
    if (a instanceof Error) return same("name", "message", "cause", "errors") && "cause" in a === "cause" in b;
    if (a instanceof RegExp) return same("source", "flags", "lastIndex");
    if (a instanceof Set) return b instanceof Set && this.#equalMembers(a, b);
    if (a instanceof Map) return b instanceof Map && this.#equalMembers(a, b);
    if (tag === "ArrayBuffer" || tag === "DataView") return this.equal(bytesOf(a, "actual"), bytesOf(b, "expected"));
    if (tag === "URL") return same("href");
    if (/^(Date|Number|String|Boolean|BigInt|Symbol)$/.test(tag)) return Object.is(a.valueOf(), b.valueOf());
    return !/^(Weak(Map|Set)|Promise)$/.test(tag);
  }

  #equalFields(a: object, b: object): boolean {
    const keys = this.#keysOf(a);
    const isField = (key: PropertyKey): boolean => Object.prototype.propertyIsEnumerable.call(b, key);
    return (
      keys.length === this.#keysOf(b).length &&
      keys.every((key) => isField(key) && this.equal(Reflect.get(a, key), Reflect.get(b, key)))
    );
  }

  #keysOf(value: object): PropertyKey[] {
    const symbols = this.#isStrict ? Object.getOwnPropertySymbols(value) : [];
    return [...Object.keys(value), ...symbols.filter((key) => Object.prototype.propertyIsEnumerable.call(value, key))];
  }

  #equalMembers<C extends Set<unknown> | Map<unknown, unknown>>(a: C, b: C): boolean {
    if (a.size !== b.size) return false;
    const unmatched = new Map(b.entries());
    for (const [key, value] of a.entries()) {
      if (unmatched.has(key) && this.equal(value, unmatched.get(key))) unmatched.delete(key);
      else {
        const match = unmatched.entries().find((other) => this.equal(key, other[0]) && this.equal(value, other[1]));
        if (!match) return false;
        unmatched.delete(match[0]);
      }
    }
    return true;
  }
}
