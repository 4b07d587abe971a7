/** Builds the sandbox process, and the thread that compiles modules for it. ES modules would add a quarter to each start. */
import { join } from "node:path";
import { type BuildOptions, build, type Metafile } from "esbuild";

/** The process may not read package.json, so "#dist/NAME" is resolved here. */
const META = `const importMeta = { url: __filename, resolve: (name) => require("node:url").pathToFileURL(__dirname + name.slice("#dist".length)) };`;

export async function buildSandbox(root: string, dist: string): Promise<Metafile> {
  const common = {
    absWorkingDir: root,
    bundle: true,
    platform: "node",
    target: "node24",
    format: "cjs",
    banner: { js: `"use strict";\n${META}` },
    define: { "import.meta": "importMeta" },
  } satisfies BuildOptions;
  await build({
    ...common,
    entryPoints: {
      "sandbox-start": "src/executor/process/start.ts",
      "compile-thread": "src/executor/host/compile-thread.ts",
    },
    outdir: dist,
    outExtension: { ".js": ".cjs" },
  });
  // One function, which process/start.ts compiles and calls. Such a script cannot use `import()`.
  const { metafile } = await build({
    ...common,
    entryPoints: ["src/executor/process/main.ts"],
    outfile: join(dist, "sandbox.cjs"),
    external: ["isolated-vm"],
    supported: { "dynamic-import": false },
    banner: { js: `(function (module, require, __filename, __dirname) {${common.banner.js}` },
    footer: { js: "})" },
    metafile: true,
  });
  return metafile;
}
