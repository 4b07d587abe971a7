/**
 * Builds the executable: a launcher, and the command line as two CommonJS files that it runs.
 * Loading the same code as a tree of ES modules takes longer than all the work of a run with nothing to do.
 */
import { readFileSync, writeFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { join } from "node:path";
import { type BuildOptions, build, type Metafile, type Plugin } from "esbuild";
import { hashOf } from "../src/core/hash.ts";

/** It has a small bundle of its own, so that the sandbox starts while the large one is still being loaded. */
const EARLY_START = "src/frontends/cli/early-start.ts";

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

/** The files that the early bundle holds are taken from there, so that each has one instance. */
const sharedWithEarly = (root: string, files: string[]): Plugin => ({
  name: "shared-with-early",
  async setup(bundler) {
    const apart = { absWorkingDir: root, entryPoints: files, outdir: "none", format: "esm" } satisfies BuildOptions;
    const { metafile } = await build({ ...apart, metafile: true, write: false });
    const stubs = new Map<string, string>();
    for (const { entryPoint = "", exports } of Object.values(metafile.outputs)) {
      const path = join(root, entryPoint);
      if (/^export (?:let|\*)/m.test(readFileSync(path, "utf8")))
        throw new Error(`${entryPoint} is shared by two bundles, so it can export only constants, each by name.`);
      stubs.set(path, `export const { ${exports} } = launcher.early[${JSON.stringify(entryPoint)}]();`);
    }
    bundler.onLoad({ filter: /./, namespace: "file" }, ({ path }) =>
      stubs.has(path) ? { contents: stubs.get(path) } : undefined,
    );
  },
});

export async function buildCli(root: string, dist: string): Promise<Metafile> {
  const common = { absWorkingDir: root, bundle: true, platform: "node", target: "node24" } satisfies BuildOptions;
  const bundle = async (options: BuildOptions): Promise<{ text: string; metafile: Metafile }> => {
    const { metafile, outputFiles } = await build({
      ...common,
      ...options,
      format: "cjs",
      // One function, which frontends/cli/code-cache.ts compiles and the launcher calls.
      banner: { js: '"use strict";\n(function (launcher, require) {' },
      footer: { js: "});" },
      define: { "import.meta": "launcher.meta" },
      supported: { "dynamic-import": false },
      plugins: [...(options.plugins ?? []), packagesOnDemand, importByLauncher],
      metafile: true,
      write: false,
    });
    return { text: toAscii(outputFiles[0]?.text as string), metafile };
  };

  const { inputs } = (await bundle({ entryPoints: [EARLY_START] })).metafile;
  const shared = Object.keys(inputs).filter((file) => !/^(?:package|loaded):/.test(file));
  const loaders = shared.map((file) => `${JSON.stringify(file)}: () => require("./${file}")`);
  const contents = `launcher.early = { ${loaders} }; launcher.startEarly = require("./${EARLY_START}").startSandboxEarly;`;
  const early = await bundle({ stdin: { contents, resolveDir: root } });
  const main = await bundle({ entryPoints: ["src/frontends/cli/main.ts"], plugins: [sharedWithEarly(root, shared)] });
  writeFileSync(join(dist, "cli-early.cjs"), early.text);
  writeFileSync(join(dist, "cli.cjs"), main.text);
  await build({
    ...common,
    entryPoints: ["src/frontends/cli/launcher.ts"],
    outfile: join(dist, "esg.js"),
    format: "esm",
    define: { BUNDLE_HASH: JSON.stringify(hashOf(early.text + main.text)) },
  });
  return { ...main.metafile, inputs: { ...inputs, ...main.metafile.inputs } };
}
