/**
 * Builds the executable: a launcher, and the whole command line as one CommonJS file that it runs.
 * Loading the same code as a tree of ES modules takes longer than all the work of a run with nothing to do.
 */
import { writeFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { join } from "node:path";
import { type BuildOptions, build, type Metafile, type Plugin } from "esbuild";
import { hashOf } from "../src/core/hash.ts";

/** The small packages that every run needs. */
const BUNDLED = ["commander", "devalue", "fastest-levenshtein", "js-tokens", "resolve.exports"];

/**
 * Any other package is loaded when the code that imports it first runs, and is the one that `import` would give.
 * A plain `require` would pick a package's CommonJS build, and take an ES module's namespace for its default export.
 */
const packagesOnDemand: Plugin = {
  name: "packages-on-demand",
  setup(bundler) {
    bundler.onResolve({ filter: /^[^./]/ }, ({ path, namespace }) => {
      if (isBuiltin(path) || BUNDLED.includes(path)) return undefined;
      return { path, namespace: namespace === "package" ? "loaded" : "package" };
    });
    bundler.onLoad({ filter: /./, namespace: "package" }, ({ path }) => ({
      contents: `export * from "${path}"; export { default } from "${path}";`,
    }));
    bundler.onLoad({ filter: /./, namespace: "loaded" }, ({ path }) => ({
      contents: `module.exports = launcher.importNow("${path}");`,
    }));
  },
};

/** A script that is run from V8's cache has no `import()`, so the launcher lends its own. */
const importByLauncher: Plugin = {
  name: "import-by-launcher",
  setup(bundler) {
    bundler.onLoad({ filter: /platform.import-url\.ts$/ }, () => ({
      contents: "export const importUrl = launcher.importUrl;",
    }));
  },
};

/** esbuild leaves other characters in comments, regular expressions and tagged templates. */
function toAscii(code: string): string {
  return code.replace(/^.*[\x80-\uffff].*$/gm, (line) => {
    if (line.includes("String.raw")) throw new Error(`A raw string of the command line must be ASCII: ${line}`);
    return line.replace(/[\x80-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
  });
}

export async function buildCli(root: string, dist: string): Promise<Metafile> {
  const common = { absWorkingDir: root, bundle: true, platform: "node", target: "node24" } satisfies BuildOptions;
  const { metafile, outputFiles } = await build({
    ...common,
    entryPoints: ["src/frontends/cli/entry.ts"],
    format: "cjs",
    // One function, which frontends/cli/code-cache.ts compiles and the launcher calls.
    banner: { js: '"use strict";\n(function (launcher, require) {' },
    footer: { js: "});" },
    define: { "import.meta": "launcher.meta" },
    supported: { "dynamic-import": false },
    plugins: [packagesOnDemand, importByLauncher],
    metafile: true,
    write: false,
  });
  const bundle = toAscii(outputFiles[0]?.text as string);
  writeFileSync(join(dist, "cli.cjs"), bundle);
  await build({
    ...common,
    entryPoints: ["src/frontends/cli/launcher.ts"],
    outfile: join(dist, "esg.js"),
    format: "esm",
    define: { BUNDLE_HASH: JSON.stringify(hashOf(bundle)) },
  });
  return metafile;
}
