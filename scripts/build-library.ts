/** Builds the sandbox's standard library into one CommonJS body for each module. */
import { execFileSync } from "node:child_process";
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { type Identifier, type Literal, type ModuleDeclaration, parse, type Statement } from "acorn";
import { build, type Metafile, type Plugin } from "esbuild";
import { builtinIdOf, LIBRARY, libraryFileOf, PARTIAL } from "../src/modules/library.ts";
import type { NodeExports } from "./node-exports.ts";
import { streamPackages } from "./stream-packages.ts";

/**
 * devalue keeps the keys that it has quoted in a module-level map. In the sandbox that is state, so every tool call with
 * a new key would make the later steps that call tools stale. Guarded by test/effects/tools.test.ts.
 */
const withoutKeyCache: Plugin = {
  name: "without-key-cache",
  setup(hooks): void {
    hooks.onResolve({ filter: /^\.\/utils\.js$/, namespace: "file" }, ({ resolveDir }) =>
      /devalue.src$/.test(resolveDir) ? { path: "utils.js", namespace: "devalue", pluginData: resolveDir } : undefined,
    );
    hooks.onLoad({ filter: /./, namespace: "devalue" }, ({ pluginData }) => ({
      contents: 'export * from "./utils.js"; export { stringify_string as quote_key } from "./utils.js";',
      resolveDir: pluginData,
    }));
  },
};

export async function buildLibrary(root: string, outdir: string): Promise<void> {
  const sources = [...LIBRARY].map(([id, name]) => [join(root, `src/executor/stdlib/${name}.ts`), id] as const);
  const ids = new Map(sources.filter(([path]) => existsSync(path)));
  const { outputFiles, metafile } = await build({
    absWorkingDir: root,
    entryPoints: [...ids.keys()],
    outdir,
    write: false,
    metafile: true,
    bundle: true,
    format: "esm",
    platform: "browser",
    target: "node24",
    legalComments: "inline",
    plugins: [
      withoutKeyCache,
      streamPackages,
      {
        name: "one-instance",
        setup(hooks): void {
          hooks.onResolve({ filter: /.*/ }, ({ path, resolveDir, kind }) => {
            const id = kind === "entry-point" ? undefined : (builtinIdOf(path) ?? ids.get(resolve(resolveDir, path)));
            return id ? { path: id, external: true } : undefined;
          });
        },
      },
    ],
  });
  mkdirSync(outdir, { recursive: true });
  for (const { path, text } of outputFiles) writeFileSync(join(outdir, basename(path)), toBody(text));
  writeFileSync(join(outdir, "LICENSES.txt"), licencesOf(root, metafile));
  addUnavailable(root, outdir);
}

/** Whatever Node exports and the library lacks can be imported, and fails when it is used. */
function addUnavailable(root: string, outdir: string): void {
  const listed = execFileSync(process.execPath, ["--no-warnings", join(root, "scripts/node-exports.ts")]);
  for (const [name, { isCallable, shapes }] of Object.entries(JSON.parse(listed.toString()) as NodeExports)) {
    const id = `node:${name}`;
    const file = join(outdir, libraryFileOf(id));
    const completing = (exports: string): string =>
      `module.exports = require("esg:unavailable").complete(${exports}, "${name}", ${JSON.stringify(shapes)});\n`;
    if (PARTIAL.has(id)) appendFileSync(file, completing("module.exports"));
    else if (!LIBRARY.has(id)) writeFileSync(file, completing(isCallable ? "undefined" : "{}"));
  }
}

/**
 * esbuild's own CommonJS output has helpers, and two getters for each export, all of which the sandbox would capture.
 * Here exports are plain properties, and a default export is the module itself, as Node's built-ins are.
 */
function toBody(bundled: string): string {
  let code = bundled.replace(/\b__require\(/g, "require(");
  // esbuild names a class that mentions itself "_Name", which is how its instances would be printed.
  for (const [, name] of bundled.matchAll(/^var (\w+) = class _\1\b/gm)) {
    code = code.replace(new RegExp(`\\b_${name}\\b`, "g"), String(name));
  }
  const statements = parse(code, { ecmaVersion: "latest", sourceType: "module" }).body;
  let body = '"use strict";';
  let end = 0;
  for (const statement of statements) {
    body += code.slice(end, statement.start) + (rewrite(statement) ?? code.slice(statement.start, statement.end));
    end = statement.end;
  }
  return `${body}\n`;
}

function rewrite(statement: Statement | ModuleDeclaration): string | undefined {
  const nameOf = (node: Identifier | Literal): string => (node.type === "Identifier" ? node.name : String(node.raw));
  const declared = statement.type === "VariableDeclaration" ? statement.declarations[0]?.id : undefined;
  if (declared?.type === "Identifier" && declared.name === "__require") return "";
  if (statement.type === "ExportAllDeclaration") throw new Error("A library module must name each of its exports.");
  if (statement.type === "ImportDeclaration") {
    const loaded = `require(${statement.source.raw})`;
    const bindings = statement.specifiers.map((one) =>
      one.type === "ImportSpecifier" && nameOf(one.imported) !== "default"
        ? `${one.local.name} = ${loaded}.${nameOf(one.imported)}`
        : `${one.local.name} = ${loaded}`,
    );
    return bindings.length > 0 ? `var ${bindings.join(", ")};` : `${loaded};`;
  }
  if (statement.type !== "ExportNamedDeclaration") return undefined;
  const exported = new Map(statement.specifiers.map((one) => [nameOf(one.exported), nameOf(one.local)]));
  const whole = exported.get("default");
  exported.delete("default");
  const named = `{ ${[...exported].map(([name, local]) => `${name}: ${local}`).join(", ")} }`;
  return `module.exports = ${whole ? `Object.assign(${whole}, ${named})` : named};`;
}

export function licencesOf(root: string, { inputs }: Pick<Metafile, "inputs">): string {
  const folders = Object.keys(inputs).flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []);
  const notices = [...new Set(folders)].sort().map((folder) => {
    const file = readdirSync(join(root, folder)).find((name) => /^licen[cs]e/i.test(name));
    if (!file) throw new Error(`${folder} is bundled, but has no licence file.`);
    return `== ${folder.replace(/^.*node_modules\//, "")} ==\n\n${readFileSync(join(root, folder, file), "utf8")}`;
  });
  return ["This folder includes code from these packages.\n", ...notices].join("\n");
}
