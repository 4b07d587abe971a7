/**
 * Builds the executable: a launcher, and the whole command line as one CommonJS file that it runs.
 * Loading the same code as a tree of ES modules takes longer than all the work of a run with nothing to do.
 */
import { isBuiltin } from "node:module";
import { join } from "node:path";
import { type BuildOptions, build, type Metafile, type Plugin } from "esbuild";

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

export async function buildCli(root: string, dist: string): Promise<Metafile> {
  const common = { absWorkingDir: root, bundle: true, platform: "node", target: "node24" } satisfies BuildOptions;
  await build({
    ...common,
    entryPoints: ["src/frontends/cli/launcher.ts"],
    outfile: join(dist, "esg.js"),
    format: "esm",
  });
  const { metafile } = await build({
    ...common,
    entryPoints: ["src/frontends/cli/entry.ts"],
    outfile: join(dist, "cli.cjs"),
    format: "cjs",
    // The parentheses make V8 compile the function at once, and only what it has compiled is cached.
    banner: { js: '"use strict";\nmodule.exports = (function (launcher) {' },
    footer: { js: "});" },
    define: { "import.meta": "launcher.meta" },
    plugins: [packagesOnDemand],
    metafile: true,
  });
  return metafile;
}
