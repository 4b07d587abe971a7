/** How a step waits for the sandbox process and for the host. */
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { deserialize } from "node:v8";
import { expect, test } from "vitest";
import { FrameReader, frameOf } from "../../src/executor/frames.ts";
import { pool } from "../../src/executor/host/pool.ts";
import { Workspace } from "../../src/index.ts";
import { descendantsOf, isAlive } from "../support/workspace.ts";

test("nothing calls applySyncPromise, which can hang the process", () => {
  const files = globSync(join(import.meta.dirname, "../../src/**/*.ts"));
  expect(files.length).toBeGreaterThan(100);
  expect(files.filter((file) => readFileSync(file, "utf8").includes(".applySyncPromise"))).toEqual([]);
});

test.each([1, 3, 7, 1000, Infinity])("frames are read whole from pieces of %d bytes", (size) => {
  const messages = [undefined, "x".repeat(3000), { bytes: new Uint8Array([1, 2]) }, 0];
  const bytes = Buffer.concat(messages.map(frameOf));
  const reader = new FrameReader();
  const read = [];
  for (let at = 0; at < bytes.length; at += size) read.push(...reader.add(bytes.subarray(at, at + size)));
  expect(read.map((content) => deserialize(content))).toEqual(messages);
});

test("answers that come at once, late and from the host keep their order, even after a stack overflow", async () => {
  await using workspace = await Workspace.open();
  const { value, error } = await workspace.exec(`
    const { hkdfSync } = require("node:crypto");
    const late = (i) => Buffer.from(hkdfSync("sha256", "k" + i, "", "", 8)).toString("hex");
    const expected = [0, 1, 2].map(late);
    let tries = 0;
    (function dive() { try { dive() } catch (error) { if (tries++ < 300) { late(9); throw error } } })();
    let right = 0;
    for (let i = 0; i < 600; i++) right += late(i % 3) === expected[i % 3] && atob(btoa("" + i)) === "" + i && !globalThis["name" + i];
    right`);
  expect(error ?? value).toBe("600");
});

test.runIf(process.platform === "linux")("a sandbox that does not answer its deadline is killed", async () => {
  await pool.endSpares();
  let stopped = [];
  const freeze = () => {
    stopped = descendantsOf();
    for (const pid of stopped) process.kill(pid, "SIGSTOP");
  };
  const tools = { freeze: { effect: "pure", run: freeze } };
  await using workspace = await Workspace.open({ tools, limits: { timeoutMs: 1000 } });
  expect((await workspace.exec("await tools.freeze()")).error.code).toBe("timeout");
  expect(stopped).not.toEqual([]);
  await expect.poll(() => stopped.filter(isAlive), { timeout: 10_000 }).toEqual([]);
  expect((await workspace.exec("1 + 1")).value).toBe("2");
});
