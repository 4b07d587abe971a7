import { createRequire } from "node:module";
import { format } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Workspace } from "../../../src/index.ts";
import { CASES, PRELUDE, printing } from "./cases.ts";

const AsyncFunction = (async () => {}).constructor;

async function printedByNode(source: string): Promise<string> {
  let printed = "";
  const log = (...values) => {
    printed += `${format(...values)}\n`;
  };
  await AsyncFunction("require", "console", PRELUDE + source)(createRequire(import.meta.url), { log });
  return printed;
}

let workspace: Workspace;
beforeAll(async () => {
  workspace = await Workspace.open();
  await workspace.exec(PRELUDE);
});
afterAll(() => workspace.close());

describe.each(Object.entries(CASES))("%s is as in Node", (_name, expressions) => {
  test.each(expressions)("%s", async (expression) => {
    const { error, stdout } = await workspace.exec(printing(expression));
    expect(error).toBeUndefined();
    expect(stdout).toBe(await printedByNode(printing(expression)));
  });
});

test.each([
  ["console.log(process.env)", "{}\n"],
  ['process.stdout.write("a"); process.stderr.write(Buffer.from("é"))', "aé"],
  [
    'console.log(require("esg:host").compute("constructor", "[]"))',
    '{"error":{"name":"TypeError","message":"There is no such service"}}\n',
  ],
])("nothing of the host shows in %s", async (source, stdout) => {
  expect(await workspace.exec(source)).toMatchObject({ status: "ok", stdout });
});
