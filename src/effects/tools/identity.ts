import { inspect } from "node:util";
import { hashOf } from "../../core/hash.ts";
import type { Mask } from "../likeness.ts";
import { encodeValue } from "../values.ts";

export interface IdentityOptions {
  /** Whether the order of keys and of a set's items counts. */
  ordered?: boolean;
  mask?: Mask;
}

/** Equal for equal data, whether or not its parts are shared. Stored calls are found by it, so it must not change. */
export function identifyData(data: unknown, { ordered, mask }: IdentityOptions = {}): string {
  const seen = new Map<object, string>();
  const arrange = (parts: string[]): string[] => (ordered ? parts : parts.sort());
  const identify = (value: unknown, name: string): string => {
    if (typeof value !== "object" || value === null) {
      const text = typeof value === "string" ? value : inspect(value);
      const masked = mask ? mask(text, name) : text;
      return typeof value === "string" ? JSON.stringify(masked) : masked;
    }
    const known = seen.get(value);
    if (known !== undefined) return known;
    seen.set(value, `cycle ${seen.size}`);
    const tag = Object.prototype.toString.call(value);
    let parts: string[];
    if (value instanceof Map)
      parts = arrange([...value].map(([key, item]) => `${identify(key, "")}:${identify(item, "")}`));
    else if (value instanceof Set) parts = arrange([...value].map((item) => identify(item, name)));
    else if (Array.isArray(value) || tag === "[object Object]") {
      const keys = arrange(Object.keys(value));
      parts = keys.map((key) => `${JSON.stringify(key)}:${identify(Reflect.get(value, key), key)}`);
      if (Array.isArray(value)) parts.push(String(value.length));
    } else parts = mask && value instanceof Date ? [] : [encodeValue(value)];
    const identity = `#${hashOf(tag + parts.join())}`;
    seen.set(value, identity);
    return identity;
  };
  return identify(data, "");
}
