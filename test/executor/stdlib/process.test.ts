import { cpSync, renameSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { makeFolder, programOf } from "../../support/cli.ts";
import { bank, codesIn, folder, open, ranIn, serve } from "../../support/effects.ts";
import { printedIn } from "../../support/workspace.ts";

function setEnv(variables) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

async function move(session) {
  const root = join(folder(), "moved");
  await session.workspace.close();
  renameSync(session.root, root);
  await session.restart({ root, store: join(root, ".esg", "test.db") });
  return root;
}

test("a variable is an input of the steps that read it, and only a granted one has a value", async () => {
  setEnv({ REGION: "eu", TIER: "1", HIDDEN: "secret", QUIET: "x" });
  const root = folder({ "node_modules/p/package.json": "{}", "node_modules/p/index.js": "process.env.QUIET" });
  const session = await open({ root, allow: { env: ["REGION", "TIER", "UNSET"] } });
  const first = await session.run({
    region: "console.log(process.env.REGION)",
    tier: "require('p'); console.log(process.env.TIER, process.env.HIDDEN, process.env.NEVER_SET)",
    all: "process.env.N = 1; delete process.env.TIER; console.log(process.env, 'REGION' in process.env)",
  });
  expect(printedIn(first)).toBe("eu\n1 undefined undefined\n{ REGION: 'eu', N: '1' } true\n");
  expect(first.warnings).toEqual([expect.stringMatching(/^tier read process.env.HIDDEN.*--allow-env HIDDEN/)]);

  setEnv({ REGION: "us" });
  await session.restart();
  const second = await session.run();
  expect([ranIn(second), second.steps[0].reason, second.warnings]).toEqual([
    ["region", "all"],
    "$REGION changed",
    first.warnings,
  ]);
  await session.restart({ allow: { env: ["REGION", "TIER", "HIDDEN"] } });
  const third = await session.run();
  expect([third.steps[1].stdout, third.warnings]).toEqual(["1 secret undefined\n", []]);
  await expect(open({ allow: { env: ["KEY=hunter2"] } })).rejects.toThrow('"KEY=…" is not the name');
});

test("after the folder moves, only the steps that saw its path run", async () => {
  const session = await open({ root: folder({ "a.txt": "a" }), allow: { read: ["."] }, file: "m.js", args: ["-n"] });
  const steps = {
    load: "import path from 'node:path'; import fs from 'node:fs'",
    blind: "console.log(fs.readFileSync('a.txt', 'utf8'), path.relative('a', 'b'), process.argv.slice(2))",
    sees: "console.log(path.resolve('x'), process.cwd(), __dirname, import.meta.url, process.argv[1])",
  };
  const seen = (root) => `a ../b [ '-n' ]\n${root}/x ${root} ${root} file://${root}/m.js ${root}/m.js\n`;
  expect(printedIn(await session.run(steps))).toBe(seen(session.root));
  const root = await move(session);
  const report = await session.run();
  expect([ranIn(report), printedIn(report)]).toEqual([["sees"], seen(root)]);
});

test("an action whose arguments hold the folder is held after a move", async () => {
  const { url, host, log } = await serve();
  const session = await bank({}, undefined, { allow: { net: [host] } });
  const post = `await fetch("${url}", { method: "POST", body: JSON.stringify({ at: __dirname }) })`;
  await session.run({ pay: "await tools.pay(require('path').resolve('bill.txt'))", post });
  await move(session);
  expect(codesIn(await session.run())[0]).toBe("maybe-repeat");
  await session.workspace.settle((await session.waiting())[0].id, { done: true });
  expect([codesIn(await session.run()), session.paid.length, log.length]).toEqual([["maybe-repeat"], 1, 1]);
});

test("a call that a store of format 1 holds with a relative path.resolve result is not made again", async () => {
  const root = folder();
  cpSync(new URL("fixtures/resolved-paths-1.db", import.meta.url), join(root, "old.db"));
  const session = await bank({}, undefined, { root, store: join(root, "old.db") });
  const report = await session.run();
  expect([printedIn(report), codesIn(report), session.paid]).toEqual(["receipt 1\n", ["maybe-repeat"], []]);
});

test("process.exit ends the program, also when its step is reused", async () => {
  const session = await bank();
  const steps = {
    end: `process.on("exit", (code) => console.log("bye", code)); setTimeout(() => console.log("timer"), 5)
      for (;;) try { process.exit() } catch { console.log("caught") } finally { console.log("finally") }`,
    later: "await tools.pay(1)",
  };
  for (const ran of [["end"], []]) {
    const report = await session.run(steps);
    expect([report.ok, ranIn(report), printedIn(report)]).toEqual([true, ran, "bye 0\n"]);
    expect(report.steps[1].reason).toBe("the program ended in end");
    await session.restart();
  }
  expect((await session.workspace.verify()).ok).toBe(true);
  expect(await session.workspace.exec("1")).toMatchObject({ status: "blocked" });

  const failed = await session.run({ ...steps, end: "await null; process.exit(4)" });
  expect([failed.exitCode, codesIn(failed), failed.steps[1].status, session.paid]).toEqual([
    4,
    ["exit"],
    "blocked",
    [],
  ]);
  const set = await session.run({ ...steps, end: "process.exitCode = 5; process.once('exit', console.log)" });
  expect([failed.warnings, set.warnings]).toEqual([
    [],
    [expect.stringContaining('"exit" listener of end did not run')],
  ]);
  expect([set.ok, set.exitCode, session.paid]).toEqual([true, 5, [1]]);

  expect((await session.workspace.exec("process.exit(0)")).warnings[0]).toContain("not kept");
  expect((await session.workspace.exec("1 + 1")).value).toBe("2");
});

test("esg run hands on its arguments, and ends with the program's status", async () => {
  const a = "console.log(process.argv.slice(2), import.meta.main, require.main === module); process.exitCode = 7";
  const { esg } = makeFolder({ "p.js": programOf({ a }) });
  const first = await esg("run", "p.js", "--", "--top", "3");
  expect([first.code, first.stdout]).toEqual([7, expect.stringContaining("[ '--top', '3' ] true true")]);
  expect((await esg("run")).stdout).toContain("1 reused");
  expect((await esg("run", "--", "x")).stdout).toContain("[ 'x' ]");
  expect((await esg("run", "p.js", "x")).stderr).toContain('go after "--"');
});
