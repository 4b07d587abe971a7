import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { makeFolder } from "../cli/support.ts";

const HOOK = `import { registerHooks } from "node:module";
import { appendFileSync } from "node:fs";
registerHooks({ load(url, context, next) { appendFileSync("loaded", url + "\\n"); return next(url, context); } });`;

/** The bundler heads each source file's code with its path. */
async function findLoaded(use: { script: string } | { args: string[] }) {
  const self = { link: join(import.meta.dirname, "../..") };
  const folder = makeFolder({
    "hook.mjs": HOOK,
    "steps.js": "1 + 1",
    "use.mjs": use.script ?? "",
    "node_modules/esg": self,
  });
  const env = { NODE_OPTIONS: `--import ${pathToFileURL(join(folder.root, "hook.mjs"))}` };
  const { code, stderr } = await folder.start(use.args ?? [], { env, script: use.script && "use.mjs" }).ended;
  expect(code, stderr).toBe(0);
  const urls = folder
    .read("loaded")
    .split("\n")
    .filter((url) => url.startsWith("file:"));
  const names = urls.flatMap(
    (url) =>
      url.match(/(?<=node_modules\/)(zod|openai|@anthropic-ai|@pydantic)(?=\/)/) ??
      readFileSync(new URL(url), "utf8").match(/(?<=^\/\/ )src\/(agent|workspace)(?=\/)/gm) ??
      [],
  );
  return [...new Set(names)].sort();
}

test('import "esg" and esg run load nothing of the agent', async () => {
  const script = 'import { Workspace } from "esg"; await using w = await Workspace.open(); await w.exec("1");';
  expect(await findLoaded({ script })).toEqual(["src/workspace"]);
  expect(await findLoaded({ args: ["run", "steps.js"] })).toEqual(["src/workspace"]);
});

test("esg/agent loads no provider's client until it is asked something", async () => {
  expect(await findLoaded({ script: 'import "esg/agent"' })).toEqual(["src/agent", "src/workspace", "zod"]);
});
