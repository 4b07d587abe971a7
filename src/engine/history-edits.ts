import { retire } from "../program/identity.ts";
import { Program } from "../program/program.ts";
import type { RevisionChange } from "./revisions.ts";

export type ProgramEdit =
  | { type: "set"; id: string; source: string; key: string; after?: string | null }
  | { type: "remove"; id: string }
  | { type: "markdown"; prose: string; after?: string | null };

export interface StepChange {
  id: string;
  change: "added" | "removed" | "edited" | "renamed" | "moved";
}

const NAMED_IN_SUMMARY = 4;

export function applyEdit(program: Program, edit: ProgramEdit): Program {
  if (edit.type === "set") return program.set(edit.id, edit.source, edit);
  return edit.type === "remove" ? program.remove(edit.id) : program.addMarkdown(edit.prose, edit);
}

/**
 * Returns the edit that `change` describes, if it is a single one. Edits of a split script are not returned, because
 * applying them when the store is opened would need a parser.
 */
export function findEdit(old: Program, program: Program, change: RevisionChange): ProgramEdit | undefined {
  if (old.split || program.split || change.type === "load" || change.type === "replace") return undefined;
  const growth = program.steps.length - old.steps.length;
  if (change.type !== "set") return growth === (change.type === "remove" ? -1 : 0) ? change : undefined;
  return growth === (old.indexOf(change.id) < 0 ? 1 : 0) ? { ...change, ...program.step(change.id) } : undefined;
}

export function summarize(old: Program, program: Program, change: RevisionChange): string {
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

/** Makes `program` remember the steps of `current` that it lacks, so that they get their keys back if they return. */
export function asSuccessorOf(current: Program, program: Program): Program {
  const json = program.toJSON();
  const seen = new Set(json.keys);
  const isNew = ({ key }: { key: string }): boolean => !seen.has(key) && Boolean(seen.add(key));
  const gone = current.steps.filter(isNew);
  const recent = current.toJSON().retired.filter(isNew);
  return Program.fromJSON({ ...json, retired: retire([...json.retired.filter(isNew), ...recent], gone) });
}
