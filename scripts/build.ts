/** Builds dist/. With --types it also writes the declarations, which only an installed package needs. */
import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { build } from "esbuild";
import { BUNDLED_MESSAGE } from "../src/platform/bundled.ts";
import { buildCli } from "./build-cli.ts";
import { buildLibrary, licencesOf } from "./build-library.ts";
import { buildSandbox } from "./build-sandbox.ts";
import { fingerprintOf } from "./fingerprint.ts";
import { inspectPort } from "./inspect-port.ts";

const root = join(import.meta.dirname, "..");
const dist = join(root, "dist");

rmSync(dist, { recursive: true, force: true });
mkdirSync(dist);

// Bundled because start-up time grows with the number of files that Node must load.
await build({
  absWorkingDir: root,
  entryPoints: {
    index: "src/index.ts",
    agent: "src/agent/index.ts",
    cluster: "src/cluster/index.ts",
    tools: "src/tools/index.ts",
    "esg-stdio": "src/frontends/stdio/main.ts",
  },
  outdir: dist,
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  packages: "external",
  platform: "node",
  format: "esm",
  target: "node24",
  // In an app's CommonJS bundle `import.meta` is empty, and whichever chunk comes first would fail on that as it loads.
  banner: { js: `if (!import.meta.url) throw new Error(${JSON.stringify(BUNDLED_MESSAGE)});` },
});

const [cli, sandbox] = await Promise.all([buildCli(root, dist), buildSandbox(root, dist)]);
writeFileSync(join(dist, "LICENSES.txt"), licencesOf(root, { inputs: { ...cli.inputs, ...sandbox.inputs } }));

// A script for the isolate, which defines `esgConsole`. It is apart so that it runs only when something is printed.
await build({
  absWorkingDir: root,
  entryPoints: { "guest-console": "src/executor/guest/console/index.ts" },
  outdir: dist,
  bundle: true,
  format: "iife",
  globalName: "esgConsole",
  plugins: [inspectPort],
});

// The two scripts that start an isolate. Compiled code finds `$esg` as a lexical name, which no step can delete.
// A literal with a null prototype would be a dictionary, whose members V8 does not inline.
for (const [name, banner] of [
  ["realm", "let $esg_keyed = 0; const $esg = Object.setPrototypeOf({}, null);"],
  ["kernel", ""],
] as const) {
  const { outputFiles } = await build({
    absWorkingDir: root,
    entryPoints: [`src/executor/guest/${name}/main.ts`],
    bundle: true,
    format: "iife",
    globalName: "entry",
    write: false,
  });
  writeFileSync(
    join(dist, `guest-${name}.js`),
    `"use strict";${banner}(() => {\n${outputFiles[0]?.text}return entry;\n})()`,
  );
}

// These go inside each report.
await build({
  absWorkingDir: root,
  entryPoints: ["src/render/report/browser/page.js", "src/render/report/browser/style.css"],
  outdir: join(dist, "report"),
  bundle: true,
  minify: true,
});

await buildLibrary(root, join(dist, "library"));
writeFileSync(join(dist, "fingerprint"), fingerprintOf(root));

if (process.argv.includes("--types")) {
  const tsc = join(dirname(createRequire(import.meta.url).resolve("typescript/package.json")), "bin/tsc");
  execFileSync(process.execPath, [tsc, "--noEmit", "false", "--emitDeclarationOnly"], { cwd: root, stdio: "inherit" });
}
writeFileSync(join(dist, ".built"), "");
