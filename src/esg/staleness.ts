/**
 * The one rule for what is stale: a step need not run if it has a record whose code, inputs and outside answers all still hold.
 * Of an input that is an object, only the fields that the step can have read need hold: see fields/match.ts.
 *
 * Invariant: applying such a record leaves the state that running the step would. Guarded by test/property.
 */

import { hashOf } from "../core/hash.ts";
import { BUILTINS, type Version } from "../core/state.ts";
import type { Step } from "../core/step.ts";
import type { Cause } from "../core/trace.ts";
import type { Pass } from "../effects/types.ts";
import { codeOfRecord, type StepRecord } from "./record.ts";
import { codeOf, type Results } from "./results.ts";
import type { Timeline } from "./timeline.ts";

/** What a record depends on that is not in the program. */
export interface Conditions {
  readonly environment: string;
  readonly timeoutMs: number;
  readonly memoryMb: number;
  readonly outputChars: number;
}

export type StaleReason = Omit<Cause, "time">;
/**
 * Either the record to reuse, or why the step must run. `unchanged` is the step's last record if its code and inputs
 * are the same, and only a call, file or reading rules it out. `isOnDisk` says that a file or a module does.
 */
export type StalenessVerdict =
  { record: StepRecord } | { why: StaleReason; unchanged?: StepRecord; isOnDisk?: boolean };

export interface StalenessContext {
  readonly results: Results;
  readonly timeline: Timeline;
  readonly pass: Pass;
  readonly conditions: Conditions;
}

export const historyHashOf = (timeline: Timeline, { timeoutMs, memoryMb }: Conditions): string =>
  hashOf(`${timeline.digest()} ${timeoutMs} ${memoryMb}`);

/**
 * Returns the step's last record if its code, inputs and limits are unchanged. This is the common case, so it is
 * synchronous. The caller still has to check the record's calls.
 */
export function findUnchanged(step: Step, { results, timeline, conditions }: StalenessContext): StepRecord | undefined {
  const head = results.head(step);
  return head?.id.startsWith(codeOf(step)) && fits(head, timeline, conditions) ? head : undefined;
}

export async function judge(step: Step, context: StalenessContext): Promise<StalenessVerdict> {
  const { results, timeline, pass, conditions } = context;
  const unchanged = findUnchanged(step, context);
  const objection = unchanged?.tape && (await pass.findObjection(step, unchanged.tape));
  if (unchanged && !objection) return { record: unchanged };
  const others = results
    .candidates(step, timeline)
    .filter((record) => record !== unchanged && fits(record, timeline, conditions));
  for (const record of others.toSorted((a, b) => Number(b.status === "ok") - Number(a.status === "ok"))) {
    const isOld = record.cause.time < (results.head(step)?.cause.time ?? 0);
    if (!record.tape || !(await pass.findObjection(step, record.tape, isOld))) return { record };
  }
  if (objection) return { why: { reason: objection.reason }, unchanged, isOnDisk: objection.isOnDisk };
  return (await judgeByFields(step, context)) ?? { why: explain(step, context) };
}

/** Gives the step's last record a second chance, if nothing but objects among its inputs have changed. */
async function judgeByFields(step: Step, context: StalenessContext): Promise<StalenessVerdict | undefined> {
  const { results, timeline, pass, conditions } = context;
  const head = results.head(step);
  if (!head?.id.startsWith(codeOf(step)) || !fitsConditions(head, conditions) || !differsInObjects(head, timeline))
    return undefined;
  const { rebased, changed } = await (await import("./fields/index.ts")).judgeFields(step, head, timeline, results);
  if (rebased && appliesTo(rebased, timeline)) {
    const objection = rebased.tape && (await pass.findObjection(step, rebased.tape));
    return objection ? { why: { reason: objection.reason } } : { record: rebased };
  }
  if (!changed) return undefined;
  const { name, field, change } = changed;
  let version = change && timeline.version(change.segment);
  while (version && version.change.hash !== change?.hash) version = version.parent;
  const maker = timeline.entries[(version ?? timeline.bound(name))?.madeAt ?? -1]?.step;
  return { why: { reason: `${field} changed${maker ? ` in ${maker.id}` : ""}`, step: maker?.key, name, field } };
}

/** Whether the record could be reused if the objects that its names lead to were as it saw them. */
function differsInObjects(record: StepRecord, timeline: Timeline): boolean {
  const { status, unseenReads, reads, tokens, changes } = record;
  const withoutAddress = (token: string): string => token.replace(/^(\w+@).*/s, "$1");
  return (
    status === "ok" &&
    unseenReads !== "variables" &&
    reads.every((read, at) => withoutAddress(timeline.token(read)) === withoutAddress(tokens[at] as string)) &&
    changes.every(({ born, segment, opaque }) => !opaque && !(born && timeline.version(segment)))
  );
}

/** Whether the step's last result was for this code, under another version of esg or Node, or other limits. */
export function isFromOtherConditions(step: Step, { results, conditions }: StalenessContext): boolean {
  const head = results.head(step);
  return !!head && head.id.startsWith(codeOf(step)) && !fitsConditions(head, conditions);
}

export function hasSameInputs({ reads, tokens, footprint, regions = [] }: StepRecord, timeline: Timeline): boolean {
  return (
    reads.every((read, at) => timeline.token(read) === tokens[at]) &&
    footprint.every(([segment, hash]) => timeline.version(segment)?.change.hash === hash) &&
    regions.every(([root, digest]) => timeline.region(root).digest === digest)
  );
}

/** Whether the record's inputs are as it saw them, and the ids of the segments that it creates are still free. */
export function appliesTo(record: StepRecord, timeline: Timeline): boolean {
  return (
    hasSameInputs(record, timeline) && record.changes.every(({ born, segment }) => !born || !timeline.version(segment))
  );
}

function fits(record: StepRecord, timeline: Timeline, conditions: Conditions): boolean {
  const { after } = record;
  return (
    fitsConditions(record, conditions) &&
    appliesTo(record, timeline) &&
    (after === undefined || after === historyHashOf(timeline, conditions))
  );
}

function fitsConditions({ environment, outputChars, stdout }: StepRecord, conditions: Conditions): boolean {
  if (environment !== conditions.environment) return false;
  return outputChars === undefined ? stdout.length <= conditions.outputChars : outputChars === conditions.outputChars;
}

function explain(step: Step, { results, timeline, conditions }: StalenessContext): StaleReason {
  const id = results.heads.get(step.key);
  if (id === undefined) return { reason: "new" };
  if (codeOfRecord(id) !== codeOf(step)) return { reason: "edited" };
  const last = results.get(id);
  if (!last) return { reason: "its stored result could not be used" };
  if (last.environment !== conditions.environment)
    return { reason: "the time zone, locale or version of Node or esg changed" };
  if (!fitsConditions(last, conditions)) return { reason: "the limit on output changed" };

  const changedIn = (name: string, madeAt: number | undefined): StaleReason => {
    const maker = timeline.entries[madeAt ?? -1];
    if (name.startsWith("@module:"))
      return {
        reason: `the module ${name.replace(/^@module:(?:.*node_modules\/)?/, "")} changed${maker && !maker.prelude ? ` in ${maker.step.id}` : ""}`,
        step: maker?.prelude ? undefined : maker?.step.key,
      };
    const label = name === "@console" ? "the console's state" : name;
    return maker
      ? { reason: `${label} changed in ${maker.step.id}`, step: maker.step.key, name }
      : { reason: `${label} changed`, name };
  };
  for (const [at, read] of last.reads.entries()) {
    const [name, view] = read;
    const token = timeline.token(read);
    if (token === last.tokens[at]) continue;
    if (view === "keys") return { reason: "the global names changed" };
    if (token === "!") return { reason: `${name} is blocked`, step: timeline.blocked.get(name)?.step.key, name };
    if (token === "" && !name.startsWith("@")) return { reason: `${name} is no longer defined`, name };
    return changedIn(name, timeline.bound(name, view)?.madeAt);
  }
  for (const [segment, hash] of last.footprint) {
    const version = timeline.version(segment);
    if (version?.change.hash === hash) continue;
    const read = last.reads.find((read) => version && timeline.reach(read).includes(version));
    if (read || segment === BUILTINS) return changedIn(read?.[0] ?? "a built-in", version?.madeAt);
  }
  for (const [root, digest] of last.regions ?? []) {
    const region = timeline.region(root);
    if (region.digest === digest) continue;
    const read = last.reads.find((read) => timeline.reach(read).some(({ change }) => change.segment === root));
    // A digest does not say which segment differs. The likeliest is one that a newer result made.
    const isNewer = ({ madeAt }: Version): boolean =>
      (timeline.entries[madeAt]?.record?.cause.time ?? 0) > last.cause.time;
    if (read || root === BUILTINS)
      return changedIn(read?.[0] ?? "a built-in", region.versions.values().find(isNewer)?.madeAt);
  }
  return { reason: last.status === "failed" ? "failed before" : "an earlier step changed the values around it" };
}
