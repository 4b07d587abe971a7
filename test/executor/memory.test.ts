import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { Workspace } from "../../src/index.ts";
import { descendantsOf } from "../support/workspace.ts";

const limits = { memoryMb: 128, timeoutMs: 50_000 };

/** The most that any sandbox process has held, in MB. */
function peakMb() {
  const peaks = descendantsOf().map((pid) => {
    try {
      return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;
    } catch {
      return 0;
    }
  });
  return Math.max(0, ...peaks);
}

test("a loop that fills the heap with arrays is stopped within twice the limit", async () => {
  await using workspace = await Workspace.open({ limits });
  await workspace.exec("0");
  const before = peakMb();
  let peak = before;
  const timer = setInterval(() => {
    peak = Math.max(peak, peakMb());
  }, 5);
  const { error } = await workspace.exec("const a = []; while (true) a.push({ x: new Array(1000).fill(1) })");
  clearInterval(timer);
  expect(error.code).toBe("memory");
  expect(peak - before).toBeLessThan(2 * limits.memoryMb);
});

test("a step that holds most of the limit, and makes many times as much garbage, is not stopped", async () => {
  await using workspace = await Workspace.open({ limits });
  const { value, error } = await workspace.exec(`{
    const held = [];
    for (let i = 0; i < 60_000; i++) held[i % 12_000] = new Array(1000).fill(i);
    globalThis.count = held.length;
  } count`);
  expect(error ?? value).toBe("12000");
});

test("the copies that Node's library makes for a step do not count as its heap", async () => {
  await using workspace = await Workspace.open({ limits: { memoryMb: 32 } });
  const { value, error } = await workspace.exec(`
    const zlib = require("node:zlib"), packed = zlib.gzipSync(Buffer.alloc(1e6, "ab"));
    let size = 0;
    for (let i = 0; i < 100; i++) size += zlib.gunzipSync(packed).length;
    size`);
  expect(error ?? value).toBe("100000000");
});
