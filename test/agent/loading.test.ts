import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { makeFolder } from "../support/cli.ts";

const PACKAGES = /(?<=node_modules\/)(zod|openai|@anthropic-ai|@pydantic)(?=\/)/g;
const FOLDERS = /(?<=^(\/\/ )?)src\/(agent|workspace)(?=\/)/gm;

/** What a process evaluated, by V8's own account. */
async function findLoaded({ script = "", args = [] }) {
  const self = { link: join(import.meta.dirname, "../..") };
  const folder = makeFolder({ "steps.js": "1 + 1", "use.mjs": script, "node_modules/esg": self });
  const env = { NODE_V8_COVERAGE: join(folder.root, "coverage") };
  const { child, ended } = folder.start(args, { env, script: script ? "use.mjs" : undefined });
  const { code, stderr } = await ended;
  expect(code, stderr).toBe(0);
  const report = readdirSync(env.NODE_V8_COVERAGE).find((name) => name.includes(`-${child.pid}-`));
  const scripts = JSON.parse(folder.read(`coverage/${report}`)).result.filter(({ url }) => url.startsWith("file:"));
  const names = scripts.flatMap(({ url, functions }) => {
    if (url.includes("/node_modules/")) return url.match(PACKAGES) ?? [];
    // In the library's chunks, a comment with its path heads each source file.
    if (!url.endsWith("/cli.cjs")) return readFileSync(new URL(url), "utf8").match(FOLDERS) ?? [];
    // The executable is one file, in which each source file is a function named by its path.
    const called = functions.filter(({ ranges }) => ranges[0].count > 0).map(({ functionName }) => functionName);
    return [PACKAGES, FOLDERS].flatMap((pattern) => called.join("\n").match(pattern) ?? []);
  });
  return [...new Set(names)].sort();
}

test('import "esg" and esg run load nothing of the agent', async () => {
  const script = 'import { Workspace } from "esg"; await using w = await Workspace.open(); await w.exec("1");';
  expect(await findLoaded({ script })).toEqual(["src/workspace"]);
  expect(await findLoaded({ args: ["run", "steps.js"] })).toEqual(["src/workspace"]);
});

test("the agent loads no provider's client until it asks something", async () => {
  const expected = ["src/agent", "src/workspace", "zod"];
  expect(await findLoaded({ script: 'import "esg/agent"' })).toEqual(expected);
  expect(await findLoaded({ args: ["agent", "--list", "--file", "steps.js"] })).toEqual(expected);
});
