/** What every store must do. The integration tests run it on PostgreSQL. */
import { randomBytes } from "node:crypto";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { MemoryStore } from "../../src/store/memory.ts";
import { copyWorkspace, listWorkspaces } from "../../src/store/open.ts";
import { Batch } from "../../src/store/store.ts";
import { contents, inChild, open } from "./store.ts";

const TEXTS = {
  empty: "",
  "NUL and controls": "a\0b\r\n\x7f",
  "SQL and patterns": `'; DROP TABLE documents; -- %_ "{}" \\ \\0041 NULL`,
  "many scripts": "\ufeffé日本語😀\uffff",
  "lone surrogates": "\ud800 \udc00",
  "long and incompressible": randomBytes(9_000).toString("base64"),
};
const texts = Object.entries(TEXTS).map(([name, text]) => ({ name, text }));

export function storeSuite(create) {
  test.each(texts)("keeps $name text as collection, key and value", async ({ text }) => {
    const store = await create();
    await store.commit(
      new Batch().put(text, text, text).put(text, `${text}+`, JSON.stringify(text)).put(`${text}+`, text, "x"),
    );
    expect(await store.collections()).toEqual([text, `${text}+`]);
    expect([...(await store.read(text, [text, "absent"]))]).toEqual([[text, text]]);
    expect([...(await store.list(text, `${text}+`))]).toEqual([[`${text}+`, JSON.stringify(text)]]);
    await store.commit(new Batch().delete(text, text).delete(`${text}+`, text));
    expect((await contents(store)).documents).toEqual([[text, [[`${text}+`, JSON.stringify(text)]]]]);
  });

  test("lists by prefix, in the order of JavaScript's strings", async () => {
    const store = await create();
    const keys = ["B", "a", "a%", "a/1", "a/10", "a/2", "a_", "a~", "aé", "a😀", "a\uffff", "b"];
    await store.commit(keys.toReversed().reduce((batch, key) => batch.put("c", key, ""), new Batch()));
    const listed = async (prefix) => [...(await store.list("c", prefix)).keys()];
    expect(await listed(undefined)).toEqual(keys);
    expect(await listed("a/1")).toEqual(["a/1", "a/10"]);
    expect(await listed("a%")).toEqual(["a%"]);
    expect(await listed("a\ud83d")).toEqual(["a😀"]);
    expect(await listed("z")).toEqual([]);
  });

  test.each([0, 1, 6_000_000])("keeps a blob of %d bytes until it is deleted", async (size) => {
    const store = await create();
    const bytes = randomBytes(size + 2).subarray(1, -1);
    const batch = new Batch();
    const hash = batch.addBlob(bytes);
    await store.commit(batch);
    await store.commit(batch);
    expect([...(await store.listBlobs())]).toEqual([[hash, size]]);
    expect(bytes.equals((await store.readBlobs(["absent", hash])).get(hash))).toBe(true);
    await store.commit(new Batch().deleteBlob(hash));
    await store.compact();
    expect((await store.readBlobs([hash])).size).toBe(0);
  });

  test("takes 40,000 documents in one commit and one read", async () => {
    const store = await create();
    const keys = Array.from({ length: 40_000 }, (_, index) => `k${index}`);
    await store.commit(keys.reduce((batch, key) => batch.put("c", key, key), new Batch()));
    expect([...(await store.read("c", keys)).values()].join()).toBe(keys.join());
  });

  test("applies calls in the order in which they were made", async () => {
    const store = await create();
    const commits = ["1", "2", "3"].map((value) => store.commit(new Batch().put("c", "k", value)));
    expect((await store.read("c", ["k"])).get("k")).toBe("3");
    await Promise.all([...commits, store.commit(new Batch())]);
  });

  test("agrees with the memory store after any commits", async () => {
    const store = await create();
    const model = new MemoryStore();
    const name = fc.string({ unit: fc.constantFrom("a", "\\", "0", "\0", "é", "\ud83d", "\ude00"), maxLength: 2 });
    const change = fc.tuple(fc.constantFrom("", "a", "\0"), name, fc.option(name, { nil: undefined, freq: 2 }));
    const step = fc.record({ changes: fc.array(change), durable: fc.boolean(), prefix: name, keys: fc.array(name) });
    for (const { changes, durable, prefix, keys } of await fc.sample(step, { seed: 1, numRuns: 100 })) {
      const batch = Object.assign(new Batch(), { durable });
      for (const [collection, key, value] of changes) {
        const hash = batch.put(collection, key, value).addBlob(key);
        if (value === undefined) batch.deleteBlob(hash);
      }
      await store.commit(batch);
      await model.commit(batch);
      const seen = async (from) => [
        await contents(from),
        [...(await from.list("a", prefix))],
        [...(await from.read("a", keys))],
      ];
      expect(await seen(store)).toEqual(await seen(model));
    }
  });

  test("is copied to and from, but never over a workspace", async () => {
    const [source, store, back] = [new MemoryStore(), await create(), new MemoryStore()];
    const batch = new Batch().put("a", "k", "1").put("b", "k", "2");
    batch.addBlob("bytes");
    await source.commit(batch);
    expect(await copyWorkspace(source, store)).toEqual({ documents: 2, blobs: 1 });
    await copyWorkspace(store, back);
    expect(await contents(back)).toEqual(await contents(source));
    await expect(copyWorkspace(source, store)).rejects.toMatchObject({ code: "workspace-not-empty" });
  });
}

/** For stores that outlive a process. `tamper` runs SQL on the tables `documents` and `blobs`, such as `refuseBlobs`. */
export function lastingSuite({ newLocation, tamper, refuseBlobs }) {
  storeSuite(async () => open(await newLocation()));

  test("keeps named workspaces apart, across closing", async () => {
    const location = await newLocation();
    expect(await listWorkspaces(location)).toEqual([]);
    const names = [...Object.values(TEXTS), "a", "A", "../a"];
    for (const store of await Promise.all(names.map((name) => open(location, { name })))) {
      expect(await store.collections()).toEqual([]);
      await store.close();
    }
    expect(await listWorkspaces(location)).toEqual([]);
    for (const name of names) {
      const store = await open(location, { name });
      const batch = new Batch().put("c", "k", name);
      batch.addBlob("shared");
      await store.commit(name === "a" ? batch.deleteBlob(batch.addBlob("shared")) : batch);
      await store.close();
    }
    expect(await listWorkspaces(location)).toEqual(names.toSorted());
    for (const name of names) {
      const store = await open(location, { name });
      expect([...(await store.list("c"))]).toEqual([["k", name]]);
      expect((await store.listBlobs()).size).toBe(name === "a" ? 0 : 1);
    }
  });

  test("a second writer is refused, or waits its turn", async () => {
    const location = await newLocation();
    const first = await open(location);
    await expect(open(location, { waitMs: 50 })).rejects.toMatchObject({ name: "EsgError", code: "workspace-busy" });
    // The refused open must not have loosened the first one's hold.
    const other = inChild(
      location,
      "await openStore(location, { waitMs: 0 }).catch((error) => console.log(error.code))",
    );
    expect(await other.line()).toBe("workspace-busy");
    const second = open(location, { waitMs: 30_000 });
    await first.commit(new Batch().put("c", "k", "first"));
    await first.close();
    expect((await (await second).read("c", ["k"])).get("k")).toBe("first");
    await expect(first.commit(new Batch().put("c", "k", "late"))).rejects.toMatchObject({ code: "store-closed" });
    await expect(first.list("c")).rejects.toMatchObject({ code: "store-closed" });
  });

  test("processes that start together on a new store take turns, and end quietly", async () => {
    const location = await newLocation();
    const increment = `console.log("ready"); for await (const _ of process.stdin);
      for (let i = 0; i < 5; i++) {
        const store = await openStore(location, { waitMs: 50_000 });
        const n = Number((await store.read("c", ["n"])).get("n") ?? 0);
        await new Promise((resolve) => setTimeout(resolve, 2));
        await store.commit(new Batch().put("c", "n", String(n + 1)));
        await store.close();
      }`;
    const children = Array.from({ length: 4 }, () => inChild(location, increment));
    for (const { line } of children) await line();
    for (const { child } of children) child.stdin.end();
    for (const { ended } of children) expect(await ended).toEqual({ status: 0, stderr: "" });
    expect((await (await open(location)).read("c", ["n"])).get("n")).toBe("20");
  });

  test("a killed writer leaves whole commits, and all that it was told were made", async () => {
    const location = await newLocation();
    const writer = inChild(
      location,
      `const store = await openStore(location, { leaseMs: 500 });
       for (let n = 1; ; n++) {
         const batch = new Batch().put("a", "n", String(n));
         await store.commit(batch.put("b", "hash", batch.addBlob(String(n).padEnd(20_000))));
         if (n === 30) console.log(n);
       }`,
    );
    await writer.line();
    await writer.kill();
    const store = await open(location);
    const n = (await store.read("a", ["n"])).get("n");
    const hash = (await store.read("b", ["hash"])).get("hash");
    expect(Number(n)).toBeGreaterThanOrEqual(30);
    expect(
      Buffer.from((await store.readBlobs([hash])).get(hash))
        .toString()
        .trim(),
    ).toBe(n);
    expect((await store.listBlobs()).size).toBe(Number(n));
  });

  test("a commit that fails part of the way changes nothing", async () => {
    const location = await newLocation();
    const store = await open(location);
    await tamper(location, refuseBlobs);
    const batch = new Batch().put("c", "k", "lost");
    batch.addBlob("refused");
    await expect(store.commit(batch)).rejects.toMatchObject({ code: "store-failed" });
    await store.commit(new Batch().put("d", "k", "kept"));
    expect(await contents(store)).toEqual({ documents: [["d", [["k", "kept"]]]], sizes: [], blobs: [] });
  });

  test("a damaged blob is left out, and writing it again mends it", async () => {
    const location = await newLocation();
    const store = await open(location);
    const batch = new Batch();
    const hashes = [batch.addBlob("damaged"), batch.addBlob("whole")];
    await store.commit(batch);
    await tamper(location, "UPDATE blobs SET bytes = substr(bytes, 2) WHERE length(bytes) = 7");
    expect([...(await store.readBlobs(hashes)).keys()]).toEqual([hashes[1]]);
    await store.commit(batch);
    expect([...(await store.readBlobs(hashes)).keys()]).toEqual(hashes);
  });

  test.each(["value = substr(value, 2)", "key = 'j'"])("a document damaged by %s is an error", async (damage) => {
    const location = await newLocation();
    const store = await open(location);
    await store.commit(new Batch().put("c", "k", "123"));
    await tamper(location, `UPDATE documents SET ${damage}`);
    await expect(store.list("c")).rejects.toMatchObject({ code: "store-damaged" });
    await expect(store.read("c", ["j", "k"])).rejects.toMatchObject({ code: "store-damaged" });
  });
}
