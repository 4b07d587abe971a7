/** Descriptors, handles, streams and the folder operations of `node:fs`. */
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { expect, test } from "vitest";
import { folder, project, ranIn, stepOf } from "./support.ts";

const FILES = {
  "d/a.txt": "one\ntwo\nthree\n",
  "d/b.csv": "é".repeat(50_000),
  "d/.hidden.txt": "",
  "d/x/c.txt": "",
  "d/x/deep/e.txt": "",
  "d/y/f.txt": "",
};

const CASES = String.raw`[
  () => { const fd = fs.openSync("d/a.txt"), b = Buffer.alloc(4); return [fs.readSync(fd, b), fs.readSync(fd, b, 1, 2, 9), b + "", fs.readSync(fd, b, { length: 2 }), fs.readFileSync(fd, "utf8"), fs.readSync(fd, b), fs.fstatSync(fd).size, fs.closeSync(fd)] },
  () => { const fd = fs.openSync("w", "w+"); fs.writeSync(fd, "héllo"); fs.writeSync(fd, Buffer.from("XYZ"), 1, 2, 0); fs.writeSync(fd, "!", 8); fs.writevSync(fd, [Buffer.from("a"), Buffer.from("b")]); fs.fsyncSync(fd); fs.closeSync(fd); return fs.readFileSync("w", "hex") },
  () => { const fd = fs.openSync("w", "a"); fs.ftruncateSync(fd, 2); fs.writeSync(fd, "z", 0); fs.writeFileSync(fd, "y"); fs.closeSync(fd); fs.truncateSync("w", 6); return fs.readFileSync("w", "hex") },
  () => (fs.writeFileSync("w", "q", { flag: "r+" }), fs.closeSync(fs.openSync("w", fs.constants.O_CREAT | fs.constants.O_WRONLY)), fs.readFileSync("w", "hex")),
  () => { const fd = fs.openSync("./r", "w+"); fs.writeSync(fd, "a"); fs.renameSync("r", "r.1"); fs.writeFileSync("r", "new"); fs.renameSync("r.1", "./r.1"); fs.writeSync(fd, "bc"); fs.writeSync(fd, "A", 0); fs.ftruncateSync(fd, 2); fs.rmSync("r.", { force: true }); return [fs.fstatSync(fd).size, fs.readFileSync("r", "utf8"), fs.readFileSync("r.1", "utf8")] },
  async () => { fs.mkdirSync("m"); const s = fs.createWriteStream("m/s"), h = await fsp.open("m/h", "a"); if (s.pending) await once(s, "open"); await fsp.rename("m", "n"); fs.mkdirSync("m"); fs.writeFileSync("m/s", ""); await h.write("h"); await h.close(); await once(s.end("s"), "close"); return ["m/s", "n/s", "n/h"].map((name) => fs.readFileSync(name, "utf8")) },
  () => { const fd = fs.openSync("link"); fs.renameSync("link", "link2"); fs.renameSync("d/a.txt", "a"); try { fs.renameSync("none", "a") } catch {} const text = fs.readFileSync(fd, "utf8"); fs.renameSync("a", "d/a.txt"); fs.renameSync("link2", "link"); return text },
  () => fs.openSync("none"),
  () => fs.openSync("w", "wx"),
  () => fs.openSync("w", "q"),
  () => fs.writeSync(fs.openSync("w"), "a"),
  () => fs.closeSync(999),
  () => fs.truncateSync("none"),
  () => fs.lstatSync("none"),
  () => [fs.writeSync(1, "é\n"), fs.writeFileSync("/dev/null", "a")],
  async () => { const fd = await promisify(fs.open)("d/a.txt", "r"), { bytesRead, buffer } = await promisify(fs.read)(fd, Buffer.alloc(3), 0, 3, null); fs.close(fd); return [bytesRead, buffer + "", await promisify(fs.exists)("d")] },
  async () => { const h = await fsp.open("h", "w+"); await h.writeFile("ab"); const wrote = await h.write("cd"), read = await h.read({ buffer: Buffer.alloc(2), position: 1 }), { size } = await h.stat(); await h.close(); return [wrote, read, size, h.fd, await h.stat().catch((e) => e.message)] },
  async () => (await fsp.writeFile("h", Readable.from(["a", "b"])), await fsp.appendFile("h", ["c"]), fsp.readFile("h", "utf8")),
  async () => { const h = await fsp.open("d/a.txt"); return [await h.createReadStream({ start: 4, end: 6, encoding: "utf8" }).toArray(), h.fd] },
  async () => (await fs.createReadStream("d/b.csv", "utf8").toArray()).map((text) => text.length),
  async () => { const seen = [], s = fs.createReadStream("d/a.txt", { highWaterMark: 8 }); for (const e of ["open", "ready", "data", "end", "close"]) s.on(e, () => seen.push(e)); await once(s, "close"); return [seen, s.bytesRead, s.path, s instanceof fs.ReadStream, s.constructor.name] },
  async () => { const s = fs.createWriteStream("s"); for (let i = 0; i < 3000; i++) s.write(i + "\n"); s.end(); await once(s, "close"); return [s.bytesWritten, fs.statSync("s").size] },
  async () => (await pipeline(fs.createReadStream("d/a.txt"), fs.createWriteStream("h", { flags: "a" })), fs.readFileSync("h", "utf8")),
  () => fs.createReadStream("none").toArray(),
  () => pipeline(["a"], fs.createWriteStream("none/a")),
  async () => { const seen = []; await Promise.all([fsp.stat("d").then(() => seen.push("file")), (async () => { for (let i = 0; i < 9; i++) await 0; seen.push("ticks") })()]); return seen },
  async () => (await Array.fromAsync(await fsp.opendir("d/x", { recursive: true }))).map((e) => [e.parentPath, e.name, e instanceof fs.Dirent]).sort(),
  ...["d/*.txt", "d/**/*.txt", "d/**", "d/*/", "./d/{x,y}/*", "d/.*", "d/[ab].{csv,txt}", "d/x", "none/*", "d/**/deep/*", "d/**/", ["d/*.csv", "d/x/*"]].map((pattern) => () => fs.globSync(pattern)),
  () => [fs.globSync("**/*.txt", { cwd: "d", exclude: ["x/deep/**"] }), fs.globSync("d/**/*.txt", { exclude: (name) => name === "x" })],
  async () => [await Array.fromAsync(fsp.glob("d/*.txt")), fs.globSync("d/x/*", { withFileTypes: true }).map((e) => [e.name, e.isFile()])],
  () => { const made = fs.mkdtempSync("t-"); return [/^t-\w{6}$/.test(made), fs.statSync(made).mode] },
  () => [fs.readlinkSync("link"), fs.realpathSync.native("link").endsWith("/d/a.txt"), fs.statSync("link").ino === fs.statSync("d/a.txt").ino, fs.statSync("w").ino === fs.statSync("h").ino],
  () => fs.readlinkSync("w"),
  () => [Object.keys({ ...fs.statSync("w") }).sort(), typeof fs.statSync("w", { bigint: true }).mtimeNs, fs.statSync("w").birthtime instanceof Date, fs.constants.S_IFDIR, fsp.constants.R_OK],
  async () => (await fsp.cp("d", "copy", { recursive: true, filter: async (from) => !from.endsWith("x") }), fs.readdirSync("copy", { recursive: true }).sort()),
  () => { try { fs.cpSync("d", "d/x/self", { recursive: true }) } catch (e) { return e.code } },
]`;

test("prints what Node prints", async () => {
  const source = `import fs from "node:fs"; import fsp from "node:fs/promises"; import { promisify } from "node:util"
    import { once } from "node:events"; import { Readable } from "node:stream"; import { pipeline } from "node:stream/promises"
    for (const work of ${CASES}) {
      try { console.log(JSON.stringify(await work())) } catch (e) { console.log(e.name, e.code, e.errno, e.syscall, e.path, e.message) }
    }`;
  const [cwd, { workspace, root }] = [folder(FILES), await project(FILES)];
  for (const place of [cwd, root]) fs.symlinkSync("d/a.txt", `${place}/link`);
  const expected = execFileSync(process.execPath, ["--input-type=module"], { cwd, input: source, encoding: "utf8" });
  const { stdout, error } = await workspace.exec(source);
  expect(error).toBeUndefined();
  expect(stdout).toBe(expected);
});

test("open files go on in later steps, and nothing is written twice", async () => {
  const { run, restart, read, put } = await project({ in: "abcdef", log: "0" });
  const steps = {
    open: 'const from = fs.openSync("in"), out = fs.createWriteStream("out"), log = await fs.promises.open("log", "a")',
    first: 'const b = Buffer.alloc(2); fs.readSync(from, b); out.write(b); await log.write("1")',
    other: 'read("in")',
    rest: 'out.end(fs.readFileSync(from, "utf8").toUpperCase()); await log.write("2")',
  };
  await run(steps);
  expect([read("out"), read("log")]).toEqual(["abCDEF", "012"]);
  await restart();
  const edited = { ...steps, rest: steps.rest.replace("toUpperCase()", "repeat(2)") };
  expect([ranIn(await run(edited)), read("out"), read("log")]).toEqual([["rest"], "abcdefcdef", "012"]);
  const again = { ...edited, first: steps.first.replace("alloc(2)", "alloc(5)") };
  expect([ranIn(await run(again)), read("out"), read("log")]).toEqual([["first", "rest"], "abcdeff", "012"]);
  put("in", "uvwxyz");
  await run(again);
  expect([read("out"), read("log")]).toEqual(["uvwxyzz", "01212"]);
});

test("steps that close their files do not depend on each other", async () => {
  const { run } = await project({ a: "1", b: "2" });
  const streamed = (name) =>
    `await fs.createReadStream("${name}").toArray(); await (await fs.promises.open("${name}")).close()`;
  await run({ zero: streamed("a"), one: streamed("a"), two: streamed("b") });
  expect(ranIn(await run({ zero: streamed("b"), one: `${streamed("b")}; 1`, two: streamed("b") }))).toEqual([
    "zero",
    "one",
  ]);
});

test("an open file follows a rename in another step, and ties no step that removes another file", async () => {
  const { run, restart, disk } = await project();
  const steps = {
    open: 'const fd = fs.openSync("log", "w")',
    first: 'fs.writeSync(fd, "1")',
    other: 'fs.rmSync("none", { force: true })',
    rotate: 'fs.renameSync("log", "old"); write("log", "new")',
    last: 'fs.writeSync(fd, "2")',
  };
  await run(steps);
  expect(disk()).toEqual({ log: "new", old: "12" });
  await restart();
  steps.last = 'fs.writeSync(fd, "3")';
  expect([ranIn(await run(steps)), disk()]).toEqual([["last"], { log: "new", old: "13" }]);
  steps.first = 'fs.writeSync(fd, "long")';
  expect([ranIn(await run(steps)), disk()]).toEqual([["first", "rotate", "last"], { log: "new", old: "long3" }]);
});

test("a descriptor never reaches the file that took its file's name", async () => {
  const { run, read } = await project();
  const ways = [
    'fs.unlinkSync("d/a")',
    'fs.rmSync("d", { recursive: true })',
    'fs.renameSync("b", "d/a")',
    'fs.cpSync("b", "d/a")',
  ];
  const report = await run({
    all: `for (const lose of [${ways.map((way) => `() => ${way}`)}]) {
      fs.mkdirSync("d", { recursive: true }); write("b", "b")
      const fd = fs.openSync("d/a", "w+"); lose(); fs.mkdirSync("d", { recursive: true }); write("d/a", "new")
      for (const use of [() => fs.writeSync(fd, "x"), () => fs.readFileSync(fd), () => fs.ftruncateSync(fd)])
        try { use() } catch (error) { console.log(error.code) }
      fs.closeSync(fd)
    }`,
  });
  expect([stepOf(report, "all").stdout, read("d/a")]).toEqual(["ESTALE\n".repeat(12), "new"]);
});

test("a patched fs keeps working after a restart", async () => {
  const { run, restart } = await project({ a: "text" });
  const patch = `const closed = [], { close, ReadStream: Base } = fs
    fs.close = function (fd, done) { closed.push(typeof fd); close.call(fs, fd, done) }
    function Mine() { Base.apply(this, arguments) }; Mine.prototype = Object.create(Base.prototype); fs.ReadStream = Mine`;
  const use = 'console.log(await new fs.ReadStream("a", "utf8").toArray(), closed)';
  await run({ patch, use: "" });
  await restart();
  const report = await run({ patch, use });
  expect([stepOf(report, "use").stdout, ranIn(report)]).toEqual(["[ 'text' ] [ 'number' ]\n", ["use"]]);
});

test("a refusal that the code catches is in the report until it is granted", async () => {
  const { run, restart } = await project({ "d/a": "", "out/b": "" }, { allow: { write: ["out/deep"] } });
  const steps = {
    scan: 'const found = await fs.promises.readdir("d").catch(() => []); [fs.statSync("out").size, found]',
  };
  const warning = expect.stringMatching(/^scan went on without a file.* Grant it with --allow-read d$/);
  expect((await run(steps)).warnings).toEqual([warning]);
  expect((await run(steps)).warnings).toEqual([warning]);
  for (const scan of ['fs.globSync("d/*")', 'fs.readdirSync("out")', 'fs.statSync("out/b")', 'fs.openSync("d/a")']) {
    const report = await run({ scan });
    expect([stepOf(report, "scan").error?.code, report.warnings]).toEqual(["not-granted", []]);
  }
  const failing = { scan: 'let names; try { names = fs.readdirSync("d") } catch {} names.length' };
  expect(await run(failing)).toMatchObject({ ok: false, warnings: [warning] });
  expect(await run(failing)).toMatchObject({ ok: false, warnings: [warning] });
  await restart({ allow: { read: ["."] } });
  expect(await run(steps)).toMatchObject({ ok: true, warnings: [] });
});

test("what a descriptor cannot do is said", async () => {
  const { run } = await project();
  const report = await run({
    moved: 'const fd = fs.openSync("a", "w"); fs.unlinkSync("a"); fs.writeSync(fd, "x")',
    link: 'fs.symlinkSync("a", "b")',
  });
  expect(stepOf(report, "moved").error.message).toMatch(/removed or replaced while it was open/);
  expect(stepOf(report, "link").error.message).toMatch(/does not record links/);
});
