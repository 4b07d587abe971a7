import { expect, test } from "vitest";
import { makeFolder } from "../../support/cli.ts";

/** Tells of each sandbox that is started. */
const SPY = `
const children = require("node:child_process"), { spawn } = children;
children.spawn = (...given) => (/sandbox-start/.test(given[1]) && console.error("<sandbox>"), spawn(...given));
require("node:module").syncBuiltinESMExports();`;

test("a run starts its one sandbox before it loads its tools, and none if there is nothing to do", async () => {
  const { start, write } = makeFolder({
    "spy.cjs": SPY,
    "tools.mjs": 'console.error("<tools>"); export default { one: () => 1 }',
  });
  const orderOf = async (text, ...args) => {
    write({ "steps.js": text });
    const { code, stderr } = await start(["run", ...args], { env: { NODE_OPTIONS: "--require ./spy.cjs" } }).ended;
    expect(code, stderr).toBe(0);
    return stderr.match(/<\w+>/g).join(" ");
  };
  expect(await orderOf("1", "--tools", "tools.mjs", "steps.js")).toBe("<sandbox> <tools>");
  expect(await orderOf("1")).toBe("<tools>");
  expect(await orderOf("2")).toBe("<sandbox> <tools>");
  expect(await orderOf("1")).toBe("<tools>");
});
