import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { executable, makeFolder } from "../../support/cli.ts";

test("a run with nothing to do loads no package", async () => {
  const { esg, start } = makeFolder({
    "steps.js": "const n = 1",
    "spy.cjs": 'require("node:module").registerHooks({ load: (url, c, next) => (console.error(url), next(url, c)) })',
  });
  await esg("run", "steps.js");
  const { code, stderr } = await start(["run"], { env: { NODE_OPTIONS: "--require ./spy.cjs" } }).ended;
  expect(code).toBe(0);
  expect(stderr.match(/^file:.*/gm).map((url) => url.split("/").at(-1))).toEqual(["esg.js"]);
});

test("a command's compiled code is kept, left alone once it is complete, and made again if it is damaged", async () => {
  const { root, start } = makeFolder({});
  const folder = join(root, "cache/esg/commands");
  const files = (): string[] => readdirSync(folder).map((name) => join(folder, name));
  const help = async (): Promise<number[]> => {
    const { code, stdout } = await start(["help"], { env: { XDG_CACHE_HOME: join(root, "cache") } }).ended;
    expect([code, stdout]).toEqual([0, expect.stringContaining("esg run steps.js")]);
    return files().map((file) => statSync(file).ino);
  };
  let inodes: number[] = [];
  for (let run = 0; run < 6; run++) inodes = await help();
  expect(await help()).toEqual(inodes);
  for (const file of files()) writeFileSync(file, readFileSync(file).fill(0, 1000, 2000));
  expect((await help()).filter((inode, at) => inode === inodes[at])).toEqual([]);
});

// A package with top-level await would fail only when some command first needed it.
test("every package that the executable loads on demand can be loaded without waiting", async () => {
  const bundle = readFileSync(join(dirname(executable), "cli.cjs"), "utf8");
  const packages = [...bundle.matchAll(/importNow\("(.+?)"\)/g)].map(([, name]) => name);
  expect(packages).toContain("openai");
  const probe = `import { createRequire } from "node:module"; import { fileURLToPath } from "node:url";
    for (const name of ${JSON.stringify(packages)}) createRequire(import.meta.url)(fileURLToPath(import.meta.resolve(name)))`;
  const { status, stderr } = spawnSync(process.execPath, ["--input-type=module", "-e", probe], {
    cwd: dirname(executable),
    encoding: "utf8",
  });
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
});
