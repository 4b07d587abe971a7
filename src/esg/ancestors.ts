import { nameOfKey } from "../core/state.ts";
import type { Read, StepRecord } from "./record.ts";
import type { TimelineEntry } from "./timeline.ts";

/** What an execution took from the steps above it. */
export interface StepInputs {
  reads: readonly Read[];
  segments: Iterable<string>;
  usesFiles: boolean;
}

export function inputsOf({ reads, footprint, tape }: StepRecord): StepInputs {
  const usesFiles =
    tape?.calls.some(({ basis }) => basis.type === "file" || (basis.type === "call" && !!basis.named)) ?? false;
  return { reads, segments: footprint.map(([segment]) => segment), usesFiles };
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
  const add = (more: StepInputs): void => {
    for (const [name, view] of more.reads) {
      names.add(name);
      readsAllNames ||= view === "keys";
    }
    for (const segment of more.segments) segments.add(segment);
    usesFiles ||= more.usesFiles;
  };
  add(inputs);
  const ancestors = new Set<string>();
  for (const { step, record, status } of entries.toReversed()) {
    if (!record || status !== "ok") continue;
    const isAncestor =
      record.names.some(([key]) => readsAllNames || names.has(nameOfKey(key))) ||
      record.changes.some(({ segment }) => segments.has(segment)) ||
      (usesFiles && !!record.tape && inputsOf(record).usesFiles);
    if (!isAncestor) continue;
    ancestors.add(step.key);
    add(inputsOf(record));
  }
  return ancestors;
}
