import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { types } from "node:util";
import { transformSync } from "esbuild";
import { expect, test } from "vitest";
import { adaptPort } from "../../../../scripts/inspect-port.ts";
import { createBinding } from "../../../../src/executor/guest/console/binding.ts";

const shipped = readFileSync(createRequire(import.meta.url).resolve("node-inspect-extracted"), "utf8");

test.each([
  ["as it is shipped", shipped],
  ["with other names and spacing", transformSync(shipped, { minifyIdentifiers: true }).code],
])("the inspect package is adapted %s", (_, source) => {
  const proxy = new Proxy({}, {});
  const port = new Function(`return ${adaptPort(source)}`)()({
    binding: createBinding({ proxyDetails: (value) => (value === proxy ? [{ target: 1 }, {}] : undefined) }),
    types: { ...types, isError: Error.isError },
    inspectForSteps: () => "handed out",
    override: (original) => ({ ...original, formatPromise: () => ["later"], formatIterator: () => ["unseen"] }),
  });
  const custom = { [Symbol.for("nodejs.util.inspect.custom")]: (_depth, _options, inspect) => inspect() };
  expect([proxy, Promise.resolve(), new Set().values(), custom].map((value) => port.inspect(value))).toEqual([
    "{ target: 1 }",
    "Promise { later }",
    "[Set Iterator] { unseen }",
    "handed out",
  ]);
});

test("a part that is missing is named", () => {
  expect(() => adaptPort(shipped.replace("<pending>", "<waiting>"))).toThrow(
    "the function with <pending> is there 0 times",
  );
});
