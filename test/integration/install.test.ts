/** Installs esg as a user would. It needs git and a package registry. */
import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { writeTree } from "../support/project.ts";

const TIMEOUT_MS = 900_000;
const repository = join(import.meta.dirname, "../..");
const scratch = mkdtempSync(join(tmpdir(), "esg-install-"));
const copy = join(scratch, "esg");

// Under `npm run`, these would point a nested npm back at this repository.
const inherited = Object.entries(process.env).filter(
  ([name]) =>
    !/^(npm_config_local_prefix|npm_package_|GIT_(DIR|WORK_TREE|INDEX_FILE)|ESG_|NODE_(OPTIONS|PATH))/.test(name),
);
const env = { ...Object.fromEntries(inherited), XDG_STATE_HOME: join(scratch, "state") };

const run = (cwd: string, command: string, ...args: string[]) =>
  promisify(execFile)(command, args, { cwd, env, maxBuffer: 2 ** 26 }).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
const npm = (cwd: string, ...args: string[]) => run(cwd, "npm", ...args, "--no-audit", "--no-fund", "--prefer-offline");

// A copy, because packing rebuilds dist/.
beforeAll(async () => {
  const { stdout } = await run(repository, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard");
  for (const path of stdout.split("\0").filter((each) => each && existsSync(join(repository, each)))) {
    cpSync(join(repository, path), join(copy, path));
  }
  await run(copy, "git", "init", "--quiet");
  await run(copy, "git", "add", ".");
  const settings = ["user.name=test", "user.email=test@example.com", "commit.gpgsign=false"];
  await run(copy, "git", ...settings.flatMap((setting) => ["-c", setting]), "commit", "--quiet", "--message", "Copy");
});

afterAll(() => rmSync(scratch, { recursive: true, force: true }), TIMEOUT_MS);

async function pack() {
  // Installing from git builds with dependencies of its own, so this build can borrow the repository's.
  symlinkSync(join(repository, "node_modules"), join(copy, "node_modules"));
  const { stdout } = await npm(copy, "pack", "--pack-destination", scratch);
  return join(scratch, stdout.trim().split("\n").at(-1));
}

test.each([
  { from: "tarball", source: pack },
  { from: "git", source: async () => `git+${pathToFileURL(copy)}` },
])(
  "installed from $from, the command, the library and the types work",
  { timeout: TIMEOUT_MS },
  async ({ from, source }) => {
    const project = join(scratch, from);
    mkdirSync(project);
    writeTree(project, {
      "package.json": { name: "user", private: true, type: "module" },
      "steps.ts":
        '// %% a\nconst url: URL = new URL("https://example.com/x")\n// %% b\nconsole.log({ path: url.pathname })\n',
      "use.ts": `import { getWrites, type RunReport, Workspace } from "esg";
      await using workspace = await Workspace.open({ store: "results.db" });
      await workspace.load("const n = 6 * 7");
      const report: RunReport = await workspace.run();
      // @ts-expect-error Types that had fallen back to any would accept this.
      const wrong: number = report.ok;
      console.log(wrong, await workspace.get("n"), [...getWrites("x = 1")]);`,
      "tsconfig.json": {
        compilerOptions: { module: "nodenext", target: "esnext", strict: true, noEmit: true, types: ["node"] },
        files: ["use.ts"],
      },
    });
    await npm(project, "install", await source(), "@types/node@24");

    const esg = await run(project, join(project, "node_modules/.bin/esg"), "run", "steps.ts");
    expect(esg.stdout).toContain("{ path: '/x' }");
    expect(esg.stderr).not.toMatch(/warning/i);
    expect(await run(project, process.execPath, "use.ts")).toEqual({ stdout: "true 42 [ 'x' ]\n", stderr: "" });
    expect((await run(project, join(repository, "node_modules/.bin/tsc"), "--project", ".")).stdout).toBe("");
  },
);
