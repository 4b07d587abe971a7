/** What holds with or without bubblewrap. test/integration/confinement.test.ts has the rest. */
import { chmodSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { pool } from "../../src/executor/host/pool.ts";
import { Workspace } from "../../src/index.ts";
import { makeFolder } from "../support/cli.ts";
import { probe, runLinkedInstall } from "../support/confinement.ts";
import { makeProject } from "../support/project.ts";

afterEach(() => vi.unstubAllEnvs());

test("the sandbox process itself can read no file of the user's, write none, and start no program", async () => {
  const denied = "ERR_ACCESS_DENIED";
  for (const isBare of [true, false])
    expect(await probe({ isBare })).toMatchObject({ read: denied, write: denied, writeOwn: denied, spawn: denied });
});

test("an installation behind links, with spaces and commas in its path, works", async () => {
  expect(await runLinkedInstall({ PATH: "" })).toEqual(["1", "Unexpected token"]);
});

test("without bubblewrap, status says so, and a run or worker that requires it is refused", async () => {
  const { start } = makeFolder({ "steps.js": "console.log('it ran')" });
  const esg = (...args) => start(args, { env: { PATH: "" } }).ended;
  const advice = /Install the package "bubblewrap"|Only Linux/;
  const status = await esg("status", "--file", "steps.js");
  expect(status.stdout).toContain("Confinement: permissions");
  expect(status.stdout).toMatch(advice);
  // The worker is refused before it connects.
  for (const command of [
    ["run", "steps.js"],
    ["worker", "--store", "postgres:///esg?host=/nonexistent"],
  ]) {
    const refused = await esg(...command, "--require-confinement", "namespaces");
    expect(refused).toMatchObject({ code: 2, stdout: "", stderr: expect.stringMatching(advice) });
  }
});

test.runIf(process.platform === "linux")(
  "where bubblewrap is refused, it is tried once, and steps still run",
  async () => {
    const { root, start, read } = makeFolder({
      "bin/bwrap":
        '#!/bin/sh\necho tried >> "$0.log"\necho "bwrap: No permissions to create new namespace" >&2\nexit 1\n',
      "use.mjs": `import { Workspace } from ${JSON.stringify(new URL("../../dist/index.js", import.meta.url))};
      const seen = [];
      for (const source of ["1 + 1", "2 + 2"]) {
        await using workspace = await Workspace.open();
        seen.push((await workspace.exec(source)).value, (await workspace.status()).confinement.level);
      }
      await Workspace.open({ requireConfinement: "namespaces" }).catch((error) => seen.push(error.code, error.message));
      console.log(JSON.stringify(seen));`,
    });
    chmodSync(join(root, "bin/bwrap"), 0o755);
    const { stdout } = await start([], { script: "use.mjs", env: { PATH: join(root, "bin") } }).ended;
    expect(JSON.parse(stdout)).toEqual([
      ...["2", "permissions", "4", "permissions", "weak-confinement"],
      expect.stringMatching(/No permissions to create new namespace.*Allow user namespaces/),
    ]);
    expect(read("bin/bwrap.log")).toBe("tried\n");
  },
);

test("an unknown level of confinement is refused", async () => {
  await expect(Workspace.open({ requireConfinement: "strong" })).rejects.toThrow('"permissions" or "namespaces"');
});

test("the host keeps compiled code, uses it again, and does without it when it is damaged or cannot be kept", async () => {
  const cache = makeProject();
  const root = makeProject({ "twice.cjs": "module.exports = (n) => n * 2" });
  const run = async (folder) => {
    await pool.endSpares();
    vi.stubEnv("XDG_CACHE_HOME", folder);
    await using workspace = await Workspace.open({ root, allow: { read: ["."] } });
    expect((await workspace.exec('require("./twice.cjs")(21)')).value).toBe("42");
  };
  const filesIn = (name) => readdirSync(join(cache, "esg", name)).map((file) => join(cache, "esg", name, file));

  await run(cache);
  const files = [filesIn("sandbox")[0], filesIn("units")[0]];
  const inodes = () => files.map((file) => statSync(file).ino);
  const first = inodes();
  await run(cache);
  expect(inodes()).toEqual(first);

  for (const file of files) writeFileSync(file, readFileSync(file).fill(0, 100, 200));
  await run(cache);
  expect(inodes().filter((inode, at) => inode === first[at])).toEqual([]);
  await run(files[0]);
});
