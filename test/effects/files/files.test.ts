/** What edits, new input, failures and other people do to the files that a program writes. */
import fs from "node:fs";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { openStore } from "../../../src/store/open.ts";
import { Batch } from "../../../src/store/store.ts";
import { folder, project, ranIn, snapshot, stepOf } from "./support.ts";

const log = (end) => `append("log", read("day") + "${end}")`;
const times = (by) => `write("n", String(read("n") * ${by}))`;

describe("after an edit alone", () => {
  test("an append and a change in place are made once, and go back with their steps", async () => {
    const p = await project({ day: "mon", log: "0;", n: "3" });
    await p.run({ a: log(","), b: times(2) });
    await p.restart();
    await p.run({ a: log(";"), b: times(10) });
    expect(p.disk()).toEqual({ day: "mon", log: "0;mon;", n: "30" });
    expect(ranIn(await p.run({ a: log(","), b: times(2) }))).toEqual([]);
    expect(p.disk()).toEqual({ day: "mon", log: "0;mon,", n: "6" });
    await p.workspace.gc();
    expect((await p.run({})).warnings).toEqual([]);
    expect(p.disk()).toEqual({ day: "mon", log: "0;", n: "3" });
  });

  test("a file that is no longer written stays, is named once, and is an input at once", async () => {
    const p = await project();
    const list = 'fs.readdirSync(".").join()';
    await p.run({ a: 'write("mon", "1")', list });
    const edited = await p.run({ a: 'write("tue", "2")', list });
    expect(edited.warnings).toEqual(["mon stays, though the program no longer writes it."]);
    expect(stepOf(edited, "list").value).toBe("'mon,tue'");
    const again = await p.run({ a: 'write("tue", "2")', list });
    expect([again.warnings, ranIn(again)]).toEqual([[], []]);
    expect(stepOf(await p.run({ b: 'read("tue")' }), "b").value).toBe("'2'");
    expect(p.disk()).toEqual({ mon: "1", tue: "2" });
  });

  test("code that moves to another step, even by way of a typo, does not write twice", async () => {
    const p = await project();
    const [add, count] = ['append("log", "x")', 'write("n", (fs.existsSync("n") ? read("n") : "") + "i")'];
    await p.run({ a: `${add}; ${count}` });
    await p.run({ a: "1", b: `${add}; typo` });
    expect((await p.run({ a: "1", b: add, c: count })).warnings).toEqual([]);
    expect(p.disk()).toEqual({ log: "x", n: "i" });
  });

  test("a step that is removed and brought back does not append again, unless its input is new", async () => {
    const p = await project({ day: "mon" });
    await p.run({ a: log(";") });
    await p.run({});
    await p.workspace.undo();
    await p.workspace.run();
    expect(p.read("log")).toBe("mon;");
    await p.run({});
    p.put("day", "tue");
    await p.workspace.undo();
    await p.workspace.run();
    await p.run({});
    expect(p.read("log")).toBe("mon;tue;");
    await p.workspace.undo();
    await p.workspace.run();
    expect(p.read("log")).toBe("mon;tue;");
  });

  test("a step that clears a folder can be added above those that fill it", async () => {
    const p = await project({ "out/old": "" });
    await p.run({ b: 'write("out/x", "1")' });
    const report = await p.run({
      a: 'fs.rmSync("out", { recursive: true })',
      make: 'fs.mkdirSync("out")',
      b: 'write("out/x", "1")',
    });
    expect([report.ok, report.warnings, p.disk()]).toEqual([true, [], { out: "/", "out/x": "1" }]);
  });

  test("a folder cannot take the place of a file that was left", async () => {
    const p = await project();
    await p.run({ a: 'write("out", "1")' });
    expect(stepOf(await p.run({ a: 'fs.mkdirSync("out")' }), "a").error.code).toBe("EEXIST");
    expect(p.disk()).toEqual({ out: "1" });
  });
});

describe("after outside input has changed", () => {
  test("a log grows, also with an edit or an input seen before, and other steps' files are left alone", async () => {
    const p = await project({ day: "mon", n: "3" });
    for (const [day, end] of [
      ["mon", ";"],
      ["tue", ";"],
      ["mon", ";"],
      ["wed", ","],
      ["wed", "!"],
    ]) {
      p.put("day", day);
      await p.run({ n: times(2), a: log(end) });
    }
    expect([p.read("log"), p.read("n")]).toEqual(["mon;tue;mon;wed!", "6"]);
    await p.run({ n: times(10), a: log("!") });
    expect(p.read("n")).toBe("30");
  });

  test("a history that is read above the input grows, and a call is made once, on the whole history", async () => {
    const sent = [];
    const p = await project({ day: "mon" }, { tools: { send: (text) => void sent.push(text) } });
    const steps = {
      folder: 'fs.mkdirSync("out")',
      load: 'const old = fs.existsSync("out/history") ? JSON.parse(read("out/history")) : []',
      day: 'const all = [...old, read("day")]; await tools.send(all.join())',
      save: 'write("out/history", JSON.stringify(all))',
    };
    for (const day of ["mon", "tue", "tue", "wed"]) {
      p.put("day", day);
      expect((await p.run(steps)).ok).toBe(true);
    }
    expect([p.read("out/history"), sent]).toEqual(['["mon","tue","wed"]', ["mon", "mon,tue", "mon,tue,wed"]]);
  });

  test("a read call's new answer is new input, and the same answer is not", async () => {
    let price = 1;
    const p = await project({}, { tools: { price: { effect: "read", run: () => price } } });
    const steps = {
      load: 'const old = fs.existsSync("all") ? JSON.parse(read("all")) : []',
      a: 'append("log", "ran;"); const price = await tools.price(); write("all", JSON.stringify([...old, price]))',
    };
    for (price of [1, 1, 2, 2, 3]) await p.run(steps, { refresh: true });
    expect(p.disk()).toEqual({ all: "[1,2,3]", log: "ran;ran;ran;" });
  });

  test("a walk that goes back for an earlier clock reading appends once", async () => {
    let price = 1;
    const sent = [];
    const tools = { price: { effect: "read", run: () => price }, send: (at) => void sent.push(at) };
    const p = await project({}, { tools });
    const steps = {
      a: "const at = new Date().toISOString()",
      b: 'append("log", await tools.price() + ";"); at',
      c: "await tools.send({ at })",
    };
    await p.run(steps);
    price = 2;
    expect((await p.run({ ...steps, a: `${steps.a}; 1` }, { refresh: true })).ok).toBe(true);
    expect([p.read("log"), sent.length]).toEqual(["1;2;", 1]);
  });

  test("an answer that a fork was the first to get is new input too", async () => {
    let price = 1;
    const p = await project({}, { tools: { price: { effect: "read", run: () => price } } });
    await p.run({ a: 'append("log", await tools.price() + ";")' });
    price = 2;
    await (await p.workspace.fork()).run({ refresh: true });
    await p.workspace.run();
    expect(p.read("log")).toBe("1;2;");
  });

  test("a new run id appends again, and the same id does not", async () => {
    const p = await project();
    for (const runId of ["1", "1", "2", "2"]) await p.run({ a: 'append("log", "x")' }, { runId });
    expect(p.read("log")).toBe("xx");
  });

  test("what an earlier step truncates or clears does not grow", async () => {
    const p = await project({ day: "mon" });
    const steps = {
      clear: 'fs.rmSync("out", { recursive: true, force: true }); fs.mkdirSync("out")',
      head: 'write("log", "head;")',
      a: `${log(";")}; write("out/" + read("day"), "")`,
    };
    await p.run(steps);
    p.put("day", "tue");
    await p.run(steps);
    expect(p.disk()).toEqual({ day: "tue", log: "head;tue;", out: "/", "out/tue": "" });
  });

  test("each day's inbox is archived, even one with yesterday's content", async () => {
    const p = await project({ "archive/.keep": "" });
    const steps = { a: 'fs.renameSync("inbox", "archive/" + fs.readdirSync("archive").length)' };
    for (const text of ["mon", "tue", "tue"]) {
      p.put("inbox", text);
      await p.run(steps);
    }
    expect(p.disk()).toEqual({
      archive: "/",
      "archive/.keep": "",
      "archive/1": "mon",
      "archive/2": "tue",
      "archive/3": "tue",
    });
  });

  test("input that fails its step, and is then taken back, adds nothing", async () => {
    const p = await project();
    for (const day of ["1", "{", "1"]) {
      p.put("day", day);
      await p.run({ a: 'append("log", JSON.parse(read("day")) + ";")' });
    }
    expect(p.read("log")).toBe("1;");
  });

  test("a copy follows its source, and imported data is input", async () => {
    const p = await project();
    const steps = { a: 'fs.copyFileSync("day.json", "copy")', b: 'append("log", require("./n.json") + ";")' };
    for (const [day, n] of ["11", "21", "22"]) {
      p.put("day.json", day);
      p.put("n.json", n);
      await p.run(steps);
    }
    expect([p.read("copy"), p.read("log")]).toEqual(["2", "1;2;"]);
  });

  test("an edit that keeps the size and the time is seen, and an unchanged file is not read again", async () => {
    const p = await project({ big: "x".repeat(300_000) });
    const path = p.path("big");
    fs.utimesSync(path, 1000, 1000);
    await vi.waitUntil(() => Date.now() - fs.statSync(path).ctimeMs > 100);
    const steps = { a: 'write("out", read("big")[0])' };
    await p.run(steps);
    await p.restart();
    const opened = vi.spyOn(fs, "openSync");
    onTestFinished(() => vi.restoreAllMocks());
    expect(ranIn(await p.run(steps))).toEqual([]);
    expect(opened.mock.calls.map(([name]) => name)).not.toContain(path);
    p.put("big", "y".repeat(300_000));
    fs.utimesSync(path, 1000, 1000);
    expect([stepOf(await p.run(steps), "a").reason, p.read("out")]).toEqual(["big changed", "y"]);
  });
});

describe("a failure", () => {
  test("leaves the files of failed and blocked steps as they were", async () => {
    const p = await project({ n: "3" });
    const steps = {
      a: "const by = 2",
      b: `${times("by")}; write("out", "" + by)`,
      c: 'append("log", "c" + by)',
      d: 'append("log", "d")',
    };
    await p.run(steps);
    await p.run({ ...steps, a: "const by = typo", d: 'append("log", "D")' });
    expect(p.disk()).toEqual({ n: "6", out: "2", log: "c2D" });
    await p.run({ ...steps, a: "const by = 5", b: `${steps.b}; write("new", ""); typo` });
    expect(p.disk()).toEqual({ n: "6", out: "2", log: "c5d" });
    await p.run({ ...steps, a: "const by = 5" });
    expect(p.disk()).toEqual({ n: "15", out: "5", log: "c5d" });
  });

  test("holds what would destroy a user's file below it, until it is mended", async () => {
    const p = await project({ a: "A", b: "B", c: "C", log: "" });
    const steps = {
      remove: 'try { fs.rmSync("a") } catch {}',
      rename: 'fs.renameSync("b", "moved")',
      over: 'write("c", "new")',
      harmless: 'write("tmp", "1"); write("tmp", "2"); fs.renameSync("tmp", "out"); append("log", "x")',
    };
    const failed = await p.run({ backup: "typo", ...steps });
    expect(failed.steps.slice(2).map(({ error }) => error?.code)).toEqual([
      ...Array(3).fill("after-failure"),
      undefined,
    ]);
    expect(p.disk()).toEqual({ a: "A", b: "B", c: "C", log: "x", out: "2" });
    expect((await p.run({ backup: "1", ...steps })).ok).toBe(true);
    expect(p.disk()).toEqual({ moved: "B", c: "new", log: "x", out: "2" });
  });
});

describe("a file that the program wrote and somebody changed", () => {
  const out = (text) => ({ a: `write("out", "${text}")` });

  test("is left alone by a reused step and by a removed one, and later steps read it", async () => {
    const p = await project();
    await p.run(out("0"));
    await p.run(out("1"));
    p.put("out", "mine");
    const reused = await p.run({ ...out("1"), b: 'read("out")' });
    expect([reused.warnings, stepOf(reused, "b").value]).toEqual([[expect.stringContaining("replay a")], "'mine'"]);
    expect(ranIn(await p.run(out("0")))).toEqual([]);
    expect((await p.run({})).warnings).toEqual([expect.stringContaining("so it stays")]);
    expect((await p.run({})).warnings).toEqual([]);
    expect(p.disk()).toEqual({ out: "mine" });
  });

  test("is written over by an edited or replayed step, and comes back when the step is removed", async () => {
    const p = await project();
    await p.run(out("1"));
    p.put("out", "first");
    expect((await p.workspace.replay("a")).warnings).toEqual([expect.stringContaining("written over")]);
    p.put("out", "mine");
    expect((await p.run(out("2"))).warnings).toEqual([expect.stringContaining("written over")]);
    expect(p.disk()).toEqual({ out: "2" });
    await p.run({});
    expect(p.disk()).toEqual({ out: "mine" });
  });

  test("is left alone by code that writes it only if it is missing", async () => {
    const p = await project();
    await p.run({ a: 'if (!fs.existsSync("config")) write("config", "1")' });
    p.put("config", "mine");
    await p.run({ a: 'if (!fs.existsSync("config")) write("config", "2")' });
    expect(p.disk()).toEqual({ config: "mine" });
  });

  test("is the new input of a step that changes it in place", async () => {
    const p = await project({ n: "3" });
    for (const [input, result] of [
      [undefined, "30"],
      [undefined, "30"],
      ["300", "3000"],
      ["300", "3000"],
      ["0", "0"],
    ]) {
      if (input) p.put("n", input);
      await p.run({ a: times(10) });
      expect(p.disk()).toEqual({ n: result });
    }
  });

  test.each([
    { name: "appends", add: (text) => `append("log", "${text};")` },
    { name: "writes it back longer", add: (text) => `write("log", read("log") + "${text};")` },
  ])("keeps what others appended once, where the program $name", async ({ add }) => {
    const p = await project({ log: "0;" });
    for (const [at, text] of ["a", "a", "a", "b", "c"].entries()) {
      await p.run({ a: add(text) });
      expect(p.read("log").split(";").sort().join("")).toBe("01234".slice(0, at + 1) + text);
      p.append("log", `${at + 1};`);
    }
    const touched = p.read("log");
    await p.run({});
    expect(p.read("log")).toBe(touched);
  });

  test("keeps a correction to a log through an edit, and the log stays the file that others hold open", async () => {
    const p = await project({ log: "teh start\n" });
    const { ino } = fs.statSync(p.path("log"));
    await p.run({ a: 'append("log", "one\\n")' });
    expect(fs.statSync(p.path("log")).ino).toBe(ino);
    p.put("log", "the very start\none\n");
    await p.run({ a: 'append("log", "two\\n")' });
    expect(p.read("log")).toBe("the very start\ntwo\n");
  });

  test("is written again if it was deleted", async () => {
    const p = await project();
    await p.run(out("1"));
    fs.rmSync(p.path("out"));
    const report = await p.run(out("1"));
    expect([ranIn(report), report.warnings, p.disk()]).toEqual([[], [], { out: "1" }]);
  });

  test("is not removed by a reused step", async () => {
    const p = await project({ "out/old": "", lock: "" });
    const steps = { a: 'fs.rmSync("out", { recursive: true }); fs.mkdirSync("out"); fs.rmSync("lock")' };
    await p.run(steps);
    for (const name of ["out/mine", "lock"]) p.put(name, "mine");
    await p.run(steps);
    expect(p.disk()).toEqual({ out: "/", "out/mine": "mine", lock: "mine" });
  });

  test("stops the run, if that happens between a step's write and its end", async () => {
    const p = await project({ n: "3" }, { tools: { meddle: () => p.put("n", "4") } });
    const steps = { a: `${times(2)}; await tools.meddle()` };
    await expect(p.run(steps)).rejects.toMatchObject({ code: "file-changed" });
    expect(p.read("n")).toBe("4");
    await p.run(steps);
    expect(p.read("n")).toBe("8");
  });
});

test("modes are honoured, and kept through a rewrite, a rename and a change by hand", async () => {
  const p = await project({ run: "old", "d/secret": "" });
  fs.chmodSync(p.path("run"), 0o750);
  fs.chmodSync(p.path("d"), 0o710);
  fs.chmodSync(p.path("d/secret"), 0o400);
  const steps = (mode, text) => ({
    a: `write("run", "${text}"); write("tmp", "k", { mode: ${mode} }); fs.renameSync("tmp", "key"); fs.renameSync("d", "e");
      fs.mkdirSync("own", { mode: 0o700 }); append("own/log", "", { mode: "600" }); write("out", "${text}");
      write("tool", ""); fs.chmodSync("tool", 0o755); fs.statSync("tool").mode.toString(8)`,
  });
  await p.run(steps(0o644, "1"));
  fs.chmodSync(p.path("out"), 0o600);
  await p.run(steps(0o600, "1"));
  expect(stepOf(await p.run(steps(0o600, "2")), "a").value).toBe("'100755'");
  const modes = ["run", "key", "e", "e/secret", "own", "own/log", "out", "tool"].map((name) =>
    p.modeOf(name).toString(8),
  );
  expect(modes).toEqual(["750", "600", "710", "400", "700", "600", "600", "755"]);
});

test("an import sees what the program has written at that point", async () => {
  const p = await project({ "lib.cjs": "module.exports = 0" });
  for (const n of [1, 2]) {
    const steps = {
      a: `write("gen.cjs", "module.exports = ${n}"); write("own.json", "${n}"); require("./own.json")`,
      b: '[require("./gen.cjs"), require("./lib.cjs")].join()',
      c: 'write("lib.cjs", "module.exports = 9")',
    };
    const report = await p.run(steps);
    expect([stepOf(report, "a").value, stepOf(report, "b").value]).toEqual([`${n}`, `'${n},0'`]);
    await p.run(steps);
    expect(ranIn(await p.run(steps))).toEqual([]);
  }
});

test("what was read, listed or found missing is watched, even by a step that failed", async () => {
  const p = await project({ "d/a": "", b: "" });
  await p.run({ a: 'fs.readdirSync("d")', b: 'write("out", "")', c: 'read("gone")' });
  expect(await p.workspace.internal.watchedPaths()).toEqual([p.path("d"), p.path("gone")]);
});

test("a fork sees its own writes and changes no file, until it is adopted", async () => {
  const p = await project({ day: "mon" });
  await p.run({ a: log(";") });
  p.put("day", "tue");
  const fork = await p.workspace.fork();
  expect((await fork.exec('write("new", "2"); read("new") + read("log")')).value).toBe("'2mon;tue;'");
  expect(p.disk()).toEqual({ day: "tue", log: "mon;" });
  await p.workspace.adopt(fork);
  await p.workspace.run();
  expect(p.disk()).toEqual({ day: "tue", log: "mon;tue;", new: "2" });
});

describe("the store", () => {
  const change = (batch) => async (path) => {
    const store = await openStore(path);
    await store.commit(batch);
    await store.close();
  };

  test("may lose a blob that is still whole where it was written", async () => {
    const p = await project();
    await p.run({ a: 'write("out", "text")' });
    await p.restart({}, change(new Batch().deleteBlob(new Batch().addBlob("text"))));
    expect(stepOf(await p.run({ a: 'write("out", "text")', b: 'read("out")' }), "b").value).toBe("'text'");
  });

  test("is no grant to write a file", async () => {
    const p = await project({ notes: "old" });
    await p.run({ a: 'write("notes", "new")' });
    await p.restart({ allow: {} });
    expect((await p.run({})).warnings).toEqual([expect.stringContaining("--allow-write")]);
    expect(p.disk()).toEqual({ notes: "new" });
  });

  test("does not lead through a folder that has become a link", async () => {
    const p = await project({ "d/a": "old" });
    const outside = folder({ a: "new" });
    await p.run({ a: 'write("d/a", "new")' });
    fs.rmSync(p.path("d"), { recursive: true });
    fs.symlinkSync(outside, p.path("d"));
    await p.run({});
    expect(snapshot(outside)).toEqual({ a: "new" });
  });

  test.each([
    { name: "the same input", day: "mon", modified: 1000, result: "mon;" },
    { name: "new input", day: "tue", modified: Date.now() / 1000 + 60, result: "mon;tue;" },
  ])("of format 1 loses and doubles nothing, with $name", async ({ day, modified, result }) => {
    const p = await project({ day, log: "mon;", n: "6", old: "kept", edited: "mine" });
    for (const name of ["log", "n", "old"]) fs.utimesSync(p.path(name), 2000, 2000);
    fs.utimesSync(p.path("day"), modified, modified);
    const batch = new Batch();
    const record = (name, original, left) =>
      batch.put("files", name, JSON.stringify({ original, left: [new Batch().addBlob(left)] }));
    record("log", { type: "absent" }, "mon;");
    record("old", { type: "absent" }, "kept");
    record("edited", { type: "absent" }, "made");
    record("n", { type: "file", content: { hash: batch.addBlob("3"), size: 1 }, mode: 0o644, modified: 1 }, "6");
    await p.restart({}, change(batch));
    await p.workspace.gc();
    await p.run({ b: times(2), a: log(";") });
    expect(p.disk()).toEqual({ day, log: result, n: "6", old: "kept", edited: "mine" });
  });
});
