import fs from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Batch } from "../../src/store/store.ts";
import { Driver, folder } from "./driver.ts";

function setUp(files, allow = { read: ["."], write: ["."] }) {
  const root = folder(files);
  const put = (path, text) => fs.writeFileSync(join(root, path), text);
  return { root, put, driver: new Driver({ root, allow }), disk: () => snapshot(root) };
}

function snapshot(root) {
  const names = fs.readdirSync(root, { recursive: true }).sort();
  const read = (path) => (fs.statSync(path).isDirectory() ? "/" : fs.readFileSync(path, "utf8"));
  return Object.fromEntries(names.map((name) => [name, read(join(root, name))]));
}

const writes = (path, text) => Object.assign(({ write }) => write(path, text), { source: `write ${path} ${text}` });
const appends = (path, text) => Object.assign(({ append }) => append(path, text), { source: `append ${path} ${text}` });

test("any series of edits leaves the disk and the results that Node's own fs gives on the original files", async () => {
  const start = { a: "A", "d/a": "DA" };
  const path = fc.constantFrom("a", "b", "d", "d/a", "d/b", "e", "e/a", "e/f/a");
  const data = fc.constantFrom("1", "2");
  const real = {
    read: (p) => fs.readFileSync(p, "utf8"),
    write: (p, _, text) => fs.writeFileSync(p, text),
    append: (p, _, text) => fs.appendFileSync(p, text),
    exists: (p) => fs.existsSync(p),
    list: (p) => fs.readdirSync(p),
    mkdir: (p) => fs.mkdirSync(p),
    mkdirs: (p) => void fs.mkdirSync(p, { recursive: true }),
    unlink: (p) => fs.unlinkSync(p),
    rmdir: (p) => fs.rmdirSync(p),
    rm: (p) => fs.rmSync(p, { recursive: true }),
    rename: (p, to) => fs.renameSync(p, to),
    // Node deletes the target when it fails to copy a folder, so the source is tried first.
    copy: (p, to) => fs.readFileSync(p) && fs.copyFileSync(p, to),
  };
  const sandboxed = async (api, [op, p, to, text]) => {
    if (op === "read" || op === "write" || op === "append") return api[op](p, text);
    const result = await api.fs(op === "mkdirs" ? "mkdir" : op, p, { to, recursive: op === "rm" || op === "mkdirs" });
    return op === "list" ? result.map(([name]) => name) : op === "exists" ? result : null;
  };
  const operation = fc.tuple(fc.constantFrom(...Object.keys(real)), path, path, data);
  const stepArb = fc.array(operation, { maxLength: 4 });
  const edits = fc.array(fc.tuple(fc.constantFrom("s1", "s2", "s3"), stepArb), { minLength: 4, maxLength: 8 });
  await fc.assert(
    fc.asyncProperty(edits, fc.boolean(), async (series, warm) => {
      const { driver, disk } = setUp(start);
      driver.warm = warm;
      const steps = { s1: [], s2: [], s3: [] };
      for (const [edited, operations] of series) {
        steps[edited] = operations;
        const clean = folder(start);
        const expected = {};
        const program = {};
        for (const [id, list] of Object.entries(steps)) {
          expected[id] = list.map(([op, p, to, text]) => {
            try {
              return real[op](join(clean, p), join(clean, to), text) ?? null;
            } catch {
              return "error";
            }
          });
          const body = async (api) => {
            const results = [];
            for (const item of list)
              results.push(await sandboxed(api, item).catch((error) => (error.syscall ? "error" : error)));
            return results;
          };
          program[id] = Object.assign(body, { source: JSON.stringify(list) });
        }
        const { values, warnings } = await driver.run(program);
        expect({ values, warnings, disk: disk() }).toEqual({ values: expected, warnings: [], disk: snapshot(clean) });
        expect((await driver.run(program)).ran).toEqual([]);
      }
      await driver.run({});
      expect(disk()).toEqual({ ...start, d: "/" });
    }),
    { seed: Number(process.env.ESG_SEED ?? 3), numRuns: Number(process.env.ESG_RUNS ?? 60) },
  );
});

describe("inputs", () => {
  test("an edit that keeps the size and the time is seen, and an unchanged file is not read again", async () => {
    const { root, put, driver } = setUp({ big: "x".repeat(300_000) });
    const path = join(root, "big");
    fs.utimesSync(path, 1000, 1000);
    const now = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 5000);
    onTestFinished(() => vi.restoreAllMocks());
    const program = { a: async ({ read }) => (await read("big"))[0] };
    await driver.run(program);
    now.mockRestore();
    const opened = vi.spyOn(fs, "openSync");
    expect((await driver.run(program)).ran).toEqual([]);
    expect(opened).not.toHaveBeenCalled();
    const { ctimeMs } = fs.statSync(path);
    await vi.waitUntil(() => {
      put("big", "y".repeat(300_000));
      fs.utimesSync(path, 1000, 1000);
      return fs.statSync(path).ctimeMs !== ctimeMs;
    });
    expect(await driver.run(program)).toMatchObject({ values: { a: "y" }, objections: { a: "big changed" } });
  });

  test("what was read, listed or found missing is watched, even by a step that failed", async () => {
    const { root, driver } = setUp({ "d/a": "", b: "" });
    await driver.run({ a: (api) => api.fs("list", "d"), b: writes("out", ""), c: ({ read }) => read("gone") });
    expect(driver.effects.watchedPaths()).toEqual([join(root, "d"), join(root, "gone")]);
  });
});

describe("a file that the program wrote and a person changed", () => {
  test("is left alone by a reused step, and by a removed one", async () => {
    const { put, driver, disk } = setUp({});
    await driver.run({ a: writes("out", "1") });
    put("out", "mine");
    expect((await driver.run({ a: writes("out", "1") })).warnings).toEqual([expect.stringContaining("esg replay a")]);
    expect((await driver.run({})).warnings).toEqual([expect.stringContaining("so it stays")]);
    expect((await driver.run({})).warnings).toEqual([]);
    expect(disk()).toEqual({ out: "mine" });
  });

  test("is written over by a step that runs, and comes back when the step is removed", async () => {
    const { put, driver, disk } = setUp({});
    await driver.run({ a: writes("out", "1") });
    put("out", "mine");
    expect((await driver.run({ a: writes("out", "2") })).warnings).toEqual([expect.stringContaining("written over")]);
    expect(disk()).toEqual({ out: "2" });
    await driver.run({});
    expect(disk()).toEqual({ out: "mine" });
  });

  test("is the new input of a step that changes it in place", async () => {
    const { put, driver, disk } = setUp({ n: "1" });
    const program = { a: async ({ read, write }) => write("n", `${await read("n")}!`) };
    for (const input of [undefined, undefined, "2", "1"]) {
      if (input) put("n", input);
      await driver.run(program);
      expect(disk()).toEqual({ n: `${input ?? 1}!` });
    }
  });

  test("stays the input when the step has nothing to change in it", async () => {
    const { put, driver, disk } = setUp({ n: "a" });
    const program = { a: async ({ read, write }) => write("n", (await read("n")).toUpperCase()) };
    await driver.run(program);
    put("n", "B");
    await driver.run(program);
    await driver.run(program);
    expect(disk()).toEqual({ n: "B" });
  });

  test("is not appended to again", async () => {
    const { put, driver, disk } = setUp({});
    await driver.run({ a: appends("log", "1") });
    put("log", "1 note");
    await driver.run({ a: appends("log", "1") });
    expect(disk()).toEqual({ log: "1 note" });
  });

  test("is written again if it was deleted", async () => {
    const { root, driver, disk } = setUp({});
    await driver.run({ a: writes("out", "1") });
    fs.rmSync(join(root, "out"));
    expect(await driver.run({ a: writes("out", "1") })).toMatchObject({ ran: [], warnings: [] });
    expect(disk()).toEqual({ out: "1" });
  });
});

test.each([0, 1, 2, 3, 4, 5])("a store that dies after %i commits never doubles an append", async (survived) => {
  const { driver, disk } = setUp({ log: "0" });
  const program = { a: appends("log", "1"), b: appends("log", "2") };
  const commit = driver.store.commit.bind(driver.store);
  let left = survived;
  driver.store.commit = (batch) => (left-- > 0 ? commit(batch) : Promise.reject(new Error("dead")));
  await expect(driver.run(program)).rejects.toThrow("dead");
  left = Infinity;
  expect((await driver.run(program)).warnings).toEqual([]);
  expect(disk()).toEqual({ log: "012" });
  await driver.run({});
  expect(disk()).toEqual({ log: "0" });
});

test("a trial sees its own writes and changes no file", async () => {
  const { driver, disk } = setUp({});
  await driver.run({ a: writes("out", "1") });
  const trial = await driver.run({ a: writes("new", "2"), b: ({ read }) => read("new") }, { trial: {} });
  expect(trial.values.b).toBe("2");
  expect(disk()).toEqual({ out: "1" });
});

test("a tool sees the files of the reused steps before it", async () => {
  const { driver, disk } = setUp({});
  driver.options.tools = { look: disk };
  await driver.run({ a: writes("out", "1") });
  await driver.run({ a: writes("out", "2") });
  expect((await driver.run({ a: writes("out", "1"), b: ({ tool }) => tool("look") })).values.b).toEqual({ out: "1" });
});

test("a file keeps its mode, and its original is kept from gc", async () => {
  const { root, driver } = setUp({ run: "old" });
  fs.chmodSync(join(root, "run"), 0o750);
  await driver.run({ a: writes("run", "new") });
  expect(fs.statSync(join(root, "run")).mode & 0o777).toBe(0o750);
  expect(await driver.effects.blobsInUse()).toContain(new Batch().addBlob("old"));
});

test("a damaged blob is read from where it was written", async () => {
  const { driver } = setUp({});
  await driver.run({ a: writes("out", "1") });
  await driver.store.commit(new Batch().deleteBlob(new Batch().addBlob("1")));
  expect((await driver.run({ a: writes("out", "1"), b: ({ read }) => read("out") })).values.b).toBe("1");
});

test("a store's record of a file is no grant to write it", async () => {
  const { driver, disk } = setUp({ notes: "old" });
  await driver.run({ a: writes("notes", "new") });
  driver.options.allow = {};
  expect((await driver.run({})).warnings).toEqual([expect.stringContaining("--allow-write")]);
  expect(disk()).toEqual({ notes: "new" });
});

test("a folder that has become a link is not followed when its files are put back", async () => {
  const { root, driver } = setUp({ "d/a": "old" });
  const outside = folder({ a: "new" });
  await driver.run({ a: writes("d/a", "new") });
  fs.rmSync(join(root, "d"), { recursive: true });
  fs.symlinkSync(outside, join(root, "d"));
  await driver.run({});
  expect(snapshot(outside)).toEqual({ a: "new" });
});
