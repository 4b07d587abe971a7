/** A program with a patch applied, and what its text alone says about the patch. Steps are matched by key, as ids can shift. */
import { FILE_HEADERS_ONLY, formatPatch, structuredPatch } from "diff";
import { analyze } from "../../analyzer/analyze.ts";
import type { Diagnosis } from "../../feedback/types.ts";
import { findWeakenedAssertion, type Rewrite } from "../../patch/guards/assertions.ts";
import { findSwallowing } from "../../patch/guards/swallowing.ts";
import type { Patch } from "../../patch/types.ts";
import type { Program } from "../../program/program.ts";

export function applyPatch(program: Program, { edits }: Patch): Program {
  let patched = program;
  // Adding or moving a step renumbers the unnamed ones below it.
  const idNow = (id: string): string => {
    const key = program.steps[program.indexOf(id)]?.key;
    return patched.steps.find((step) => step.key === key)?.id ?? id;
  };
  for (const edit of edits) {
    const id = idNow(edit.stepId);
    const after = edit.type === "set" ? undefined : edit.after && idNow(edit.after);
    patched = patched.set(id, edit.type === "move" ? patched.step(id).source : edit.source, { after });
  }
  return patched;
}

/** Empty if nothing differs. */
export function diffOf(before: Program, after: Program, label: string): string {
  if (before.text === after.text) return "";
  const patch = structuredPatch(label, label, before.text, after.text, undefined, undefined, { context: 3 });
  return formatPatch(patch, FILE_HEADERS_ONLY);
}

function findRewrites(before: Program, after: Program): Rewrite[] {
  const sources = new Map(after.steps.map(({ key, source }) => [key, source]));
  const old = new Set(before.steps.map(({ key }) => key));
  return [
    ...before.steps.map(({ id, key, source }) => ({ stepId: id, before: source, after: sources.get(key) ?? "" })),
    ...after.steps
      .filter(({ key }) => !old.has(key))
      .map(({ id, source }) => ({ stepId: id, before: "", after: source })),
  ].filter((rewrite) => rewrite.before !== rewrite.after);
}

/** Returns the reason to reject the candidate without running it, if there is one. */
export function findObjection(before: Program, after: Program, diagnosis: Diagnosis): string | undefined {
  const rewrites = findRewrites(before, after);
  for (const rewrite of rewrites) {
    const error = analyze(rewrite.after).syntaxError;
    if (error) return `line ${error.line} of "${rewrite.stepId}" does not parse: ${error.message}`;
  }
  const program = before.steps.map((step) => step.source);
  // In a split script a patch may replace one statement with several, which must not count as removing its code.
  const judged = before.split ? [mergeRewrites(rewrites, diagnosis.stepId)] : rewrites;
  return findSwallowing(judged, diagnosis) ?? findWeakenedAssertion(rewrites, diagnosis, program);
}

function mergeRewrites(rewrites: Rewrite[], stepId: string): Rewrite {
  const join = (side: "before" | "after"): string => rewrites.map((rewrite) => rewrite[side]).join(";\n");
  return { stepId, before: join("before"), after: join("after") };
}

/** Those of `names` that a step below position `index` reads before any step declares them again. */
export function findNeeded(program: Program, index: number, names: ReadonlySet<string>): string[] {
  const open = new Set(names);
  const needed: string[] = [];
  for (const { source } of program.steps.slice(index + 1)) {
    if (open.size === 0) break;
    const { inputs, declares } = analyze(source);
    for (const name of open) {
      if (inputs.has(name)) needed.push(name);
      if (inputs.has(name) || declares.has(name)) open.delete(name);
    }
  }
  return needed;
}
