/** `node:fs` in a real workspace. */
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { folder, project, ranIn, stepOf } from "./support.ts";

const allow = { read: ["."], write: ["."] };
const imports = 'import fs from "node:fs"';

async function setUp(files = {}, grants = allow) {
  const session = await project(files, { allow: grants });
  return { ...session, session };
}

test("prints what Node prints", async () => {
  const files = { "data/a.txt": "\uFEFFé\r\n", "data/deep/b.bin": Buffer.from([0, 255, 128]) };
  const source = `${imports};
    import { readFile, writeFile, readdir } from "node:fs/promises";
    import { promisify } from "node:util";
    const show = async (work) => {
      try { console.log(JSON.stringify(await work())) } catch (e) { console.log(e.name, e.code, e.errno, e.syscall, e.path, e.message) }
    };
    for (const work of [
      () => fs.readFileSync("data/a.txt", "utf8"),
      () => fs.readFileSync("data/deep/b.bin"),
      () => fs.readFileSync("data/deep/b.bin", { encoding: "hex" }),
      () => fs.readFileSync("data/deep/b.bin", "utf-8"),
      () => fs.readFileSync("none"),
      () => fs.readFileSync("data/a.txt/x"),
      () => [fs.existsSync("data"), fs.existsSync("none/x"), fs.existsSync("")],
      () => fs.readdirSync("data", { recursive: true }).sort(),
      () => fs.readdirSync("data", { withFileTypes: true }).map((d) => [d.name, d.parentPath, d.isFile(), d.isDirectory()]),
      () => fs.readdirSync("data/a.txt"),
      () => [fs.statSync("data/a.txt").size, fs.statSync("data").isDirectory(), fs.statSync("data/a.txt").mtime instanceof Date],
      () => fs.statSync("none", { throwIfNoEntry: false }),
      () => fs.statSync("none"),
      () => fs.accessSync("none"),
      () => fs.accessSync("data/a.txt", fs.constants.X_OK),
      () => (fs.writeFileSync("m", "", { mode: 0o640 }), fs.accessSync("m", fs.constants.R_OK), fs.statSync("m").mode),
      () => fs.accessSync("m", fs.constants.X_OK),
      () => (fs.chmodSync("m", "700"), fs.accessSync("m", fs.constants.X_OK), fs.statSync("m").mode),
      () => fs.chmodSync("none", 0o600),
      () => fs.mkdirSync("data"),
      () => fs.mkdirSync("x/y"),
      () => fs.writeFileSync("x/y", ""),
      () => fs.writeFileSync("data", ""),
      () => fs.writeFileSync("data/a.txt", "", { flag: "wx" }),
      () => fs.writeFileSync("o", {}),
      () => void fs.mkdirSync("out/deep", { recursive: true }),
      () => (fs.writeFileSync("out/h", "6869", "hex"), fs.appendFileSync("out/h", new Uint8Array([33])), fs.readFileSync("out/h", "latin1")),
      () => (fs.copyFileSync("out/h", "out/i"), fs.renameSync("out/h", "out/deep/j"), fs.readdirSync("out", { recursive: true }).sort()),
      () => fs.renameSync("none", "out/k"),
      () => fs.copyFileSync("out/i", "out/deep/j", fs.constants.COPYFILE_EXCL),
      () => fs.rmdirSync("out"),
      () => fs.unlinkSync("none"),
      () => fs.rmSync("none", { force: true }),
      () => (fs.cpSync("data", "out/copy", { recursive: true }), fs.rmSync("data", { recursive: true }), fs.readdirSync("out/copy")),
      async () => (await writeFile("p", "q"), [await readFile("p", "utf8"), await readdir("out"), (await fs.promises.stat("p")).size]),
      () => readFile("none"),
      () => promisify(fs.readFile)("p", "utf8"),
      () => new Promise((resolve) => fs.readFile("none", (error, data) => resolve([error.code, data]))),
    ]) await show(work);`;
  const { session } = await setUp(files);
  const expected = execFileSync(process.execPath, ["--input-type=module"], {
    cwd: folder(files),
    input: source,
    encoding: "utf8",
  });
  const { stdout, error } = await session.workspace.exec(source);
  expect(error).toBeUndefined();
  expect(stdout).toBe(expected);
});

describe("files are inputs", () => {
  const steps = {
    content: 'fs.readFileSync("d/a.csv", "utf8")',
    exists: 'fs.existsSync("d/b.csv")',
    listing: 'fs.readdirSync("d")',
    size: 'fs.statSync("d/a.csv").size',
  };
  test.each([
    { name: "touching", change: (path) => fs.utimesSync(path("d/a.csv"), 1, 1), ran: [] },
    { name: "an edit of the same size", change: (path) => fs.writeFileSync(path("d/a.csv"), "2"), ran: ["content"] },
    { name: "a new file", change: (path) => fs.writeFileSync(path("d/b.csv"), ""), ran: ["exists", "listing"] },
    { name: "a deletion", change: (path) => fs.rmSync(path("d/a.csv")), ran: ["content", "listing", "size"] },
  ])("$name runs $ran", async ({ change, ran }) => {
    const { run, path } = await setUp({ "d/a.csv": "1" });
    await run(steps);
    change(path);
    expect(ranIn(await run(steps))).toEqual(ran);
  });
});

test("a read sees the nearest earlier write, else the original", async () => {
  const { session, run, read } = await setUp({ f: "original" });
  const reads = 'fs.readFileSync("f", "utf8")';
  const steps = {
    r0: reads,
    w1: 'fs.writeFileSync("f", "one")',
    r1: reads,
    w2: 'fs.writeFileSync("f", "two")',
    r2: reads,
  };
  const values = (report) => ["r0", "r1", "r2"].map((id) => stepOf(report, id).value).join();
  await run(steps);
  await session.restart();
  const edited = await run({ ...steps, r0: `1; ${reads}`, r1: `2; ${reads}` });
  expect([values(edited), ranIn(edited), read("f")]).toEqual(["'original','one','two'", ["r0", "r1"], "two"]);
  expect([values(await run({ ...steps, w2: "" })), read("f")]).toEqual(["'original','one','one'", "one"]);
  await run({});
  expect(read("f")).toBe("original");
});

test("writes reach the disk only when their step succeeds, so an append is never doubled", async () => {
  const { session, run, read } = await setUp({ log: "0" });
  const [a, b] = ['fs.appendFileSync("log", "a")', 'fs.appendFileSync("log", "b")'];
  await run({ a: `${a}; fs.writeFileSync("new", ""); typo` });
  expect([read("log"), read("new")]).toEqual(["0", undefined]);
  await run({ a, b });
  await session.workspace.replay("a");
  await session.restart();
  expect(ranIn(await run({ a: `${a}; ${a}`, b }))).toEqual(["a"]);
  expect(read("log")).toBe("0aab");
  expect(ranIn(await run({ a, b }))).toEqual([]);
  expect(read("log")).toBe("0ab");
});

test("show and verify change no file", async () => {
  const { session, run, read } = await setUp();
  await run({ a: 'fs.appendFileSync("log", "a")' });
  await session.workspace.show('fs.writeFileSync("log", "shown")');
  await session.workspace.verify();
  expect(read("log")).toBe("a");
});

describe("guards", () => {
  test("nothing outside the grants is reached", async () => {
    const files = {
      "in/a": "a",
      "input/a": "secret",
      "secret/key": "secret",
      "out/old": "secret",
      "in/.esg/x": "secret",
      "both/.keep": "",
    };
    const { session, path, read } = await setUp(files, { read: ["in", "both"], write: ["out", "both"] });
    fs.symlinkSync("../secret", path("in/folder"));
    fs.symlinkSync("../secret/key", path("out/file"));
    fs.symlinkSync("../secret/new", path("out/dangling"));
    fs.symlinkSync(".esg", path("in/store"));
    await session.workspace.exec(imports);
    const rows = [
      ['fs.readFileSync("secret/key")', "--allow-read secret"],
      [`fs.readFileSync(${JSON.stringify(path("secret/key"))})`, "--allow-read secret"],
      [`fs.readFileSync(new URL(${JSON.stringify(`file://${path("secret/key")}`)}))`, "--allow-read secret"],
      ['fs.readFileSync("secret/none")', "--allow-read secret"],
      ['fs.readFileSync("input/a")', "--allow-read input"],
      ['fs.readFileSync("in/../secret/key")', "--allow-read secret"],
      ['fs.readFileSync("in/folder/key")', "--allow-read secret"],
      ['fs.readFileSync("in/folder/../input/a")', "--allow-read input"],
      ['fs.readFileSync("in/.esg/x")', "own store"],
      ['fs.readFileSync("in/store/x")', "own store"],
      ['fs.existsSync("secret/key")', "--allow-read secret"],
      ['fs.statSync("in/folder")', "--allow-read"],
      ['fs.readdirSync("secret")', "--allow-read secret"],
      ['fs.readdirSync("out")', "--allow-read out"],
      ['fs.readFileSync("out/old")', "--allow-read out"],
      ['fs.appendFileSync("out/old", "!"); fs.readFileSync("out/old")', "--allow-read out"],
      ['fs.renameSync("out/old", "both/a")', "--allow-read out"],
      ['fs.copyFileSync("secret/key", "both/a")', "--allow-read secret"],
      ['fs.renameSync("out/file", "both/link"); fs.readFileSync("both/link")', "--allow-read secret"],
      ['fs.writeFileSync("in/a", "")', "--allow-write in"],
      ['fs.writeFileSync("out/file", "")', "--allow-write secret"],
      ['fs.writeFileSync("out/dangling", "")', "--allow-write secret"],
      ['fs.mkdirSync("both/.esg")', "own store"],
      ['fs.mkdirSync("elsewhere")', "--allow-write elsewhere"],
      ['fs.rmSync("secret", { recursive: true })', "--allow-write"],
      ['fs.renameSync("in/a", "out/a")', "--allow-write in"],
      [
        'require("esg:host").callSync("fs", JSON.stringify({ op: "read", path: "secret/key" })); fs.readFileSync("secret/key")',
        "--allow-read",
      ],
    ];
    for (const [source, advice] of rows) {
      const { error } = await session.workspace.exec(source);
      expect.soft(error, source).toMatchObject({ code: "not-granted", message: expect.stringContaining(advice) });
    }
    expect((await session.workspace.exec('fs.readdirSync("in", { recursive: true }).join()')).value).toBe(
      "'a,folder,store'",
    );
    expect([read("secret/key"), read("secret/new"), read("in/a"), read("out/old")]).toEqual([
      "secret",
      undefined,
      "a",
      "secret",
    ]);
  });

  test("a store outside .esg is not reached either", async () => {
    const { session, path } = await setUp();
    await session.restart({ store: path("own.db") });
    const { workspace } = session;
    expect((await workspace.exec(`${imports}; fs.readFileSync("own.db")`)).error?.code).toBe("not-granted");
    expect(
      (await workspace.exec(`${imports}; fs.readdirSync(".").filter((name) => name.startsWith("own"))`)).value,
    ).toBe("[]");
  });

  test("a write grant is enough to make its folder, and to read back what was written", async () => {
    const { run, read } = await setUp({}, { write: ["out/reports"] });
    const report = await run({
      a: `if (!fs.existsSync("out/reports")) fs.mkdirSync("out/reports", { recursive: true });
        fs.writeFileSync("out/reports/draft", "x"); fs.renameSync("out/reports/draft", "out/reports/a")`,
      b: 'fs.readFileSync("out/reports/a", "utf8")',
    });
    expect([stepOf(report, "b").value, read("out/reports/a"), report.warnings]).toEqual(["'x'", "x", []]);
  });

  test("a result is reused only under the grants that it was made with", async () => {
    const { session, run } = await setUp({ f: "text" }, {});
    const steps = { a: 'let got; try { got = fs.readFileSync("f", "utf8") } catch (error) { got = error.code }; got' };
    expect(stepOf(await run(steps), "a").value).toBe("'not-granted'");
    expect(ranIn(await run(steps))).toEqual([]);
    await session.restart({ allow });
    expect(stepOf(await run(steps), "a").value).toBe("'text'");
    await session.restart({ allow: {} });
    expect(stepOf(await run(steps), "a").value).toBe("'not-granted'");
  });

  test("a file over the limit, a pipe and a bad path are refused at once", async () => {
    const { session, path } = await setUp({ huge: "" });
    fs.truncateSync(path("huge"), 2 ** 28 + 1);
    execFileSync("mkfifo", [path("pipe")]);
    fs.symlinkSync("loop", path("loop"));
    for (const [name, code] of Object.entries({
      huge: "EFBIG",
      pipe: "EINVAL",
      loop: "ELOOP",
      "a\\0": "ERR_INVALID_ARG_VALUE",
    })) {
      expect((await session.workspace.exec(`${imports}; fs.readFileSync("${name}")`)).error?.code).toBe(code);
    }
  });
});
