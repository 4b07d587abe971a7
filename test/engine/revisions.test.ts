import * as fc from "fast-check";
import { expect, test } from "vitest";
import { HISTORY_COLLECTIONS, Revisions } from "../../src/engine/revisions.ts";
import type { Program } from "../../src/program/program.ts";
import { MemoryStore } from "../../src/store/memory.ts";
import { Batch } from "../../src/store/store.ts";

class CountingStore extends MemoryStore {
  written = 0;
  full = false;

  override async commit(batch: Batch) {
    if (this.full) throw new Error("full");
    for (const documents of batch.documents.values())
      for (const text of documents.values()) this.written += text?.length ?? 0;
    return super.commit(batch);
  }

  async size() {
    const lists = await Promise.all(HISTORY_COLLECTIONS.map((name) => this.list(name)));
    return lists.flatMap((list) => [...list.values()]).join("").length;
  }
}

async function open() {
  const store = new CountingStore();
  const revisions = await Revisions.open(store);
  const set = (id: string, source: string, after?: string | null) =>
    revisions.commit(revisions.program.set(id, source, { after }), { type: "set", id, after });
  const remove = (id: string) => revisions.commit(revisions.program.remove(id), { type: "remove", id });
  const load = (text: string, split = false) =>
    revisions.commit(revisions.program.load(text, { split }), { type: "load" });
  return { store, revisions, set, remove, load };
}

test("every revision comes back with its text and keys, also after reopening", async () => {
  const id = fc.constantFrom("a", "b", "step_1", "step_2");
  const source = fc.constantFrom("", "x = 1", "y = `\n`", "// note", "z = 3\r\nw = 4\n\n");
  const after = fc.constantFrom(undefined, null, "a");
  const text = fc.constantFrom("q = 1", "\uFEFF// %% a\r\nx = 1\r\n//%%\r\ny = 2", "// top\n// %%\n1\n\n// %% b\n2\n");
  const action = fc.record({
    kind: fc.constantFrom("set", "set", "set", "remove", "prose", "load", "split"),
    id,
    source,
    after,
    text,
  });
  const property = fc.asyncProperty(fc.array(action, { maxLength: 25, size: "max" }), async (actions) => {
    const { store, revisions, set, remove, load } = await open();
    const seen = new Map<number, Program>();
    for (const { kind, id, source, after, text } of actions) {
      const has = (step: string) => revisions.program.indexOf(step) >= 0;
      const place = after && !has(after) ? undefined : after;
      if (kind === "load" || kind === "split") await load(text, kind === "split");
      else if (revisions.program.split) continue;
      else if (kind === "set") await set(id, source, place);
      else if (kind === "prose") {
        await revisions.commit(revisions.program.addMarkdown(source, { after: place }), {
          type: "markdown",
          prose: source,
          after: place,
        });
      } else if (has(id)) await remove(id);
      seen.set(revisions.current, revisions.program);
    }
    const reopened = await Revisions.open(store);
    expect(reopened.current).toBe(revisions.current);
    expect(reopened.program.toJSON()).toEqual(revisions.program.toJSON());
    for (const [revision, program] of seen)
      expect((await reopened.at(revision)).program.toJSON()).toEqual(program.toJSON());
  });
  await fc.assert(property, { seed: 6, numRuns: 200 });
});

test("an unchanged program makes no revision, but its batch is committed", async () => {
  const { store, revisions, set, load } = await open();
  await load("// %% a\n1\n// %% b\n2\n");
  await set("b", "2", "a");
  await revisions.commit(revisions.program, { type: "load" }, new Batch().put("other", "k", "v"));
  expect(await revisions.list()).toEqual([{ revision: 1, time: expect.any(Number), summary: "added a, b" }]);
  expect(await store.list("other")).toEqual(new Map([["k", "v"]]));
});

test("a failed commit changes nothing", async () => {
  const { store, revisions, set } = await open();
  await set("a", "1");
  store.full = true;
  await expect(set("b", "2")).rejects.toThrow("full");
  store.full = false;
  await set("c", "3");
  expect((await Revisions.open(store)).program.steps.map(({ id }) => id)).toEqual(["a", "c"]);
  expect(revisions.current).toBe(2);
});

test("appending a step costs the same however long the program is", async () => {
  const { store, revisions, set } = await open();
  for (let i = 0; i < 3_000; i++) await set(`s${i}`, `const v${i} = ${i}`);
  expect(store.written / 3_000).toBeLessThan(1_500);
  expect((await Revisions.open(store)).program.toJSON()).toEqual(revisions.program.toJSON());
});

test("steps that come and go leave a bounded history", async () => {
  const { store, revisions, set, remove } = await open();
  const sizes = [];
  for (let i = 1; i <= 4_000; i++) {
    await set(`s${i}`, `${i}`);
    await remove(`s${i}`);
    if (i % 2_000 === 0) sizes.push(await store.size());
  }
  expect(sizes[1]).toBeLessThan(sizes[0] * 1.2);
  expect((await revisions.list()).length).toBeGreaterThanOrEqual(1_000);
  await expect(revisions.at(1)).rejects.toThrow(/Revision 1 is no longer kept/);
});

test("prune keeps the last hundred revisions, and the keys of their steps", async () => {
  const { store, revisions, set, remove } = await open();
  for (let i = 0; i < 400; i++) await set("a", `${i}`);
  await set("gone", "1");
  const { key } = revisions.program.step("gone");
  await remove("gone");
  const batch = new Batch();
  expect(await revisions.prune(batch)).toEqual(new Set([key, revisions.program.step("a").key]));
  await store.commit(batch);
  const { length } = await (await Revisions.open(store)).list();
  expect(length).toBeGreaterThanOrEqual(100);
  expect(length).toBeLessThan(200);
});
