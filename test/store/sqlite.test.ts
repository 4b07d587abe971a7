import { randomBytes } from "node:crypto";
import {
  chmodSync,
  copyFileSync,
  existsSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, test } from "vitest";
import { listWorkspaces } from "../../src/store/open.ts";
import { SqliteStore } from "../../src/store/sqlite/store.ts";
import { Batch } from "../../src/store/store.ts";
import { contents, inChild, open, scratchFolder } from "../support/store.ts";
import { lastingSuite } from "../support/store-suite.ts";

const newLocation = () => join(scratchFolder(), "store.db");

function tamper(path, sql) {
  using database = new DatabaseSync(path);
  database.exec(sql);
}

async function filled() {
  const path = newLocation();
  const store = await open(path);
  await store.commit(new Batch().put("c", "k", "old"));
  await store.close();
  return path;
}

const OLD = { documents: [["c", [["k", "old"]]]], sizes: [], blobs: [] };

lastingSuite({
  newLocation,
  tamper,
  refuseBlobs: "CREATE TRIGGER refuse BEFORE INSERT ON blobs BEGIN SELECT raise(ABORT, 'no'); END",
});

test("opening makes the folders, and listing makes nothing", async () => {
  const path = join(scratchFolder(), "a b/é?#/store.db");
  await listWorkspaces(path);
  expect(existsSync(dirname(path))).toBe(false);
  await open(path);
  expect(existsSync(path)).toBe(true);
});

test("a store, its side files and its folder are for their owner alone, also ones that were not", async () => {
  const root = scratchFolder();
  const path = join(root, ".esg/store.db");
  const names = () => readdirSync(root, { recursive: true });
  const exposed = () => names().filter((name) => statSync(join(root, name)).mode & 0o077);
  await (await open(path)).commit(new Batch().put("c", "k", "secret"));
  expect([names(), exposed()]).toEqual([expect.arrayContaining([".esg/store.db-wal", ".esg/store.db-shm"]), []]);
  for (const name of names()) if (!name.includes("-locks/")) chmodSync(join(root, name), 0o755);
  await open(path, { name: "other" });
  expect(exposed()).toEqual([]);
});

test("a folder of the user's that holds a store keeps its mode", async () => {
  const path = newLocation();
  chmodSync(dirname(path), 0o755);
  await open(path);
  expect(statSync(dirname(path)).mode & 0o777).toBe(0o755);
});

test("a kill while the store is being created leaves none that is refused", async () => {
  const path = newLocation();
  const child = inChild(
    path,
    `process.getBuiltinModule("node:sqlite").DatabaseSync.prototype.exec = () => {
       process.getBuiltinModule("node:fs").writeSync(1, "creating\\n");
       for (;;);
     };
     await openStore(location)`,
  );
  await child.line();
  await child.kill();
  expect((await contents(await open(path))).documents).toEqual([]);
});

test("a store of format 1 opens", async () => {
  const path = newLocation();
  copyFileSync(join(import.meta.dirname, "fixtures/format-1.db"), path);
  expect(await contents(await open(path, { name: "é" }))).toEqual({
    documents: [
      [
        "steps",
        [
          ["a\0", "\ud800"],
          ["日本", '{"n":1}'],
        ],
      ],
    ],
    sizes: [["ypeBEsobvcr6wjGzmiPcTa", 1]],
    blobs: [["ypeBEsobvcr6wjGzmiPcTa", "61"]],
  });
  // The release that wrote it must now refuse it.
  using database = new DatabaseSync(path);
  expect(database.prepare("PRAGMA user_version").get().user_version).toBeGreaterThan(1);
});

test("a killed holder frees the workspace at once, under any path to it", async () => {
  const path = await filled();
  const link = join(scratchFolder(), "link.db");
  symlinkSync(path, link);
  const holder = inChild(
    path,
    `const store = await openStore(location); console.log("held"); setInterval(() => store, 1000)`,
  );
  await holder.line();
  await expect(open(link, { waitMs: 0 })).rejects.toMatchObject({ code: "workspace-busy" });
  await holder.kill();
  expect(await contents(await open(link, { waitMs: 0 }))).toEqual(OLD);
});

test.each([
  { name: "a newer format", code: "store-too-new", spoil: (path) => tamper(path, "PRAGMA user_version = 999") },
  { name: "a text file", code: "not-a-store", spoil: (path) => writeFileSync(path, "const notes = 1;\n".repeat(50)) },
  { name: "a file of one byte", code: "not-a-store", spoil: (path) => writeFileSync(path, "x") },
  {
    name: "another program's database",
    code: "not-a-store",
    spoil(path) {
      truncateSync(path);
      tamper(path, "CREATE TABLE documents (title); INSERT INTO documents VALUES ('mine')");
    },
  },
  { name: "a file cut to nothing", code: "store-damaged", spoil: (path) => truncateSync(path) },
  { name: "a file cut short", code: "store-damaged", spoil: (path) => truncateSync(path, 6_000) },
  {
    name: "overwritten pages",
    code: "store-damaged",
    spoil: (path) => writeFileSync(path, readFileSync(path).fill(0x55, 8_192)),
  },
])("$name is refused and left alone", async ({ code, spoil }) => {
  const path = await filled();
  spoil(path);
  const before = readFileSync(path);
  const error = await open(path)
    .then(contents)
    .catch((thrown) => thrown);
  expect(error).toMatchObject({ name: "EsgError", code, message: expect.stringContaining(path) });
  expect(readFileSync(path).equals(before)).toBe(true);
});

test("a folder, or a path through a file, is refused", async () => {
  await expect(open(scratchFolder())).rejects.toMatchObject({ code: "not-a-store" });
  await expect(open(join(await filled(), "store.db"))).rejects.toMatchObject({ code: "store-failed" });
});

test.each([
  { name: "folder", folder: 0o555, file: 0o666 },
  { name: "file", folder: 0o777, file: 0o444 },
])("a read-only $name is refused and left alone", async ({ folder, file }) => {
  const path = await filled();
  const before = readdirSync(dirname(path));
  chmodSync(path, file);
  chmodSync(dirname(path), folder);
  // Root may write anywhere, so it becomes nobody, once it has loaded the store's code.
  const child = inChild(
    path,
    `await openStore(${JSON.stringify(newLocation())});
     if (process.getuid() === 0) process.setuid(65534);
     await openStore(location).catch((error) => console.log(error.code))`,
  );
  const code = await child.line().finally(() => chmodSync(dirname(path), 0o700));
  expect([code, readdirSync(dirname(path))]).toEqual(["store-read-only", before]);
  chmodSync(path, 0o600);
  expect(await contents(await open(path))).toEqual(OLD);
});

test("a full disk fails the commit, and the store works again once there is room", async () => {
  const path = await filled();
  using database = new DatabaseSync(path);
  const store = new SqliteStore(database, path, "default", () => {});
  const batch = Object.assign(new Batch().put("c", "k", "new"), { durable: true });
  batch.addBlob(randomBytes(1e6));
  database.exec("PRAGMA max_page_count = 20");
  await expect(store.commit(batch)).rejects.toMatchObject({ code: "store-full" });
  expect(await contents(store)).toEqual(OLD);
  database.exec("PRAGMA max_page_count = 1000");
  await store.commit(batch);
  expect((await store.read("c", ["k"])).get("k")).toBe("new");
});

test("a write that the system refuses loses nothing", async () => {
  const path = await filled();
  const child = inChild(
    path,
    `const store = await openStore(location), batch = new Batch().put("c", "k", "new");
     batch.addBlob(Buffer.alloc(4e6, 1));
     await store.commit(batch).catch((error) => console.log(error.code))`,
    { shell: "ulimit -f 1000" },
  );
  expect(await child.line()).toBe("store-io");
  await child.ended;
  expect(await contents(await open(path))).toEqual(OLD);
});

test("compacting gives the space of deleted blobs back", async () => {
  const path = newLocation();
  const store = await open(path);
  const batch = new Batch();
  const hash = batch.addBlob(randomBytes(5e6));
  await store.commit(batch);
  await store.commit(new Batch().deleteBlob(hash));
  await store.compact();
  expect(statSync(path).size + statSync(`${path}-wal`).size).toBeLessThan(100_000);
});
