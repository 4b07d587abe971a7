/** Builds the sandbox process as one CommonJS file. Loading it as ES modules would add a quarter to its start. */
import { join } from "node:path";
import { build, type Metafile } from "esbuild";

export async function buildSandbox(root: string, dist: string): Promise<Metafile> {
  const meta = `{ url: __filename, resolve: (name) => require("node:url").pathToFileURL(require.resolve(name)) }`;
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: ["src/executor/process/main.ts"],
    outfile: join(dist, "sandbox.cjs"),
    bundle: true,
    platform: "node",
    target: "node24",
    format: "cjs",
    external: ["isolated-vm"],
    banner: { js: `"use strict";\nconst importMeta = ${meta};` },
    define: { "import.meta": "importMeta" },
    metafile: true,
  });
  return metafile;
}
