/** Turns a TypeScript step into JavaScript. Its libraries load on first use, so JavaScript programs never pay for them. */
import { createRequire } from "node:module";
import { messageOf } from "../../model/errors.ts";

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

export function stripTypes(source: string): Stripped {
  try {
    return convert(source, undefined);
  } catch (refusal) {
    try {
      // Sloppy code, such as `with`, is taken only as a script.
      return convert(source, false);
    } catch {
      throw explain(source, refusal);
    }
  }
}

function convert(source: string, module: false | undefined): Stripped {
  const { transformSync }: Amaro = load("amaro");
  try {
    // Types become spaces, so every position holds.
    const { code } = transformSync(source, { mode: "strip-only", module });
    return { code, toSourceOffset: (offset) => offset };
  } catch (error) {
    if ((error as Refusal).code !== "UnsupportedSyntax") throw error;
  }
  const { code, map = "" } = transformSync(source, { ...TRANSFORM, module });
  return { code, toSourceOffset: createMapper(source, code, map) };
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

/** Babel gives the exact offset, and a shorter message. */
function explain(source: string, refusal: unknown): StepSyntaxError {
  const { parse }: typeof import("@babel/parser") = load("@babel/parser");
  try {
    parse(source, {
      sourceType: "script",
      plugins: ["typescript"],
      allowAwaitOutsideFunction: true,
      allowImportExportEverywhere: true,
      allowUndeclaredExports: true,
    });
  } catch (error) {
    if (error instanceof SyntaxError && "pos" in error) {
      return new StepSyntaxError(error.message.replace(/\.? \(\d+:\d+\)$/, ""), Number(error.pos));
    }
    return new StepSyntaxError("The code is nested too deeply. Break the expression into several statements", 0);
  }
  const { message = messageOf(refusal), startLine = 1, startColumn = 0 } = refusal as Refusal;
  const lines = lineStartsOf(source);
  const offset = Math.min((lines[startLine - 1] ?? 0) + startColumn, lines[startLine] ?? source.length);
  return new StepSyntaxError(message, offset);
}
