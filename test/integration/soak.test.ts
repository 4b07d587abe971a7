import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { pool } from "../../src/executor/host/pool.ts";
import { Workspace } from "../../src/index.ts";
import { childrenOf, descendantsOf, open } from "../support/workspace.ts";

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");

test("50 workspaces at once keep apart, and leave no process", { timeout: 600_000 }, async () => {
  const workspaces = await Promise.all(Array.from({ length: 50 }, () => Workspace.open()));
  await Promise.all(workspaces.map((workspace, at) => workspace.exec(`const own = [${at}]`)));
  const reports = await Promise.all(workspaces.map((workspace) => workspace.exec("own[0]")));
  expect(reports.map(({ value }) => Number(value))).toEqual(workspaces.map((_, at) => at));
  expect(pool.counts).toEqual({ busy: 0, idle: 8, waiting: 0 });
  await expect.poll(() => childrenOf().length - pool.spareCount, { timeout: 20_000 }).toBe(8);
  await Promise.all(workspaces.map((workspace) => workspace.close()));
  await pool.endSpares();
  expect(childrenOf()).toEqual([]);
});

test("10,000 exec and remove calls leave memory and the store steady", { timeout: 1_200_000 }, async () => {
  const { workspace, root } = await open();
  await workspace.exec("const log = []");
  const samples = [];
  for (let at = 1; at <= 10_000; at++) {
    const { id, value } = await workspace.exec(
      `const v${at} = Array.from({ length: 300 }, (_, i) => ({ i: i + ${at} })); log.push(v${at})`,
      { id: `s${at}` },
    );
    expect(value).toBe("1");
    await workspace.remove(id);
    if (at % 500 !== 0) continue;
    collectGarbage();
    expect(childrenOf()).toHaveLength(1);
    const sandbox = descendantsOf().at(-1);
    const resident = Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${sandbox}/status`, "utf8"))[1]) * 1024;
    samples.push({
      host: process.memoryUsage().heapUsed,
      sandbox: resident,
      store: statSync(join(root, ".esg/test.db")).size,
    });
  }
  for (const part of ["host", "sandbox", "store"]) {
    const [first, second] = [samples.slice(0, 10), samples.slice(10)].map((half) =>
      Math.max(...half.map((sample) => sample[part])),
    );
    if (process.env.ESG_DEBUG) console.log(part, first, second);
    expect(second / first, part).toBeLessThan(1.25);
  }
});
