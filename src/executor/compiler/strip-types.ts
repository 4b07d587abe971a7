/** Turns a TypeScript step into JavaScript. Its libraries load on first use, so JavaScript programs never pay for them. */
import { createRequire } from "node:module";
import type { Program } from "@babel/types";
import { messageOf } from "../../core/errors.ts";
import { STEP_SYNTAX } from "../../core/syntax.ts";
import { stripAroundReturns } from "./mask-returns.ts";

export interface Stripped {
  readonly code: string;
  /** The offset in the step's source that an offset in `code` came from. */
  toSourceOffset(offset: number): number;
}

export class StepSyntaxError extends Error {
  override readonly name = "SyntaxError";
  readonly offset: number;

  constructor(message: string, offset: number) {
    super(message);
    this.offset = offset;
  }
}

/** What amaro throws. Its columns count cells of a terminal, not characters. */
interface Refusal {
  code?: string;
  message?: string;
  startLine?: number;
  startColumn?: number;
}

interface Amaro {
  transformSync(source: string, options: object): { code: string; map?: string };
}

const load = createRequire(import.meta.url);

const TRANSFORM = {
  mode: "transform",
  sourceMap: true,
  deprecatedTsModuleAsError: false,
  // A later step may use an import, or change an enum.
  transform: { verbatimModuleSyntax: true, nativeClassProperties: true, noEmptyExport: true, tsEnumIsMutable: true },
};

/** Plain JavaScript comes back as it is. Throws `StepSyntaxError`. */
export function stripTypes(source: string): Stripped {
  try {
    return convertStep(source);
  } catch (refusal) {
    if (refusal instanceof Error && !(refusal instanceof SyntaxError)) discardAmaro();
    // TypeScript forbids some sloppy JavaScript, such as `with` and `010`.
    if (findParseError(source, []) === undefined) return inPlace(source);
    throw explain(source, refusal);
  }
}

function inPlace(code: string): Stripped {
  return { code, toSourceOffset: (offset) => offset };
}

/** Very deep nesting overflows amaro's WebAssembly stack, after which that instance fails on everything. */
function discardAmaro(): void {
  const entry = load.cache[load.resolve("amaro")];
  for (const module of entry ? [entry, ...entry.children] : []) delete load.cache[module.id];
}

function convertStep(source: string): Stripped {
  try {
    return convert(source);
  } catch (refusal) {
    if (refusal instanceof Error || !source.includes("return")) throw refusal;
    return stripAroundReturns(source, parseWithBabel(source, ["typescript"]), convert);
  }
}

function convert(source: string): Stripped {
  const { transformSync }: Amaro = createRequire(import.meta.url)("amaro");
  // amaro would drop a byte order mark, and shift every position.
  const input = source.replace(/^\uFEFF/, " ");
  try {
    // Types become spaces, so every position holds.
    const { code } = transformSync(input, { mode: "strip-only" });
    return inPlace(code === input.toWellFormed() ? source : code);
  } catch (error) {
    if ((error as Refusal).code !== "UnsupportedSyntax") throw error;
  }
  const { code, map = "" } = transformSync(input, TRANSFORM);
  return declareNamespacesFirst({ code: startEnumsEmpty(code), toSourceOffset: createMapper(source, code, map) });
}

/** A top-level enum would build on whatever an earlier step left under its name, but it is a new declaration. */
function startEnumsEmpty(code: string): string {
  return code.replace(/(?<=^ {4}return ([^\s;]+);\n\}\()\1 \|\| (?=\{\}\);$)/gm, (earlier) =>
    " ".repeat(earlier.length),
  );
}

/** The variables of namespaces come out as a last line, where they would hide the step's last expression. */
function declareNamespacesFirst(stripped: Stripped): Stripped {
  const { code, toSourceOffset } = stripped;
  const last = code.slice(code.lastIndexOf("\n", code.length - 2) + 1);
  const name = /^var ([^\s,;]+)(?:, [^\s,;]+)*;\n$/.exec(last)?.[1];
  const at = name === undefined ? -1 : `\n${code}`.indexOf(`\n(function(${name}) {\n`);
  if (at < 0) return stripped;
  return {
    code: code.slice(0, at) + last + code.slice(at, -last.length),
    toSourceOffset: (offset) => toSourceOffset(offset < at ? offset : Math.max(at, offset - last.length)),
  };
}

function lineStartsOf(text: string): number[] {
  return [0, ...Array.from(text.matchAll(/\r\n?|\n/g), (end) => end.index + end[0].length)];
}

function createMapper(source: string, code: string, map: string): (offset: number) => number {
  const { TraceMap, decodedMappings }: typeof import("@jridgewell/trace-mapping") = load("@jridgewell/trace-mapping");
  const sourceLines = lineStartsOf(source);
  const codeLines = lineStartsOf(code);
  const points = decodedMappings(new TraceMap(map)).flatMap((segments, line) =>
    segments.map(([column, , sourceLine = 0, sourceColumn = 0]) => ({
      from: (codeLines[line] ?? 0) + column,
      to: (sourceLines[sourceLine] ?? 0) + sourceColumn,
    })),
  );
  return (offset) => {
    let low = 0;
    for (let high = points.length; high - low > 1; ) {
      const middle = (low + high) >>> 1;
      if ((points[middle]?.from ?? 0) <= offset) low = middle;
      else high = middle;
    }
    const { from, to } = points[low] ?? { from: 0, to: 0 };
    // Past the mapped point, the offset holds for as long as the two texts agree.
    let shared = 0;
    while (from + shared < offset && to + shared < source.length && code[from + shared] === source[to + shared])
      shared++;
    return to + shared;
  };
}

function parseWithBabel(source: string, plugins: "typescript"[]): Program {
  const { parse }: typeof import("@babel/parser") = load("@babel/parser");
  return parse(source, { ...STEP_SYNTAX, plugins, errorRecovery: false }).program;
}

function findParseError(source: string, plugins: "typescript"[]): unknown {
  try {
    parseWithBabel(source, plugins);
    return undefined;
  } catch (error) {
    return error;
  }
}

/** Babel gives the exact offset, and a shorter message. */
function explain(source: string, refusal: unknown): StepSyntaxError {
  const error = findParseError(source, ["typescript"]);
  if (error instanceof SyntaxError && "pos" in error) {
    return new StepSyntaxError(error.message.replace(/\.? \(\d+:\d+\)$/, ""), Number(error.pos));
  }
  if (error instanceof RangeError || refusal instanceof RangeError || (refusal as Error).name === "RuntimeError") {
    return new StepSyntaxError("The code is nested too deeply. Break the expression into several statements", 0);
  }
  const { message = messageOf(refusal), startLine = 1, startColumn = 0 } = refusal as Refusal;
  const lines = lineStartsOf(source);
  const offset = Math.min((lines[startLine - 1] ?? 0) + startColumn, lines[startLine] ?? source.length);
  return new StepSyntaxError(message, offset);
}
