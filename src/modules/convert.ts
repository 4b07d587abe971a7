/** Turns one file into the body of a function of `module`, `exports` and `require`. */
import { extname } from "node:path";
import type { BuildFailure, BuildOptions, Loader, Metafile } from "esbuild";
import { ES_MODULE } from "../core/calls.ts";
import { EsgError } from "../core/errors.ts";
import { cached } from "./cache.ts";
import { hideAwaits, showAwaits } from "./top-level-await.ts";

export const SHARED_OPTIONS = {
  write: false,
  metafile: true,
  logLevel: "silent",
  platform: "neutral",
  // Stops esbuild from reading a tsconfig.json, and whatever that extends.
  tsconfigRaw: {},
  legalComments: "none",
  charset: "utf8",
} satisfies BuildOptions;

/** An ES module has no `__dirname` in Node, but would otherwise see the step's. */
const META = { "import.meta": "__esgMeta", __dirname: "__esgMeta.dirname", __filename: "__esgMeta.filename" };
const NEEDS_META = /\bimport\s*\.\s*meta\b|\b__(?:dir|file)name\b/;
const NEEDS_MEMBERS =
  /\brequire\s*\.\s*(?:resolve|main|cache|extensions)\b|\bmodule\.(?:parent|filename|paths?|require|id|children)\b/;
/** Imported first, it marks the place between a module's exports and its imports. */
const LINK = '"esg:link"';
const LINKED = /(?:var \w+ ?= ?)?require\("esg:link"\)/;

/**
 * In place of esbuild's helpers, which wrap each export's getter in another for every module that it passes through.
 * All those would be stored and restored. Imports are given namespaces already, and the kernel marks a module's own.
 * Only a CommonJS module's namespace holds `default` as a value, and only its getters can depend on `this`.
 */
const HELPERS: Record<string, string> = {
  __toESM: "(namespace)=>namespace",
  __toCommonJS: "(namespace)=>namespace",
  __reExport: [
    '(to,from)=>{const isOwn=!("value" in (__getOwnPropDesc(from,"default")??{}));',
    'for(const key of __getOwnPropNames(from))if(key!=="default"&&!__hasOwnProp.call(to,key)){',
    "const{get,enumerable}=__getOwnPropDesc(from,key);",
    "__defProp(to,key,{get:isOwn&&get||(()=>from[key]),enumerable})}}",
  ].join(""),
};

export function isScript(path: string): boolean {
  return /\.(?:[cm]?[jt]s|[jt]sx)$/.test(path);
}

export async function convertFile(id: string, text: string): Promise<string> {
  if (extname(id) === ".json") return convertJson(id, text);
  if (!isScript(id)) {
    const advice = id.endsWith(".node") ? "Native code can run in a tool (--tools)." : "Read it with node:fs.";
    throw new EsgError(
      "module-unavailable",
      `Cannot import "${id}": it is not JavaScript, TypeScript or JSON. ${advice}`,
    );
  }
  const source = text.replace(/^#!.*/, "");
  if (/\.c?js$/.test(id) && !/\b(import|export)\b/.test(source)) return withOwnNames(id, source);
  return cached(
    `${id} ${source}`,
    (entry) => typeof entry === "string",
    () => convertScript(id, source),
  );
}

/** Only parsing a file tells which kind of module it is. */
async function convertScript(id: string, source: string): Promise<string> {
  if (/\.m[jt]s$/.test(id)) return convertEsModule(id, source);
  const built = await buildOne(id, source, { format: "cjs" });
  if (!built || built.metafile.inputs["<stdin>"]?.format === "esm") return convertEsModule(id, source);
  return withOwnNames(id, /\.c?js$/.test(id) ? source : built.code);
}

/** Gives a CommonJS module those of Node's names that it mentions. */
function withOwnNames(id: string, code: string): string {
  const scope = 'require("esg:module")';
  const quoted = JSON.stringify(id);
  const names = ["dirname", "filename"].filter((name) => code.includes(`__${name}`));
  const equip = NEEDS_MEMBERS.test(code) ? `${scope}.equip(module, require, ${quoted});` : "";
  if (names.length === 0 && !equip) return code;
  const values = names.map((name) => `${scope}.${name}Of(${quoted})`);
  return `${equip}(function (${names.map((name) => `__${name}`)}) {${code}\n}).call(exports, ${values});`;
}

/** For a file that is about to be joined with others, and must still know where it is. */
export async function withOwnMeta(id: string, text: string): Promise<string> {
  if (!NEEDS_META.test(text)) return text;
  const { transform } = await import("esbuild");
  const { code } = await transform(text.replace(/^#!.*/, ""), { define: META, charset: "utf8" });
  if (!code.includes("__esgMeta")) return text;
  return `import { metaOf as __esgMetaOf } from "esg:module"; var __esgMeta = __esgMetaOf(${JSON.stringify(id)});${code}`;
}

/** Makes the body that `ES_MODULE` describes. */
export async function convertEsModule(id: string, text: string): Promise<string> {
  // The module's own `require` is set apart from those that its imports become.
  const options = { format: "cjs", define: { ...META, require: "__esgRequire" } } as const;
  const linked = `import ${LINK};${text.replace(/^#!.*/, "")}`;
  let built = await buildOne(id, linked, options);
  const isAsync = !built;
  if (!built) {
    const plain = (await buildOne(id, linked, { format: "esm" })) as ConvertedFile;
    built = await buildOne(id, await hideAwaits(plain.code), options, "js");
  }
  if (!built) {
    const message = `Cannot load ${id}: a module cannot have "await using" at its top level. Move it into an async function.`;
    throw new EsgError("module-unavailable", message);
  }
  const imports = Object.values(built.metafile.outputs)
    .flatMap((output) => output.imports)
    .flatMap(({ path, kind }) => (kind === "dynamic-import" || `"${path}"` === LINK ? [] : path));
  const link = `__esgLink(${JSON.stringify([...new Set(imports)])})`;
  const wait = isAsync ? `{const imports=${link};if(imports)await imports}` : `if(${link})yield;`;
  const { index, 0: mark } = LINKED.exec(built.code) as RegExpExecArray;
  const head = built.code
    .slice(0, index)
    .replace(/\bvar (__toESM|__toCommonJS|__reExport) ?=/g, (_, name) => `var ${name}=${HELPERS[name]},__esgUnused=`);
  const rest = built.code.slice(index + mark.length);
  const meta = rest.includes("__esgMeta") ? `,__esgMeta=require("esg:module").metaOf(${JSON.stringify(id)})` : "";
  const opening = `var __esgRequire=require${meta};return ${isAsync ? "async function" : "function*"}(__esgLink,require){`;
  return `${ES_MODULE}${opening}${head}${wait}${isAsync ? showAwaits(rest) : rest}\n};`;
}

function convertJson(id: string, text: string): string {
  try {
    JSON.parse(text);
    return `module.exports = JSON.parse(${JSON.stringify(text)});`;
  } catch (error) {
    const place = /\(line \d+ column \d+\)/.exec(String(error))?.[0];
    throw new EsgError("module-unavailable", `"${id}" is not valid JSON${place ? ` ${place}` : ""}.`);
  }
}

interface ConvertedFile {
  code: string;
  metafile: Metafile;
}

/** Undefined if the file awaits at its top level, and the format cannot. */
async function buildOne(
  id: string,
  contents: string,
  options: Pick<BuildOptions, "format" | "define">,
  loader = (/(?:ts|[jt]sx)$/.exec(id)?.[0] ?? "js") as Loader,
): Promise<ConvertedFile | undefined> {
  const { build } = await import("esbuild");
  const isLocal = !id.includes("node_modules/");
  const built = await build({
    ...SHARED_OPTIONS,
    ...options,
    stdin: { contents, loader },
    jsx: "automatic",
    ...(isLocal && { minifyWhitespace: true, sourcemap: "external", sourcesContent: false }),
    outfile: "module.js",
    supported: { "import-attributes": false },
  }).catch((failure: Partial<BuildFailure>) => {
    if (!failure.errors?.every(({ text }) => text.startsWith("Top-level await"))) throw describeFailure(id, failure);
  });
  if (!built) return undefined;
  const [made = "", map] = [".js", ".map"].map((end) => built.outputFiles.find(({ path }) => path.endsWith(end))?.text);
  return { code: map ? await restoreLines(made, map) : made, metafile: built.metafile };
}

/** Puts each statement back on the line that it came from, so that a stack trace points into the user's own file. */
async function restoreLines(code: string, map: string): Promise<string> {
  const { decodedMappings, TraceMap } = await import("@jridgewell/trace-mapping");
  const mappings = decodedMappings(new TraceMap(map));
  let added = 0;
  const lines = code.split("\n").map((text, line) => {
    let restored = "";
    let end = 0;
    for (const [column, , sourceLine = 0, sourceColumn = 0] of mappings[line] ?? []) {
      const missing = sourceLine - line - added;
      // After these a line break cannot end a statement early.
      if (missing <= 0 || !/[;{},([]/.test(text.charAt(column - 1))) continue;
      restored += text.slice(end, column) + "\n".repeat(missing) + " ".repeat(sourceColumn);
      end = column;
      added += missing;
    }
    return restored + text.slice(end);
  });
  return lines.join("\n");
}

function describeFailure(id: string, failure: Partial<BuildFailure>): unknown {
  const first = failure.errors?.find(({ text }) => !text.startsWith("Top-level await"));
  if (!first) return failure;
  const { line, column = 0, lineText = "" } = first.location ?? {};
  const shift = lineText.startsWith(`import ${LINK};`) ? `import ${LINK};`.length : 0;
  const place = line ? `${id}:${line}:${column - shift + 1}` : id;
  return new EsgError("module-unavailable", `Cannot load ${place}: ${first.text}`);
}
