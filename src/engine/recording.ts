/** Turns what the sandbox saw of an execution into a record. Equal work gives equal ids and hashes, whichever step did it. */

import { hashOf } from "../core/hash.ts";
import type { StepError } from "../core/report.ts";
import { DELETED, nameOfKey, type SegmentChange } from "../core/state.ts";
import type { Step } from "../core/step.ts";
import type { Tape } from "../effects/types.ts";
import { type ChangeContent, digestOf, hashOfChange, type Read, type StepRecord } from "../esg/record.ts";
import type { Outline } from "../esg/regions.ts";
import { codeOf } from "../esg/results.ts";
import { type Conditions, historyHashOf, type StaleReason } from "../esg/staleness.ts";
import { stemOf, type Timeline } from "../esg/timeline.ts";
import type { Executed } from "../executor/host/execution.ts";
import type { Chunk, Ending, SegmentDelta, SegmentRef } from "../executor/protocol.ts";
import type { Batch } from "../store/store.ts";
import { keepRawOutput } from "./raw-output.ts";

const INLINE_CHARS = 1_000;

export interface RecordInput {
  step: Step;
  executed: Executed;
  tape: Tape | undefined;
  why: StaleReason;
  durationMs: number;
  timeline: Timeline;
  conditions: Conditions;
  /** Receives the blobs. */
  batch: Batch;
  /** The step's previous result. A new segment reuses one of its ids if the content is the same. */
  previous?: StepRecord;
  /** Whether a later step's result has this id. */
  isTaken?(segment: string): boolean;
}

export function recordOf(recording: RecordInput): StepRecord {
  const { step, executed, tape, timeline, conditions } = recording;
  const { ending, stdout, compiled } = executed;
  const needed = ending.status === "blocked" ? ending.name : undefined;
  const reads: Read[] = needed === undefined ? executed.reads : [...executed.reads, [needed, "kind"]];
  const tokens = reads.map((read) => timeline.token(read));
  const outline = timeline.outline(executed.roots);
  const seen = [outline.footprint.toSorted(), outline.regions];
  const wasStopped = !["ok", "failed", "blocked"].includes(ending.status);
  const after = wasStopped ? historyHashOf(timeline, conditions) : undefined;
  const heard = tape && [
    tape.seed,
    tape.clock,
    tape.stopwatch,
    tape.draws,
    tape.calls.map(({ asked, answer, latency }) => [asked, answer, latency]),
  ];
  const inputs = hashOf(JSON.stringify([codeOf(step), conditions.environment, reads, tokens, seen, heard, after]));
  const delta =
    ending.status === "ok" ? deltaOf(ending, inputs, outline, recording) : { names: [], changes: [], writes: [] };
  return {
    id: `${codeOf(step)}/${hashOf(JSON.stringify([inputs, tape?.step, delta.changes.map(({ segment }) => segment)]))}`,
    environment: conditions.environment,
    status: ending.status === "ok" || ending.status === "blocked" ? ending.status : "failed",
    reads,
    tokens,
    unseenReads: ending.status === "ok" ? ending.unseenReads : undefined,
    ...outline,
    situation: timeline.situation(reads),
    after,
    outputChars: stdout.length > conditions.outputChars / 2 ? conditions.outputChars : undefined,
    tape,
    ...delta,
    stdout: needed === undefined ? stdout : "",
    raw: needed === undefined ? keepRawOutput(executed, recording.batch) : undefined,
    error: errorOf(ending, conditions),
    thrownAt: ending.status === "failed" ? ending.thrownAt : undefined,
    needed,
    hasLateWork: ending.status === "ok" ? ending.hasLateWork : undefined,
    sites: compiled?.sites ?? {},
    moved: compiled?.moved || undefined,
    durationMs: recording.durationMs,
    ownMs: executed.ownMs,
    cause: { ...recording.why, time: Date.now() },
  };
}

function deltaOf(
  ending: Extract<Ending, { status: "ok" }>,
  inputs: string,
  outline: Outline,
  recording: RecordInput,
): Pick<StepRecord, "names" | "changes" | "value" | "writes"> {
  const { timeline, batch } = recording;
  const reached = outline.footprint.map(([id]) => id);
  // Changes to an opaque segment cannot be observed, so any step that could reach it is assumed to have changed it.
  const deltas = [...ending.born, ...ending.changed, ...findOpaque(outline, timeline)];
  const contents = deltas.map(({ chunk }) => (chunk ? keep(chunk, batch) : { size: 0 }));
  const digests = deltas.map(({ chunk }, at) => (chunk ? digestOf(contents[at] as ChangeContent) : inputs));
  const born = assignSegmentIds(
    ending.born.map(({ name }, at) => `${name}#${digests[at]?.slice(0, 8)}`),
    recording,
  );
  const idOf = (ref: SegmentRef): string => (typeof ref === "number" ? (born[ref] as string) : ref);

  const changes = deltas.map(({ name, chunk, opaque }, at): SegmentChange => {
    const segment = born[at] ?? name;
    const links = chunk ? chunk.links.map(idOf) : [...reached, ...born].sort();
    const parent = timeline.version(segment)?.change.hash;
    const hash = hashOfChange(parent, digests[at] as string, links);
    return {
      segment,
      hash,
      parent,
      born: at < born.length || undefined,
      links,
      ...(contents[at] as ChangeContent),
      opaque,
    };
  });
  const names = ending.names.map(({ key, binding }): StepRecord["names"][number] => {
    if (!binding) return [key, nameOfKey(key) === key ? null : DELETED];
    return [
      key,
      "json" in binding
        ? `${binding.flags}=${binding.json}`
        : `${binding.flags}@${binding.index}@${idOf(binding.segment)}`,
    ];
  });
  return { names, changes, value: ending.value, writes: ending.writes };
}

/** In the order of their ids, since the order within a region depends on how the timeline came to be. */
function findOpaque({ footprint, regions = [] }: Outline, timeline: Timeline): SegmentDelta[] {
  const ids = new Set(footprint.map(([id]) => id));
  for (const [root] of regions) for (const id of timeline.region(root).opaque) ids.add(id);
  return [...ids].sort().flatMap((name) => {
    const opaque = timeline.version(name)?.change.opaque;
    return opaque ? { name, opaque } : [];
  });
}

function keep({ parts, bytes, strings }: Chunk<SegmentRef>, batch: Batch): ChangeContent {
  const own = parts.reduce((sum, part) => sum + part.length, bytes?.length ?? 0);
  const size = strings?.reduce((sum, { text }) => sum + text.length, own) ?? own;
  // As JSON, since UTF-8 has no form for half a surrogate pair.
  const shared = { strings: strings?.map(({ text }) => batch.addBlob(JSON.stringify(text))), size };
  if (own <= INLINE_CHARS && !bytes) return { text: parts, ...shared };
  return { blobs: parts.map((part) => batch.addBlob(part)), bytes: bytes && batch.addBlob(bytes), ...shared };
}

/** Gives each new segment an id that is free, and that disturbs as few stored results as it can. */
function assignSegmentIds(stems: readonly string[], { timeline, previous, isTaken }: RecordInput): string[] {
  const given = new Set<string>();
  const isFree = (id: string): boolean => !timeline.version(id) && !given.has(id);
  const former = Map.groupBy(previous?.changes.filter(({ born }) => born) ?? [], ({ segment }) => stemOf(segment));
  for (const stem of stems) {
    let id = former.get(stem)?.find(({ segment }) => isFree(segment))?.segment;
    for (let count = timeline.countOf(stem); id === undefined; count++) {
      if (isFree(`${stem}#${count}`) && !isTaken?.(`${stem}#${count}`)) id = `${stem}#${count}`;
    }
    given.add(id);
  }
  return [...given];
}

const WAITING = {
  interval: ": an interval was never cleared. Call clearInterval, or unref it",
  timer: ": it was waiting for a timer",
  call: ": it was waiting for a tool or a request, whose response is read to its end first",
};

export function errorOf(ending: Executed["ending"], { timeoutMs, memoryMb }: Conditions): StepError | undefined {
  const own = (name: string, code: string, message: string): StepError => ({
    name,
    message,
    stack: `${name}: ${message}`,
    code,
  });
  switch (ending.status) {
    case "failed":
      return ending.error;
    case "timeout": {
      const cause = ending.waitingFor ? WAITING[ending.waitingFor] : ": its code was still running";
      return own(
        "TimeoutError",
        "timeout",
        `The step timed out at its time limit of ${timeoutMs} ms${cause}. --timeout (limits.timeoutMs) raises the limit`,
      );
    }
    case "memory":
      return own(
        "RangeError",
        "memory",
        `The step ran out of memory at the limit of ${memoryMb} MB. --memory (limits.memoryMb) raises the limit`,
      );
    case "held":
      return own("Held", ending.hold.code, ending.hold.message);
    case "interrupted":
      return own("AbortError", "interrupted", "The step was interrupted, and rolled back");
    case "crashed":
      return own("Error", "crashed", `The sandbox process ended while the step ran: ${ending.detail}`);
    default:
      return undefined;
  }
}
