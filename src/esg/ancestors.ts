import { nameOfKey, type SegmentChange } from "../core/state.ts";
import type { Read, StepRecord } from "./record.ts";
import type { TimelineEntry } from "./timeline.ts";

/** What an execution took from the steps above it. */
export interface StepInputs {
  reads: readonly Read[];
  segments: Iterable<string>;
  /** The segments that also stand for all that they led to. */
  roots?: readonly string[];
  usesFiles: boolean;
}

export function inputsOf({ reads, footprint, regions, tape }: StepRecord): StepInputs {
  const usesFiles =
    tape?.calls.some(({ basis }) => basis.type === "file" || (basis.type === "call" && !!basis.named)) ?? false;
  return { reads, segments: footprint.map(([segment]) => segment), roots: regions?.map(([root]) => root), usesFiles };
}

/**
 * Returns the keys of the steps among `entries` that may have influenced these inputs. It prefers too many to too few:
 * every step that wrote a name that was read counts, and so does every earlier step that used files if this one did.
 */
export function findAncestors(entries: readonly TimelineEntry[], inputs: StepInputs): Set<string> {
  const names = new Set<string>();
  const segments = new Set<string>();
  let usesFiles = false;
  let readsAllNames = false;
  const expand = regionExpander(entries);
  const add = (more: StepInputs, depth: number): void => {
    for (const [name, view] of more.reads) {
      names.add(name);
      readsAllNames ||= view === "keys";
    }
    for (const segment of more.segments) segments.add(segment);
    if (more.roots) for (const segment of expand(more.roots, depth)) segments.add(segment);
    usesFiles ||= more.usesFiles;
  };
  add(inputs, entries.length);
  const ancestors = new Set<string>();
  for (let depth = entries.length - 1; depth >= 0; depth--) {
    const { step, record, status } = entries[depth] as TimelineEntry;
    if (!record || status !== "ok") continue;
    const isAncestor =
      record.names.some(([key]) => readsAllNames || names.has(nameOfKey(key))) ||
      record.changes.some(({ segment }) => segments.has(segment)) ||
      (usesFiles && !!record.tape && inputsOf(record).usesFiles);
    if (!isAncestor) continue;
    ancestors.add(step.key);
    add(inputsOf(record), depth);
  }
  return ancestors;
}

/**
 * Returns a function that gives the segments which `roots` led to just before the entry at `depth`. It is asked from the
 * last entry to the first, and links are never removed, so it leaves out the segments that it has given before.
 */
function regionExpander(entries: readonly TimelineEntry[]): (roots: readonly string[], depth: number) => string[] {
  const given = new Set<string>();
  let changes: Map<string, { depth: number; change: SegmentChange }[]> | undefined;
  return (roots, before) => {
    changes ??= Map.groupBy(
      entries.flatMap(({ record, status }, depth) =>
        status === "ok" && record ? record.changes.map((change) => ({ depth, change })) : [],
      ),
      ({ change }) => change.segment,
    );
    const pending = [...roots];
    for (const id of pending) {
      if (given.has(id)) continue;
      given.add(id);
      for (const { depth, change } of changes.get(id) ?? [])
        if (depth < before) for (const link of change.links) pending.push(link);
    }
    return pending;
  };
}
