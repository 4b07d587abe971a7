/** What the stored results say about a program: its graph, where each value comes from, and what a run would do. */

import { isBuiltIn } from "../analyzer/built-ins.ts";
import { EsgError } from "../core/errors.ts";
import { isHold } from "../core/ledger.ts";
import type { StepError, StepReport } from "../core/report.ts";
import { ENDED_IN } from "../core/report.ts";
import { addressOf, BUILTINS, DELETED, flagsOf, isHidden, type Version, WRITABLE } from "../core/state.ts";
import type { NameRead, Origin, Status, StepState, StepTrace, Variable } from "../core/trace.ts";
import type { Forecast } from "./forecast.ts";
import { ExecutionStateGraph } from "./graph.ts";
import type { Read, StepRecord } from "./record.ts";
import { findChangers, findMakers, Timeline, type TimelineEntry } from "./timeline.ts";

const describeFailure = (error: StepError | undefined): string =>
  isHold(error?.code) ? `waits at a held call (${error?.code})` : `failed with ${error?.name}`;
const nameOf = (key: string): string => key.replace(/^\./, "");
const labelOf = (name: string): string =>
  name === "@console" ? "console" : name.replace(/^@module:(?:.*node_modules\/)?/, "");

export class Trace {
  /** Observed edges, and static ones for steps that have no current result. Stale steps are marked. */
  readonly graph = new ExecutionStateGraph();
  readonly #forecast: Forecast;
  readonly #timeline = new Timeline();
  readonly #depths = new Map<string, number>();
  readonly #steps: StepTrace[] = [];
  /** By step, then name. */
  readonly #fields = new Map<string, ReadonlyMap<string, string[]>>();

  static async of(forecast: Forecast, reportAt: (depth: number) => StepReport): Promise<Trace> {
    const trace = new Trace(forecast);
    await trace.#build(reportAt);
    return trace;
  }

  private constructor(forecast: Forecast) {
    this.#forecast = forecast;
  }

  get steps(): readonly StepTrace[] {
    return this.#steps;
  }

  get status(): Status {
    const { entries } = this.#forecast;
    const opaque = this.variables().flatMap(({ name }) => {
      const makers = [...findMakers(this.#timeline.reach([name, "value"]))].sort(([a], [b]) => a - b);
      const made = makers.map(([depth]) => entries[depth] as TimelineEntry);
      const steps = [...new Set(made.map(({ step }) => step.id))];
      const rebuildMs = made.reduce((sum, { record }) => sum + (record?.durationMs ?? 0), 0);
      return makers[0] ? [{ name, what: makers[0][1], steps, rebuildMs }] : [];
    });
    const steps = this.#steps.map(({ id, state, reason, outdated }) =>
      outdated ? { id, state: "stale" as const, reason: outdated } : { id, state, reason },
    );
    return { upToDate: steps.every(({ state }) => state === "fresh"), steps, opaque };
  }

  /** The names that the step really read, also inside the functions that it called. Built-ins are left out, absent names are not. */
  readsOf(id: string): NameRead[] {
    const depth = this.#depthOf(id);
    const timeline = this.#seek(depth);
    const reads =
      this.#forecast.entries[depth]?.record?.reads.filter(([, view]) => view !== "assign" && view !== "keys") ?? [];
    const names = [...new Set(reads.map(([name]) => name))];
    return names
      .filter((name) => !isHidden(name) && (timeline.bound(name) || !isBuiltIn(name)))
      .map((name) => {
        const fields = this.#fields.get(id)?.get(name);
        return { ...this.#originOf(name), ...(fields && { fields }) };
      });
  }

  /** Adds, to these steps' reads and edges, the single fields that they depend on. That takes a look at stored values. */
  async addFields(ids: Iterable<string> = this.#depths.keys()): Promise<this> {
    const { entries, stale, results } = this.#forecast;
    const lister = new (await import("./fields/describe.ts")).FieldLister(results);
    for (const id of ids) {
      const depth = this.#depthOf(id);
      const entry = entries[depth] as TimelineEntry;
      if (entry.status !== "ok" || !entry.record || stale.has(entry)) continue;
      const timeline = this.#seek(depth);
      const found = await lister.list(entry.step, entry.record, timeline);
      this.#fields.set(id, found);
      // A step that changed the value in place may have changed other fields, so its edge keeps the plain name.
      for (const [name, fields] of found) {
        const maker = entries[timeline.bound(name)?.madeAt ?? -1];
        if (maker && !maker.prelude) this.graph.addEdge(maker.step.id, id, { fields });
      }
    }
    return this;
  }

  /** The step's result, or its last one if it is stale. */
  recordOf(id: string): StepRecord | undefined {
    return this.#forecast.entries[this.#depthOf(id)]?.record;
  }

  /** The names in force just after step `at`, or at the end. */
  variables(at?: string): Variable[] {
    return this.describeVariables(at).map(([variable]) => variable);
  }

  /** Also says of each whether its preview is current. It is not if the value was last changed through another name. */
  describeVariables(at?: string): [variable: Variable, isCurrent: boolean][] {
    const timeline = this.#seek(at === undefined ? this.#forecast.entries.length : this.#depthOf(at) + 1);
    const previews = new Map<string, { preview: string; depth: number }>();
    for (const [depth, { record, status }] of timeline.entries.entries()) {
      for (const { name, preview } of status === "ok" ? (record?.writes ?? []) : [])
        previews.set(name, { preview, depth });
    }
    return [...previews].flatMap(([name, { preview, depth }]): [Variable, boolean][] => {
      const { lexical, property = DELETED } = timeline.describe(name);
      if (isHidden(name) || (lexical === undefined && property === DELETED)) return [];
      const kind = lexical === undefined ? "var" : flagsOf(lexical) & WRITABLE ? "let" : "const";
      const block = timeline.blocked.get(name);
      const variable: Variable = {
        ...this.#originOf(name),
        kind,
        preview,
        ...(block && { blockedBy: block.blockedBy ?? block.step.id }),
      };
      return [
        [variable, timeline.reach([name, "value"]).every(({ madeAt, change }) => madeAt <= depth || change.opaque)],
      ];
    });
  }

  async #build(reportAt: (depth: number) => StepReport): Promise<void> {
    const { entries, stale } = this.#forecast;
    const { graph } = this;
    const ids = new Map(entries.map(({ step }) => [step.key, step.id]));
    const unobserved = new Set<string>();
    const reasons = new Map<string, string>();
    for (const [depth, entry] of entries.entries()) {
      const { step, record, prelude, status } = entry;
      const why = stale.get(entry);
      if (why && (!prelude || (record && !reasons.has(step.id)))) reasons.set(step.id, why.reason);
      if (prelude) continue;
      this.#depths.set(step.id, depth);
      graph.addStep(step.id, step.source);
      if (why || status !== "ok") unobserved.add(step.id);
      const mutates = this.#addObservedEdges(entry, this.#seek(depth));
      if (record?.status === "ok")
        graph.recordOutput(step.id, Object.fromEntries(record.writes.map(({ name, preview }) => [name, preview])));
      this.#steps.push({
        id: step.id,
        source: step.source,
        state: "fresh",
        reason: "up to date",
        report:
          record || status === "blocked"
            ? { ...reportAt(depth), savedMs: record?.ownMs ?? record?.durationMs ?? 0 }
            : undefined,
        binds: [...new Set(record?.names.map(([key]) => nameOf(key)))].filter((name) => !isHidden(name)),
        mutates,
        calls: [...new Set(record?.tape?.calls.map(({ kind }) => kind))],
        cause: record && { ...record.cause, step: ids.get(record.cause.step ?? "") },
      });
    }
    if (unobserved.size > 0) {
      const { inferNamedEdges } = await import("../analyzer/edges.ts");
      for (const { from, to, names } of inferNamedEdges(this.#steps))
        if (unobserved.has(from) || unobserved.has(to)) graph.addEdge(from, to, { names });
    }
    this.#judgeSteps(reasons);
  }

  #judgeSteps(reasons: ReadonlyMap<string, string>): void {
    const { graph } = this;
    /** Maps each step that may have to run to the stale step that it depends on. */
    const causes = new Map<string, string>();
    for (const trace of this.#steps) {
      const { id } = trace;
      const entry = this.#forecast.entries[this.#depthOf(id)] as TimelineEntry;
      const { status, blockedBy, endedBy, record } = entry;
      const [reason, cause] = [reasons.get(id), causes.get(id)];
      let verdict: [StepState, string] | undefined;
      if (reason && (!cause || reason === "new" || reason === "edited")) verdict = ["stale", reason];
      else if (status === "blocked") verdict = ["blocked", `blocked by ${blockedBy}`];
      else if (endedBy) verdict = ["fresh", ENDED_IN + endedBy];
      else if (status === "failed" && !reason) verdict = ["failed", describeFailure(record?.error)];
      else if (cause) verdict = ["maybe", `if ${cause} gives another result`];
      if (verdict) [trace.state, trace.reason] = verdict;
      const outdated = trace.state === "failed" && this.#forecast.outdated.get(entry);
      if (outdated) trace.outdated = outdated;
      if (reason && !cause) for (const below of graph.markStale(id)) if (!causes.has(below)) causes.set(below, id);
    }
  }

  /** Returns the names through which the step changed a value in place. */
  #addObservedEdges({ step, record }: TimelineEntry, timeline: Timeline): string[] {
    const join = (depth: number | undefined, name: string, kind: "read" | "mutation"): void => {
      const from = timeline.entries[depth ?? -1];
      if (from && !from.prelude) this.graph.addEdge(from.step.id, step.id, { names: [labelOf(name)], kind });
    };
    const changed = new Set(record?.changes.map(({ segment }) => segment));
    const mutates = new Set<string>();
    const follow = (name: string, versions: Version[]): void => {
      for (const { parent, madeAt, change } of versions) {
        if (parent) join(madeAt, name, "mutation");
        if (changed.has(change.segment) && !isHidden(name)) mutates.add(name);
      }
    };
    for (const read of record?.reads ?? ([] as Read[])) {
      const [name, view] = read;
      if (view !== "keys" && timeline.token(read) !== "") join(timeline.bound(name, view)?.madeAt, name, "read");
      const blocker = timeline.blocked.get(name);
      if (blocker && view !== "assign") this.graph.addEdge(blocker.step.id, step.id, { names: [name] });
      follow(name, timeline.reach(read));
    }
    if (record) follow("built-ins", timeline.closure([BUILTINS]));
    return [...mutates];
  }

  #originOf(name: string): Origin {
    const timeline = this.#timeline;
    const idAt = (depth: number): string => (timeline.entries[depth] as TimelineEntry).step.id;
    const bound = timeline.bound(name);
    const madeBy = bound && bound.binding !== DELETED ? idAt(bound.madeAt) : undefined;
    const segment = addressOf(bound?.binding)?.segment;
    const depths = bound && segment !== undefined ? findChangers(timeline, segment, bound.madeAt) : [];
    return { name, madeBy, changedBy: [...new Set(depths.map(idAt))] };
  }

  #depthOf(id: string): number {
    const depth = this.#depths.get(id);
    if (depth === undefined)
      throw new EsgError("unknown-step", `There is no step ${JSON.stringify(id)}. "esg status" lists the steps.`);
    return depth;
  }

  /** Moves the timeline to just before this entry. */
  #seek(depth: number): Timeline {
    const timeline = this.#timeline;
    timeline.rewind(depth);
    while (timeline.entries.length < depth)
      timeline.push(this.#forecast.entries[timeline.entries.length] as TimelineEntry);
    return timeline;
  }
}
