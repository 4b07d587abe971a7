import { describe, expect, test } from "vitest";
import { MemoryStore } from "../../src/store/memory.ts";
import { copyWorkspace } from "../../src/store/open.ts";
import { OverlayStore } from "../../src/store/overlay.ts";
import { Batch } from "../../src/store/store.ts";
import { contents, open } from "../support/store.ts";
import { storeSuite } from "../support/store-suite.ts";

describe("memory", () => storeSuite(() => open(":memory:")));

describe("overlay", () => {
  storeSuite(() => new OverlayStore(new MemoryStore()));

  test("shows its changes over the base, which stays as it was until they are committed to it", async () => {
    const [base, expected] = [new MemoryStore(), new MemoryStore()];
    const first = new Batch().put("a", "kept", "1").put("a", "old", "1").put("a", "gone", "1").put("emptied", "k", "1");
    const [, dropped] = [first.addBlob("kept"), first.addBlob("dropped")];
    const second = new Batch().put("a", "old", "2").put("a", "added", "2").delete("a", "gone").delete("emptied", "k");
    second.deleteBlob(dropped).addBlob("new");
    await base.commit(first);
    await expected.commit(first);
    await expected.commit(second);
    const before = await contents(base);

    const fork = new OverlayStore(base);
    await fork.commit(second);
    expect(await contents(fork)).toEqual(await contents(expected));
    expect(Object.fromEntries(await fork.read("a", ["kept", "old", "gone"]))).toEqual({ kept: "1", old: "2" });
    expect((await fork.readBlobs([dropped])).size).toBe(0);
    expect(await contents(base)).toEqual(before);
    await base.commit(fork.changes);
    expect(await contents(base)).toEqual(await contents(expected));
  });
});

test("a copy that is cut short leaves no document, and can be tried again", async () => {
  const [source, target] = [new MemoryStore(), new MemoryStore()];
  const batch = new Batch().put("c", "k", "v");
  for (const fill of [1, 2]) batch.addBlob(Buffer.alloc(20e6, fill));
  await source.commit(batch);
  let commits = 0;
  const failing = Object.assign(new OverlayStore(target), {
    commit: (next) => (++commits === 2 ? Promise.reject(new Error("cut")) : target.commit(next)),
  });
  await expect(copyWorkspace(source, failing)).rejects.toThrow("cut");
  expect([await target.collections(), (await target.listBlobs()).size]).toEqual([[], 1]);
  expect(await copyWorkspace(source, target)).toEqual({ documents: 1, blobs: 2 });
});
