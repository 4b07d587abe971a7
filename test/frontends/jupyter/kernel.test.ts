import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { eventually, makeFolder } from "../../support/cli.ts";
import { startKernel } from "./client.ts";

test("an edited cell replaces its step, and its dependants are updated and named", async () => {
  const { run } = await startKernel();
  const opaque = "0f8e1c52-7d3a-4b6e-9c1d-2a5b8e7f6d40";
  await run("rate", "const rate = 2");
  const first = await run(opaque, "console.log('rate', rate)\nrate * 10");
  await run("other", "const other = 1");
  expect(first.result.type).toBe("display_data");
  expect(first).toMatchObject({ stdout: "rate 2\n", value: "20", note: undefined });

  const edited = await run("rate", "const rate = 3");
  expect(edited.note).toBe("Updated cell_2 (console.log('rate', rate)): rate changed in rate\n  │ rate 3");
  expect(edited.updates).toMatchObject([{ data: { "text/plain": "30" }, transient: first.result.transient }]);
  const undone = await run("rate", "const rate = 2");
  expect(undone.note).toContain("an earlier result applies again");
  expect(undone.updates[0].data).toEqual({ "text/plain": "20" });
  expect(await run(opaque, "console.log('rate', rate)\nrate * 10")).toMatchObject({ stdout: "rate 2\n", value: "20" });

  const broken = await run("rate", "// %% tax\nconst rate = nope");
  expect(broken.reply.traceback).toEqual([
    "ReferenceError: nope is not defined",
    "  2 | const rate = nope",
    expect.any(String),
  ]);
  expect(broken.note).toContain("is not run: blocked by tax");
  expect((await run("other", "// %% tax\n1")).reply.evalue).toContain('Another cell is called "tax"');
});

test("running a cell twice changes a value once, and a deleted cell's effects vanish", async () => {
  const { run } = await startKernel();
  await run("make", "const xs = []");
  await run("add", "xs.push(1)");
  await run("add", "xs.push(1)");
  expect((await run("look", "xs")).value).toBe("[ 1 ]");
  expect(await run("look", "xs", ["add", "never-run"])).toMatchObject({ value: "[]", note: "Removed add" });
  await run("rich", "const n = xs.length; ({ [Symbol.for('Jupyter.display')]: () => ({ 'text/plain': 'n=' + n }) })");
  const lastShown = async (code) => (await run("make", code)).updates.at(-1).data["text/plain"];
  expect([await lastShown("const xs = [1]"), await lastShown("const xs = []")]).toEqual(["n=1", "n=0"]);
  expect((await run("c", "%remove make")).note).toMatch(/Removed make\nlook failed: ReferenceError/);
});

test("order comes from first runs, then from need, then from the saved notebook", async () => {
  const { run, save } = await startKernel();
  const order = async () => (await run("list", "%steps")).note.match(/(?<=^ +\d+ +\w+ +)\w+/gm).join(" ");
  await run("a", "const xs = [1]");
  await run("z", "xs");
  await run("base", "const base = 2");
  await run("n", "const n = base * 2");
  expect(await order()).toBe("a z base n");
  expect(await run("z", "console.log('once')\nxs.concat(n)")).toMatchObject({ stdout: "once\n", value: "[ 1, 4 ]" });
  expect(await order()).toBe("a base n z");

  const [base, n, z] = ["const base = 2", "const n = base * 2", "console.log('once')\nxs.concat(n)"];
  save({ base, a: "const xs = [1]", push: "", n, z });
  expect((await run("push", "xs.push(9)")).updates[0].data["text/plain"]).toBe("[ 1, 9, 4 ]");
  expect(await order()).toBe("base a push n z");
  expect((await run("a", "const xs = [n]")).note).toContain("n is defined further down, in n");

  save({ base, n, a: "const xs = [n]", z });
  expect(await run("z", "xs")).toMatchObject({ value: "[ 4 ]", note: expect.stringContaining("Removed push") });
});

test("VS Code's cells are found in the saved notebook by their text", async () => {
  const { run, save, folder } = await startKernel();
  const cell = (handle) =>
    `vscode-notebook-cell:${pathToFileURL(folder.root).pathname}/n.ipynb#W${handle}sZmlsZQ%3D%3D`;
  save({ a: "const xs = []", b: "xs.push(1)", c: "xs" });
  await run(cell(0), "const xs = []");
  await run(cell(2), "xs");
  await run(cell(1), "xs.push(1)");
  await run(cell(1), "xs.push(2)");
  expect((await run(cell(2), "xs")).value).toBe("[ 2 ]");
  save({ a: "const xs = []", c: "xs" });
  expect((await run(cell(2), "xs")).value).toBe("[]");
});

test("an interrupt stops a cell, aborts the queue and keeps the state; shutdown ends the process", async () => {
  const { run, send, ask, answerTo, heard, process } = await startKernel();
  await run("a", "const kept = 1");
  const looping = await send(
    "execute_request",
    { code: "const stuck = 1; console.log('in'); await new Promise((go) => setTimeout(go, 200)); for (;;);" },
    { cellId: "b" },
  );
  const queued = await send("execute_request", { code: "2" });
  await eventually(() => expect(heard.some(({ text }) => text === "in\n")).toBe(true));
  await ask("interrupt_request", {}, {}, "control");
  expect((await answerTo(looping)).reply.status).toBe("error");
  expect((await answerTo(queued)).reply.status).toBe("aborted");
  expect((await run("c", "kept")).value).toBe("1");
  expect((await run("d", "stuck")).reply.ename).toBe("Blocked");
  expect((await run("b", "const stuck = 2")).note).toContain("Updated d");

  expect((await ask("shutdown_request", { restart: true }, {}, "control")).reply.restart).toBe(true);
  expect((await process.ended).code).toBe(0);
});

test("a cell that needs an interrupted one is told the earlier value, and how to go on with it", async () => {
  const { run, send, ask, answerTo, heard } = await startKernel();
  await run("start", "let total = 7, i = 0, n = 1");
  const code = "console.log('in'); await new Promise((go) => setTimeout(go, 1)); while (i < n) total += 1";
  const looping = await send("execute_request", { code }, { cellId: "loop" });
  await eventually(() => expect(heard.some(({ text }) => text === "in\n")).toBe(true));
  await ask("interrupt_request", {}, {}, "control");
  await answerTo(looping);
  expect((await run("look", "total")).reply.traceback).toEqual([
    "Not run: this cell needs loop, which was interrupted.",
    "Before that cell, total was 7",
    expect.stringContaining("%remove loop"),
  ]);
  expect((await run("command", "%remove loop")).note).toMatch(/Updated look.*\n {2}│ 7/);
});

test("Run All runs no cell with its old code, and a pasted cell stays", async () => {
  const { runAll } = await startKernel();
  const cells = { make: "const xs = [1]", add: "xs.push(2)", look: "xs" };
  await runAll(cells);
  const pasted = await runAll(cells, ["add"]);
  expect(pasted.look).toMatchObject({ value: "[ 1, 2 ]", note: undefined });
  const edited = await runAll({ make: "const ys = [5]", look: "ys", add: "ys.push(2)" });
  expect(edited).toMatchObject({ make: { note: undefined, updates: [] }, look: { value: "[ 5 ]" } });
  expect((await runAll({ look: "ys", add: "ys.push(2)" })).look.note).toContain("counted above these cells: make");
});

test("after a reload, new values are shown under the cell that ran, and a lost edit stops counting", async () => {
  const { run, runAll, save, reload } = await startKernel();
  const cells = { rate: "const rate = 2", sum: "rate * 10", table: "[{ rate }]" };
  save(cells);
  await runAll(cells);
  reload();
  const edited = await run("rate", "const rate = 3");
  expect(edited.updates).toEqual([]);
  expect(edited.note).toBe("Updated sum: rate changed in rate\n  │ 30\nUpdated table: rate changed in rate");
  expect(edited.displays.at(-1)["text/html"]).toContain("<td>3</td>");
  expect((await run("sum", cells.sum)).value).toBe("30");
  reload();
  expect((await run("sum", cells.sum)).reply.traceback[0]).toContain("rate, which has been edited since it last ran");
  expect((await run("rate", cells.rate)).note).toContain("│ 20");
});

test("an unsaved cell is told its place only where another would give other values", async () => {
  const { run, save } = await startKernel();
  save({});
  await run("make", "const xs = [1]");
  expect((await run("look", "xs")).note).toBeUndefined();
  expect((await run("add", "xs.push(2)")).note).toContain("taken to be below look.");
  expect((await run("other", "const n = 1")).note).toBeUndefined();
});

test("cells without ids are appended, silent code leaves no trace, and positions count code points", async () => {
  const { run, ask } = await startKernel();
  await run(undefined, "let n = 0; const größe = { width: 1 }; function twice(x) { return 2 * x }");
  await run(undefined, "n++");
  await run(undefined, "n++");
  await run(undefined, "n = nope");
  const silent = await ask("execute_request", { code: "n = 9", silent: true, user_expressions: { n: "n" } });
  expect(silent.result).toBeUndefined();
  expect(silent.reply).toMatchObject({ execution_count: 4, user_expressions: { n: { data: { "text/plain": "2" } } } });

  const { reply } = await ask("complete_request", { code: "'😀'; größe.wi + 1", cursor_pos: 13 });
  expect(reply).toMatchObject({ matches: ["width"], cursor_start: 11, cursor_end: 13 });
  const inspect = async (code, cursor_pos) =>
    (await ask("inspect_request", { code, cursor_pos })).reply.data["text/plain"];
  expect(await inspect("größe.width", 8)).toBe("const größe: made by cell_1\n\n1");
  expect(await inspect("twice(", 6)).toContain("function twice(x) { return 2 * x }");
  expect(await inspect("nope", 2)).toBeUndefined();
  expect((await run(undefined, "%time 1")).reply.evalue).toContain("The commands are");
});

test("only install flags grant, and a call is repeated only by %replay", async () => {
  const tools = "let calls = 0; export default { next: () => ++calls }";
  const files = { "data/a.txt": "granted", "b.txt": "not granted", "tools.mjs": tools };
  const { run } = await startKernel({ files, flags: ["--allow-read", "data", "--tools", "tools.mjs"] });
  expect((await run("a", "require('fs').readFileSync('data/a.txt', 'utf8')")).value).toBe("'granted'");
  expect((await run("a", "require('fs').readFileSync('b.txt', 'utf8')")).reply.traceback.at(-1)).toContain(
    "esg kernel install",
  );
  expect((await run("a", "[{ call: await tools.next() }]")).result.data["text/html"]).toContain("<td>1</td>");
  expect((await run("a", "[{ call: await tools.next() }] // edited")).value).toBe("[ { call: 1 } ]");
  expect((await run("b", "%replay a")).updates[0].data["text/html"]).toContain("<td>2</td>");
});

test("messages that are wrongly signed, malformed or repeated are ignored", async () => {
  const { run, pack, shell, answerTo, process } = await startKernel();
  const genuine = pack("execute_request", { code: "var n = (globalThis.n ?? 0) + 1" });
  await shell.send(genuine.frames);
  await answerTo(genuine.id);
  await shell.send(genuine.frames);
  await shell.send(pack("execute_request", { code: "n = 100" }, {}, "another key").frames);
  await shell.send(pack("execute_request", { code: "n = 100" }).frames.with(1, ""));
  await shell.send(["hello"]);
  expect((await run(undefined, "n")).value).toBe("1");
  await eventually(() => expect(process.seen.stderr.match(/was ignored/g)).toHaveLength(4));
});

test.each([
  [{ key: "" }, /has no key/],
  [{ ip: undefined }, /has no "ip"/],
  [{ hb_port: 0 }, /no "hb_port"/],
  [{ signature_scheme: "none" }, /signature scheme/],
])("refuses a connection file with %o", async (fault, message) => {
  const ports = { shell_port: 1, control_port: 2, iopub_port: 3, stdin_port: 4, hb_port: 5 };
  const file = { transport: "ipc", ip: "k", key: "k", signature_scheme: "hmac-sha256", ...ports, ...fault };
  const { esg } = makeFolder({ "k.json": JSON.stringify(file) });
  expect(await esg("kernel", "start", "k.json")).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
});

test("install passes a host's effect on", async () => {
  const { argv } = await makeFolder().json("kernel", "install", "--prefix", "env", "--net-effect", "example.com=pure");
  expect(argv).toContain("--net-effect=example.com=pure");
});

test("install refuses a name that is a path", async () => {
  const { code, stderr } = await makeFolder().esg("kernel", "install", "--prefix", "env", "--name", "../x");
  expect([code, stderr]).toEqual([2, expect.stringContaining("A kernel's name")]);
});
