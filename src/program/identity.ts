/**
 * Decides which step is which after an edit. The ledger notes which step made a call by the step's key, and its
 * results, clock readings and random seed are stored under that key too.
 *
 * Invariant: no key belongs to two steps, live or retired. Guarded by test/program/round-trip.test.ts.
 */
import { randomUUID } from "node:crypto";
import { hashOf } from "../core/hash.ts";
import type { Step } from "../core/step.ts";
import { MAX_RETIRED } from "./limits.ts";

/** A step as found in the text. */
export interface StepDraft {
  readonly id: string;
  readonly source: string;
  /**
   * How far the id can be trusted: an author's "chosen" name outranks the code, a "numbered" one (a written `step_N`)
   * ranks below the code, and one "derived" from the step's place ranks below its neighbours too.
   */
  readonly naming: "chosen" | "numbered" | "derived";
}

/** A removed step, remembered in case it comes back. */
export interface RemovedStep {
  readonly id: string;
  readonly codeHash: string;
  readonly key: string;
}

/** Past this many pairs, edited steps are paired in order without comparing their words. */
const MAX_COMPARISONS = 2_500;

export function newKey(): string {
  return hashOf(randomUUID()).slice(0, 14);
}

/** The retired list, oldest first, after these steps left. One large removal is remembered whole, so it can be undone. */
export function retire(retired: readonly RemovedStep[], removed: readonly Step[]): readonly RemovedStep[] {
  if (removed.length === 0) return retired;
  const added = removed.map(({ id, source, key }) => ({ id, codeHash: hashOf(source), key }));
  return retired.concat(added).slice(-Math.max(MAX_RETIRED, added.length));
}

/** The retired step that a single new step is the return of. */
export function findRetired(retired: readonly RemovedStep[], draft: StepDraft): RemovedStep | undefined {
  if (retired.length === 0) return undefined;
  const codeHash = hashOf(draft.source);
  const byId = retired.findLast((entry) => entry.id === draft.id);
  if (byId && (draft.naming === "chosen" || byId.codeHash === codeHash)) return byId;
  return retired.findLast((entry) => entry.codeHash === codeHash) ?? byId;
}

/** For each draft, the old or retired step that it continues: by id, then code, then position. */
export function matchSteps(
  drafts: readonly StepDraft[],
  old: readonly Step[],
  retired: readonly RemovedStep[],
): (Step | RemovedStep | undefined)[] {
  const matches: (Step | RemovedStep | undefined)[] = drafts.map(() => undefined);
  const taken = new Set<Step | RemovedStep>();
  const pair = (index: number, candidate: Step | RemovedStep | undefined): void => {
    if (!candidate || taken.has(candidate) || matches[index]) return;
    matches[index] = candidate;
    taken.add(candidate);
  };
  const unmatched = (): number[] => [...drafts.keys()].filter((index) => !matches[index]);
  const draftAt = (index: number): StepDraft => drafts[index] as StepDraft;
  const pairByCode = <T extends Step | RemovedStep>(
    candidates: readonly T[],
    codeOf: (candidate: T) => string,
    codeOfDraft: (draft: StepDraft) => string,
  ): void => {
    const free = Map.groupBy(
      candidates.filter((candidate) => !taken.has(candidate)),
      codeOf,
    );
    if (free.size === 0) return;
    for (const [code, indexes] of Map.groupBy(unmatched(), (index) => codeOfDraft(draftAt(index)))) {
      const twins = free.get(code) ?? [];
      // One of several equal steps was edited, added or removed: those that kept their ids are the others.
      if (twins.length !== indexes.length) {
        const byId = new Map(twins.map((twin) => [twin.id, twin]));
        for (const index of indexes) pair(index, byId.get(draftAt(index).id));
      }
      const left = twins.filter((twin) => !taken.has(twin)).values();
      for (const index of indexes) if (!matches[index]) pair(index, left.next().value);
    }
  };
  const oldById = new Map(old.map((step) => [step.id, step]));
  const retiredById = new Map(retired.map((entry) => [entry.id, entry]));
  const pairById = (byId: ReadonlyMap<string, Step | RemovedStep>, naming: StepDraft["naming"]): void => {
    drafts.forEach((draft, index) => {
      if (draft.naming === naming) pair(index, byId.get(draft.id));
    });
  };

  pairById(oldById, "chosen");
  pairById(retiredById, "chosen");
  pairByCode(old, sourceOf, sourceOf);
  pairByCode(
    retired,
    (entry) => entry.codeHash,
    (draft) => hashOf(draft.source),
  );
  pairById(oldById, "numbered");
  for (const gap of findGaps(matches, old, taken)) {
    for (const [index, step] of pairWithin(gap.indexes, gap.steps, drafts)) pair(index, step);
  }
  pairById(oldById, "derived");
  for (const index of unmatched()) pair(index, old[index]);
  pairById(retiredById, "numbered");
  pairById(retiredById, "derived");
  return matches;
}

function sourceOf(step: { readonly source: string }): string {
  return step.source;
}

/** Position is counted from the last step that both programs have, so an insertion further up does not shift it. */
function findGaps(
  matches: readonly (Step | RemovedStep | undefined)[],
  old: readonly Step[],
  taken: ReadonlySet<Step | RemovedStep>,
): { indexes: number[]; steps: Step[] }[] {
  let gap: { indexes: number[]; steps: Step[] } | undefined;
  const gaps = new Map<Step | RemovedStep | undefined, { indexes: number[]; steps: Step[] }>();
  let anchor: Step | RemovedStep | undefined;
  for (const step of old) {
    if (taken.has(step)) anchor = step;
    else {
      gap = gaps.get(anchor) ?? { indexes: [], steps: [] };
      gap.steps.push(step);
      gaps.set(anchor, gap);
    }
  }
  anchor = undefined;
  matches.forEach((match, index) => {
    if (!match) gaps.get(anchor)?.indexes.push(index);
    else if ("source" in match) anchor = match;
  });
  return [...gaps.values()];
}

/** Candidate pairs, best first. Where steps were also added or removed, position is ambiguous and likeness decides. */
function pairWithin(
  indexes: readonly number[],
  steps: readonly Step[],
  drafts: readonly StepDraft[],
): [number, Step][] {
  if (indexes.length === steps.length || indexes.length * steps.length > MAX_COMPARISONS) {
    return indexes.slice(0, steps.length).map((index, at) => [index, steps[at] as Step]);
  }
  const oldWords = steps.map((step) => ({ step, words: wordsOf(step.source) }));
  return indexes
    .flatMap((index) => {
      const own = wordsOf(drafts[index]?.source ?? "");
      return oldWords.map(({ step, words }) => ({ index, step, likeness: likenessOf(own, words) }));
    })
    .sort((a, b) => b.likeness - a.likeness)
    .map(({ index, step }) => [index, step]);
}

function wordsOf(source: string): Set<string> {
  return new Set(source.slice(0, 10_000).match(/[\p{ID_Continue}$]+/gu));
}

function likenessOf(a: ReadonlySet<string>, b: ReadonlySet<string>): number {
  const shared = a.intersection(b).size;
  return shared === 0 ? 0 : shared / (a.size + b.size - shared);
}

/** The step for a draft: the very object that it was, where nothing about it changed. */
export function toStep(id: string, source: string, match: Step | RemovedStep | undefined, isStatement?: true): Step {
  if (match && "source" in match && match.id === id && match.source === source && match.isStatement === isStatement)
    return match;
  return { id, source, key: match?.key ?? newKey(), ...(isStatement && { isStatement }) };
}
