import { readdirSync, readFileSync, readlinkSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { sealed } from "../../src/executor/host/node-snapshot.ts";
import { eventually, makeFolder } from "../support/cli.ts";
import { descendantsOf } from "../support/workspace.ts";

/** It stays until it is killed, so that its sandbox can be looked at. */
const HOST = `import { Workspace } from ${JSON.stringify(new URL("../../dist/index.js", import.meta.url))};
const workspace = await Workspace.open();
const { value } = await workspace.exec("String([Reflect.ownKeys(globalThis).length, new Date(0), 1234.5.toLocaleString()])");
console.log(JSON.stringify({ value, level: (await workspace.status()).confinement.level }));
setInterval(() => {}, 1000);`;

function makeHosts() {
  const { root, start } = makeFolder({ "host.mjs": HOST });
  const cache = join(root, "cache");
  return {
    cache,
    snapshot: () => join(cache, "esg/node", ...readdirSync(join(cache, "esg/node"))),
    async run() {
      const env = { XDG_CACHE_HOME: cache, TZ: "Asia/Kolkata", LC_ALL: "de_DE.UTF-8" };
      const { child, seen } = start([], { script: "host.mjs", env });
      await eventually(() => expect(seen.stdout, seen.stderr).toContain("\n"));
      const family = descendantsOf(child.pid);
      const isFromSnapshot = readFileSync(`/proc/${family.at(-1)}/cmdline`, "utf8").includes("--snapshot-blob");
      const open = readdirSync(`/proc/${family.at(-1)}/fd`).map((fd) =>
        readlinkSync(`/proc/${family.at(-1)}/fd/${fd}`),
      );
      child.kill("SIGKILL");
      return { ...JSON.parse(seen.stdout), isFromSnapshot, openInCache: open.filter((path) => path.startsWith(cache)) };
    },
  };
}

describe.runIf(process.platform === "linux" && process.arch === "x64")("on Linux x64", () => {
  test("the second host makes a snapshot, later ones use it, a damaged one is made again, and results are the same", async () => {
    const { run, snapshot } = makeHosts();
    const first = await run();
    expect(first).toMatchObject({ value: expect.stringMatching(/05:30:00.*1\.234,5/), isFromSnapshot: false });
    const same = { ...first, isFromSnapshot: true, openInCache: [] };

    expect(await run()).toEqual(same);
    const { ino } = statSync(snapshot());
    expect([await run(), statSync(snapshot()).ino]).toEqual([same, ino]);

    writeFileSync(snapshot(), readFileSync(snapshot()).fill(1, 2_000_000, 2_000_100));
    expect(await run()).toEqual(same);
    expect(statSync(snapshot()).ino).not.toBe(ino);
  });

  test.each([
    ["that Node refuses", Buffer.from("no snapshot")],
    ["that could not be made", Buffer.alloc(0)],
  ])("with a snapshot %s, the sandbox starts without, behind the same walls", async (_name, content) => {
    const { run, snapshot } = makeHosts();
    const first = await run();
    writeFileSync(snapshot(), sealed(content));
    expect(await run()).toEqual(first);
  });
});
