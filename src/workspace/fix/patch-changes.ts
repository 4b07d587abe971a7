/** What a kept patch did to each step, by which it can later be told whether the program still has it. */

import { hashOf } from "../../core/hash.ts";
import type { PatchFate } from "../../patch/attempt.ts";
import type { Program } from "../../program/program.ts";

export interface PatchChanges {
  /** The hashes of a step's source. One is absent where the step was added or removed. */
  edits: { key: string; before?: string; after?: string }[];
  /** The step that was moved, a step that it passed, and whether it is now above that one. */
  move?: { key: string; passed: string; isAbove: boolean };
}

export function findPatchChanges(old: Program, patched: Program): PatchChanges {
  const [before, after] = [hashesOf(old), hashesOf(patched)];
  const edits = [...new Set([...before.keys(), ...after.keys()])]
    .map((key) => ({ key, before: before.get(key), after: after.get(key) }))
    .filter((edit) => edit.before !== edit.after);
  const oldOrder = [...before.keys()].filter((key) => after.has(key));
  const order = [...after.keys()].filter((key) => before.has(key));
  const first = order.findIndex((key, at) => key !== oldOrder[at]);
  if (first < 0) return { edits };
  const [upper, lower] = [order[first] as string, oldOrder[first] as string];
  const wentUp = order[first + 1] === lower;
  return { edits, move: { key: wentUp ? upper : lower, passed: wentUp ? lower : upper, isAbove: wentUp } };
}

export function keysChangedBy({ edits, move }: PatchChanges): string[] {
  return [...new Set([...edits.map(({ key }) => key), ...(move ? [move.key] : [])])];
}

/** `hashes` are those of the program as it is now. */
export function findFate({ edits, move }: PatchChanges, hashes: ReadonlyMap<string, string>): PatchFate {
  const fates = edits.map(({ key, before, after }): PatchFate => {
    const now = hashes.get(key);
    return now === after ? "in-force" : now === before ? "undone" : "edited";
  });
  if (move) {
    const pair = [...hashes.keys()].filter((key) => key === move.key || key === move.passed);
    fates.push(pair.length < 2 ? "edited" : (pair[0] === move.key) === move.isAbove ? "in-force" : "undone");
  }
  const [first = "in-force"] = fates;
  return fates.every((fate) => fate === first) ? first : "edited";
}

/** The hash of each step's source, by key, in program order. */
export function hashesOf({ steps }: Program): Map<string, string> {
  return new Map(steps.map(({ key, source }) => [key, hashOf(source)]));
}
