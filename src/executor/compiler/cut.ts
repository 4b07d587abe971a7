/** Makes the factories of stored functions from their module's compiled text, by the notes of slices.ts. It parses nothing. */
import type { CutFunctions, FunctionCode, UnitCode, UnitFacts } from "../code.ts";

type TextSplice = readonly [from: number, to: number, text: string];
/** It applies to the functions that start after `scope`, the place in the source where the variable's block starts. */
export type SliceEdit = readonly [...TextSplice, scope: number];

export interface FunctionSlice {
  readonly code: UnitCode;
  /** Where its node starts in the source. */
  readonly start: number;
  /** Its range in the compiled text. */
  readonly from: number;
  readonly to: number;
  /** See `openingOf`. */
  readonly opening: string;
  /** The declarators of the compiler's own variables that it uses, and that stood outside it. */
  readonly variables: readonly string[];
  /** The parts that a class is restored without. */
  readonly replaced: readonly TextSplice[];
}

export interface SlicedModule {
  readonly script: string;
  /** Those of the whole module, so they cover any part of it. */
  readonly facts: UnitFacts;
  /** Inner functions come before those that hold them. */
  readonly slices: readonly FunctionSlice[];
  /** In the order of the text. */
  readonly edits: readonly SliceEdit[];
}

/** What takes the place of the text before a function's parameters. `head` is that text. */
export function openingOf({ form, async, generator }: Omit<FunctionCode, "text">, head: string): string {
  const modifiers = `${async ? "async " : ""}${form === "function" ? "function" : ""}${generator ? "*" : ""}`;
  if (form !== "function") return form === "method" ? `${modifiers}m` : "";
  // V8's messages name an object by the name in its constructor's text. The prefix keeps that from hiding a variable.
  const name = /^(?:async\s+)?function[\s*]+([\w$]+)\s*$/.exec(head)?.[1];
  return `${modifiers}${name ? ` $esg_f00_${name}` : ""}`;
}

/** Leaves out the ids that the module does not have. */
export function cutFunctions(module: SlicedModule, ids: readonly string[], sourceUrl: string): CutFunctions {
  const positions = new Map(module.slices.map(({ code }, at) => [code.id, at]));
  const cut: CutFunctions = { facts: module.facts, script: "", joined: [], apart: [], inner: [] };
  const factories: string[] = [];
  const ending = `\n//# sourceURL=${sourceUrl}`;
  for (const id of ids) {
    const at = positions.get(id);
    if (at === undefined) continue;
    const slice = module.slices[at] as FunctionSlice;
    const factory = factoryOf(slice, textOf(module, slice));
    if (slice.code.usesPrivate) cut.apart.push([id, factory + ending]);
    else {
      cut.joined.push(id);
      factories.push(factory);
    }
    const inner = findInner(module.slices, at);
    if (inner.length > 0) cut.inner.push([id, inner.map((code) => code.id).join(), JSON.stringify(inner)]);
  }
  cut.script = `[${factories.join(",\n")}]${ending}`;
  return cut;
}

/**
 * See `Compiler.restored` for what it evaluates to. V8 compiles a function in parentheses at once and only skims any
 * other, so the factory and its setter have them, and the stored function, which may never be called, has none.
 */
function factoryOf({ code, opening, variables }: FunctionSlice, text: string): string {
  const { captures, label } = code;
  const key = JSON.stringify(label);
  let made = opening + text;
  if (code.form === "method") made = `{${made}}`;
  else if (label !== undefined) made = `{${label === "__proto__" ? `[${key}]` : key}:${made}}[${key}]`;
  const declared = [...captures, ...variables];
  const head = `${code.strict ? '"use strict";' : ""}${declared.length > 0 ? `var ${declared.join()};` : ""}`;
  const setter = `,(function($esg_v){${captures.map((name, at) => `${name}=$esg_v[${at}]`).join(";")}})`;
  return `(function($esg_class){${head}return[${made}${captures.length > 0 ? setter : ""}]})`;
}

function textOf({ script, edits }: SlicedModule, { start, from, to, replaced }: FunctionSlice): string {
  const splices: (TextSplice | SliceEdit)[] = [...replaced];
  // What is put at either end of the function belongs to the code around it.
  for (let at = findFirstAfter(edits, from); at < edits.length && (edits[at] as SliceEdit)[0] < to; at++)
    if ((edits[at] as SliceEdit)[3] < start) splices.push(edits[at] as SliceEdit);
  let text = "";
  let done = from;
  for (const splice of splices.sort(([a], [b]) => a - b)) {
    if (splice.length > 3 && replaced.some(([first, last]) => first <= splice[0] && splice[1] <= last)) continue;
    text += script.slice(done, splice[0]) + splice[2];
    done = splice[1];
  }
  return text + script.slice(done, to);
}

function findFirstAfter(edits: readonly SliceEdit[], offset: number): number {
  let [low, high] = [0, edits.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((edits[middle] as SliceEdit)[0] > offset) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The functions that the one at `at` can make, with their ranges in its text. */
function findInner(slices: readonly FunctionSlice[], at: number): UnitCode[] {
  const { code: outer, from, replaced } = slices[at] as FunctionSlice;
  const inner: UnitCode[] = [];
  for (let before = at - 1; before >= 0 && (slices[before] as FunctionSlice).from > from; before--) {
    const { code, from: start } = slices[before] as FunctionSlice;
    if (replaced.some(([first, last]) => first <= start && start < last)) continue;
    inner.push({ ...code, start: code.start - outer.start, end: code.end - outer.start });
  }
  return inner;
}
