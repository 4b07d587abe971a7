/** Turns one file into a CommonJS body. */
import { extname, posix } from "node:path";
import type { BuildFailure, BuildOptions } from "esbuild";
import { EsgError } from "../core/errors.ts";
import { cached } from "./cache.ts";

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

export function isScript(path: string): boolean {
  return /\.[cm]?[jt]s$/.test(path);
}

export async function convertFile(id: string, text: string): Promise<string> {
  if (extname(id) === ".json") return convertJson(id, text);
  if (!isScript(id)) {
    const advice = /\.(node|wasm)$/.test(id) ? "Native code can run in a tool (--tools)." : "Read it with node:fs.";
    throw new EsgError(
      "module-unavailable",
      `Cannot import "${id}": it is not JavaScript, TypeScript or JSON. ${advice}`,
    );
  }
  const isPlain = /\.c?js$/.test(id) && !/\b(import|export)\b/.test(text);
  const code = isPlain
    ? text.replace(/^#!.*/, "")
    : await cached(
        `${id} ${text}`,
        (entry) => typeof entry === "string",
        () => toCommonJs(id, text),
      );
  if (!/\b__(dir|file)name\b/.test(code)) return code;
  // Paths from the root, which is where node:fs starts from too.
  const names = JSON.stringify([id, posix.dirname(id)]).slice(1, -1);
  return `(function (__filename, __dirname) {${code}\n}).call(module.exports, ${names});`;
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

export async function toCommonJs(id: string, text: string, isModule = /\.m[jt]s$/.test(id)): Promise<string> {
  const { build } = await import("esbuild");
  const isLocal = !id.includes("node_modules/");
  const { outputFiles, metafile } = await build({
    ...SHARED_OPTIONS,
    stdin: { contents: text, loader: id.endsWith("ts") ? "ts" : "js" },
    format: "cjs",
    ...(isLocal && { minifyWhitespace: true, sourcemap: "external", sourcesContent: false }),
    outfile: "module.js",
    supported: { "dynamic-import": false, "import-attributes": false },
    define: {
      "import.meta.url": JSON.stringify(new URL(id, "file:///").href),
      "import.meta.filename": JSON.stringify(id),
      "import.meta.dirname": JSON.stringify(posix.dirname(id)),
    },
  }).catch((failure: unknown) => {
    throw describeFailure(id, failure);
  });
  const [made = "", map] = [".js", ".map"].map((end) => outputFiles.find(({ path }) => path.endsWith(end))?.text);
  const code = (map ? await restoreLines(made, map) : made).replace(/^#!.*/, "");
  return isModule || metafile.inputs["<stdin>"]?.format === "esm" ? `"use strict";${code}` : code;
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

function describeFailure(id: string, failure: unknown): unknown {
  const first = (failure as Partial<BuildFailure>).errors?.[0];
  if (!first) return failure;
  const place = first.location ? `${id}:${first.location.line}:${first.location.column + 1}` : id;
  const cause = first.text.startsWith("Top-level await")
    ? "an imported module cannot use await at its top level. Export an async function, and await it in a step."
    : first.text;
  return new EsgError("module-unavailable", `Cannot load ${place}: ${cause}`);
}
