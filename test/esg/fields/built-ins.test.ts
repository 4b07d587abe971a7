import { createContext, runInContext } from "node:vm";
import { expect, test } from "vitest";
import * as table from "../../../src/esg/fields/built-ins.ts";

/** Runs in a new realm. Hands objects that note what is read of them to every built-in that narrow code can reach. */
function spyOnBuiltIns(globals: string[], wide: string[]) {
  const samples = [[].values(), new Map().values(), "".matchAll(/a/g), [].values().drop(0), (function* () {})()];
  const holders = new Set([Math, ...globals.map((name) => globalThis[name]), ...samples]);
  const methods = new Map();
  for (const holder of holders) {
    if (holder !== Object(holder)) continue;
    if (typeof holder === "function") methods.set(holder, holder.name);
    holders.add(Object.getPrototypeOf(holder)).add(holder.prototype);
    for (const key of Reflect.ownKeys(holder)) {
      const { value } = Object.getOwnPropertyDescriptor(holder, key);
      if (typeof value === "function" && typeof key === "string" && !wide.includes(key)) methods.set(value, key);
    }
  }

  const found = [];
  const receivers = () => [
    undefined,
    [2, 1],
    1.5,
    1n,
    "a",
    /a/g,
    new Date(0),
    new Set([1]),
    new Map([[1, 1]]),
    new Uint8Array(2),
    [1].values(),
    Promise,
    Array,
  ];
  for (const [method, name] of methods) {
    const noted = new Set();
    const note = (key, answer?) => {
      if (typeof key === "string") noted.add(key);
      return answer;
    };
    const spy = new Proxy(
      {},
      {
        get: (target, key) => note(key, target[key]),
        has: (_, key) => note(key, false),
        getOwnPropertyDescriptor: (_, key) => note(key),
        ownKeys: () => note("*", []),
      },
    );
    for (const given of [[spy], ["en", spy], ["en", "en", spy], [1, spy]]) {
      for (const self of [spy, ...receivers()]) {
        for (const call of [() => method.apply(self, given), () => new method(...given)]) {
          try {
            Promise.resolve(call()).catch(() => {});
          } catch {
            // Most of these calls make no sense.
          }
        }
      }
    }
    for (const key of noted) found.push([name, key]);
  }
  return found;
}

test("no built-in that narrow code can reach reads a field that the table lacks", () => {
  const wide = [...table.WIDE_KEYS].filter((key) => key !== "exec");
  const given = JSON.stringify([[...table.NARROW_GLOBALS], wide]);
  const found: [string, string][] = runInContext(`(${spyOnBuiltIns})(...${given})`, createContext());
  const isListed = ([method, key]) =>
    key === method ||
    table.isNumericKey(key) ||
    table.IMPLICIT_FIELDS.has(key) ||
    table.KEY_TESTS.has(method) ||
    (table.PROTOCOL_KEYS.has(method) && table.PROTOCOL_FIELDS.has(key)) ||
    (table.LOCALE_METHODS.has(method) && table.LOCALE_FIELDS.has(key));
  expect(found).toContainEqual(["toLocaleString", "currency"]);
  expect(found.filter((read) => !isListed(read)).map((read) => read.join(" reads "))).toEqual([]);
});
