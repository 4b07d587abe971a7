/** What is stored of the way from one program to the next, and how steps keep their keys along it. */
import { hashOf } from "../model/hash.ts";
import type { Step } from "../model/step.ts";
import { type Retired, retire } from "../program/identity.ts";
import { Program } from "../program/program.ts";
import type { Change } from "./revisions.ts";

export type Edit =
  | { type: "set"; id: string; source: string; key: string; after?: string | null }
  | { type: "remove"; id: string }
  | { type: "markdown"; prose: string; after?: string | null };

/** A step of a related workspace, and the key that the same step had here. */
export interface Claim extends Retired {
  readonly replaces?: string;
  /** A step here has had the key, so it is no longer waiting for one. */
  readonly taken?: boolean;
}

export interface StepChange {
  id: string;
  change: "added" | "removed" | "edited" | "renamed" | "moved";
}

const NAMED_IN_SUMMARY = 4;

export function applyEdit(program: Program, edit: Edit): Program {
  if (edit.type === "set") return program.set(edit.id, edit.source, edit);
  return edit.type === "remove" ? program.remove(edit.id) : program.addMarkdown(edit.prose, edit);
}

/** The edit that `change` describes, if it is a single one. That of a split script would need a parser to apply. */
export function findEdit(old: Program, program: Program, change: Change): Edit | undefined {
  if (old.split || program.split || change.type === "load" || change.type === "replace") return undefined;
  const growth = program.steps.length - old.steps.length;
  if (change.type !== "set") return growth === (change.type === "remove" ? -1 : 0) ? change : undefined;
  return growth === (old.indexOf(change.id) < 0 ? 1 : 0) ? { ...change, ...program.step(change.id) } : undefined;
}

export function summarize(old: Program, program: Program, change: Change): string {
  switch (change.type) {
    case "set": {
      const before = old.steps[old.indexOf(change.id)];
      return `${before ? (before.source === program.step(change.id).source ? "moved" : "edited") : "added"} ${change.id}`;
    }
    case "remove":
      return `removed ${change.id}`;
    case "markdown":
      return "added prose";
    case "replace":
      return change.note;
    case "load": {
      const groups = Map.groupBy(findStepChanges(old, program), (found) => found.change);
      const parts = [...groups].map(([verb, steps]) => {
        const ids = steps.map(({ id }) => id);
        return `${verb} ${ids.length > NAMED_IN_SUMMARY ? `${ids.length} steps` : ids.join(", ")}`;
      });
      return parts.join("; ") || "changed no code";
    }
  }
}

export function findStepChanges(old: Program, program: Program): StepChange[] {
  const live = new Set(program.steps.map(({ key }) => key));
  const kept = old.steps.filter(({ key }) => live.has(key));
  const before = new Map(kept.map((step, at) => [step.key, { step, at }]));
  const changes: StepChange[] = [];
  let furthest = -1;
  for (const { id, source, key } of program.steps) {
    const { step, at = furthest } = before.get(key) ?? {};
    if (!step) changes.push({ id, change: "added" });
    else if (step.source !== source) changes.push({ id, change: "edited" });
    else if (at < furthest) changes.push({ id, change: "moved" });
    // A step without a name of its own is renumbered by every insertion above it.
    else if (step.id !== id && !/^step_\d+$/.test(id)) changes.push({ id, change: "renamed" });
    furthest = Math.max(furthest, at);
  }
  for (const { id, key } of old.steps) if (!live.has(key)) changes.push({ id, change: "removed" });
  return changes;
}

/** `program` as the successor of `current`, whose steps it remembers in case they come back. */
export function succeeding(current: Program, program: Program): Program {
  const json = program.toJSON();
  const seen = new Set(json.keys);
  const isNew = ({ key }: { key: string }): boolean => !seen.has(key) && Boolean(seen.add(key));
  const gone = current.steps.filter(isNew);
  const recent = current.toJSON().retired.filter(isNew);
  return Program.fromJSON({ ...json, retired: retire([...json.retired.filter(isNew), ...recent], gone) });
}

export function claimOf({ id, source, key }: Step, replaces: Step | undefined): Claim {
  return { id, codeHash: hashOf(source), key, replaces: replaces?.key, taken: replaces && true };
}

export function applyClaims(program: Program, claims: readonly Claim[]): Program {
  if (claims.length === 0) return program;
  const json = program.toJSON();
  const keys = [...json.keys];
  const places = new Map(keys.map((key, at) => [key, at]));
  const retired = new Map(json.retired.map((entry) => [entry.key, entry]));
  for (const { replaces, taken, ...claim } of claims) {
    if (places.has(claim.key)) continue;
    const at = places.get(replaces ?? "");
    if (at === undefined && taken) continue;
    retired.delete(claim.key);
    if (at === undefined) retired.set(claim.key, claim);
    else {
      keys[at] = claim.key;
      places.set(claim.key, at).delete(replaces ?? "");
    }
  }
  return Program.fromJSON({ ...json, keys, retired: [...retired.values()] });
}
