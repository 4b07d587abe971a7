import { builtinModules, createRequire } from "node:module";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Workspace } from "../../../src/index.ts";
import { LIBRARY, PARTIAL } from "../../../src/modules/library.ts";
import { project, ranIn, stepOf } from "../../effects/files/support.ts";
import { BUILTIN_CASES } from "./builtin-cases.ts";
import { PRELUDE, printing } from "./cases.ts";
import { printedByNode } from "./node.ts";

let workspace: Workspace;
beforeAll(async () => {
  workspace = await Workspace.open();
  await workspace.exec(PRELUDE);
});
afterAll(() => workspace.close());

describe.each(Object.entries(BUILTIN_CASES))("%s is as in Node", (_name, expressions) => {
  test.each(expressions)("%s", async (expression) => {
    const { error, stdout } = await workspace.exec(printing(expression));
    expect(error).toBeUndefined();
    expect(stdout).toBe(await printedByNode(printing(expression)));
  });
});

test("every built-in of Node's can be imported", async () => {
  const ids = builtinModules.map((name) => `node:${name.replace("node:", "")}`);
  const missing = ids.filter((id) => !LIBRARY.has(id));
  const report = await workspace.exec(`for (const id of ${JSON.stringify(missing)}) require(id)`);
  expect(report.error).toBeUndefined();
});

test.each([...PARTIAL, "node:child_process", "node:dns", "node:vm"])("%s has Node's exports", async (id) => {
  const names = Object.entries(createRequire(import.meta.url)(id))
    .filter(([name, value]) => typeof value === "function" && !name.startsWith("_"))
    .map(([name]) => name);
  const source = `console.log(${JSON.stringify(names)}.filter((name) => typeof require("${id}")[name] !== "function"))`;
  expect((await workspace.exec(source)).stdout).toBe("[]\n");
});

test.each([
  ['import { execSync } from "node:child_process"; execSync("ls")', /^execSync of node:child_process .* in a tool/],
  ['class Mine extends require("net").Socket {}; new Mine()', /^Socket of node:net .* Use fetch with --allow-net/],
  ['await require("dns").promises.lookup("a.test")', /^lookup of node:dns is not available in the sandbox/],
  ['require("vm").runInNewContext("1")', /Use new Function\(\)/],
  ['require("node:test")("a", () => {})', /^node:test is not available .* node:assert/],
])("%s names the cause and the way round", async (source, message) => {
  expect((await workspace.exec(source)).error).toMatchObject({
    code: "module-unavailable",
    message: expect.stringMatching(message),
  });
});

test("os describes one made-up machine", async () => {
  const { stdout } = await workspace.exec(`{ const os = require("os")
    console.log(os.hostname(), os.homedir(), os.tmpdir(), os.userInfo().username, os.cpus().length, os.networkInterfaces()) }`);
  expect(stdout).toBe("localhost /home/user /tmp user 1 {}\n");
});

test("a storage's context holds in later steps, across calls and after a restart", async () => {
  const { run, restart } = await project({}, { tools: { echo: { effect: "pure", run: (value) => value } } });
  const steps = {
    make: `const als = new (require("async_hooks").AsyncLocalStorage)()
      const ask = async () => [await tools.echo(1), als.getStore()], bound = als.run("bound", () => als.constructor.bind(ask))`,
    enter: 'await 0; als.enterWith("top"); setTimeout(() => als.enterWith("timer"))',
    use: 'console.log(...await Promise.all([ask(), als.run("own", ask), bound()]))',
  };
  const expected = "[ 1, 'top' ] [ 1, 'own' ] [ 1, 'bound' ]\n";
  expect(stepOf(await run(steps), "use").stdout).toBe(expected);
  await restart();
  const report = await run({ ...steps, use: `${steps.use};` });
  expect([stepOf(report, "use").stdout, ranIn(report)]).toEqual([expected, ["use"]]);
});

test("no module has to be loaded again after a restart", async () => {
  const { run, restart } = await project();
  const ids = [...PARTIAL, "node:events", "node:console", "node:diagnostics_channel", "node:timers", "node:vm"];
  const parts = ["descriptors", "folders", "handle", "streams"].map((part) => `esg:fs-${part}`);
  const load = `const all = ${JSON.stringify([...ids, ...parts])}.map((id) => require(id))`;
  await run({ load });
  await restart();
  expect(ranIn(await run({ load, use: "all.length" }))).toEqual(["use"]);
});
