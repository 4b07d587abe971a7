import { expect, test } from "vitest";
import { findTypes, readSources } from "./support/sources.ts";

/** Each exported name that another file declares too, whether or not that file exports it. */
function findRepeatedNames(sources) {
  return [...Map.groupBy(findTypes(sources), ({ name }) => name)].flatMap(([name, types]) => {
    const paths = [...new Set(types.map(({ path }) => path))];
    return paths.length > 1 && types.some(({ isExported }) => isExported) ? `${name}: ${paths.join(", ")}` : [];
  });
}

test("an exported type, interface or class has a name that is declared once in src", () => {
  const sources = readSources();
  expect(sources).toHaveProperty(["workspace/workspace.ts"]);
  expect(findRepeatedNames(sources)).toEqual([]);
});

test.each([
  ["export class A {}", "export type A = 1", ["A: a.ts, b.ts"]],
  ["export interface A {}", "class A {}", ["A: a.ts, b.ts"]],
  ["type A = 1; export type { A }", "interface A {}", ["A: a.ts, b.ts"]],
  ["export class A {}", 'export { A } from "./a.ts"', []],
  ["type A = 1", "type A = 2", []],
])("the check, given `%s` and `%s`", (a, b, repeated) => {
  expect(findRepeatedNames({ "a.ts": a, "b.ts": b })).toEqual(repeated);
});
