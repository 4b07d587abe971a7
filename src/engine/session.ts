/**
 * The engine of one open workspace. Calls must not overlap, so `Workspace` queues them. Features see only the parts that
 * interfaces.ts names.
 */

import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import { NOTHING_USED } from "../core/calls.ts";
import { EsgError } from "../core/errors.ts";
import type { LedgerCall } from "../core/ledger.ts";
import type { RunReport, StepReport } from "../core/report.ts";
import type { Step } from "../core/step.ts";
import type { Variable } from "../core/trace.ts";
import { type CallDecision, Effects, type ProgramTapes } from "../effects/effects.ts";
import { AccessPolicy } from "../effects/grants.ts";
import type { TrialGate } from "../effects/types.ts";
import type { Forecast } from "../esg/forecast.ts";
import { Results } from "../esg/results.ts";
import { Timeline } from "../esg/timeline.ts";
import type { Trace } from "../esg/trace.ts";
import { readEnvironment } from "../executor/host/environment.ts";
import { Modules } from "../modules/modules.ts";
import { inSpan } from "../platform/spans.ts";
import { newKey } from "../program/identity.ts";
import { checkStepSize } from "../program/limits.ts";
import type { Program } from "../program/program.ts";
import { toSource } from "../program/text.ts";
import { parseLocation } from "../store/location.ts";
import { openStore } from "../store/open.ts";
import { Batch, type Store } from "../store/store.ts";
import { checkOptions } from "./options.ts";
import type { Prober } from "./probe.ts";
import { errorOf } from "./recording.ts";
import { joinReports, reportOf, showOf } from "./reports.ts";
import { collect, DEFAULT_RETENTION, isOvergrown, type Retention } from "./retention.ts";
import { Revisions } from "./revisions.ts";
import { Runner } from "./runner.ts";
import type {
  Collected,
  ExecOptions,
  Peeked,
  PeekOptions,
  RunOptions,
  Verification,
  WalkOptions,
  WorkspaceOptions,
} from "./types.ts";
import { type Engine, Walk, type WalkPlan } from "./walk.ts";

/** Holds the key that the next `exec` will have. It changes only when one succeeds, so a retry inherits the seed of `Math.random` and the reads, even after a crash. */
const NEXT_EXEC = ["workspace", "next-exec"] as const;

export class Session {
  readonly options: WorkspaceOptions;
  readonly modules: Modules;
  readonly revisions: Revisions;
  /** Set while it shares its ledger and stored values with forks, when nothing may be collected. */
  shared = false;
  readonly #engine: Engine;
  readonly #newRunner: () => Runner;

  /** `store` is used, and closed, in place of the one that the options name. A fork gives its parent's effects. */
  static async open(
    given: WorkspaceOptions,
    store?: Store,
    forked?: { from: Effects; gate: TrialGate },
  ): Promise<Session> {
    const { toolCalls, ...limits } = checkOptions(given);
    const options = { ...given, root: resolve(given.root ?? ".") };
    const { root, tools, allow, netEffects, approve, name, waitMs } = options;
    const location = parseLocation(options.store);
    const hidden = location.kind === "sqlite" ? [resolve(location.path)] : [];
    const access = new AccessPolicy(root, allow ?? {}, hidden);
    const modules = new Modules({ root, canRead: (path) => access.canRead(path) });
    const { variables, fingerprint } = readEnvironment();
    const conditions = { ...limits, environment: fingerprint };
    const opened = store ?? (await openStore(options.store, { name, waitMs }));
    try {
      const revisions = await Revisions.open(opened);
      const world = {
        root,
        tools,
        allow,
        netEffects,
        secrets: options.secrets,
        approve,
        hidden,
        toolCalls,
        modules,
        file: options.file,
        args: options.args,
        timeoutMs: limits.timeoutMs,
      };
      const effects =
        forked?.from.fork(modules, forked.gate) ??
        (await Effects.open(opened, { ...world, program: revisions.program.steps }));
      // A store that is handed in may be a scratch copy, for which nothing on disk may change.
      if (!store) await effects.recover();
      const newRunner = (): Runner => new Runner(opened, conditions, variables);
      const engine = { store: opened, effects, results: await Results.open(opened), runner: newRunner(), conditions };
      return new Session(options, engine, modules, revisions, newRunner);
    } catch (error) {
      await opened.close();
      throw error;
    }
  }

  private constructor(
    options: WorkspaceOptions,
    engine: Engine,
    modules: Modules,
    revisions: Revisions,
    newRunner: () => Runner,
  ) {
    this.options = options;
    this.modules = modules;
    this.revisions = revisions;
    this.#engine = engine;
    this.#newRunner = newRunner;
  }

  get store(): Store {
    return this.#engine.store;
  }

  get results(): Results {
    return this.#engine.results;
  }

  get effects(): Effects {
    return this.#engine.effects;
  }

  get runner(): Runner {
    return this.#engine.runner;
  }

  get program(): Program {
    return this.revisions.program;
  }

  async run({ program, retry = true, ...options }: WalkOptions = {}): Promise<RunReport> {
    const trial = options.trial ?? (program && {});
    const { walk, warnings } = await this.#walk({
      ...options,
      trial,
      steps: (program ?? this.program).steps,
      retries: ({ id }) => retry === true || retry === id,
    });
    const report = walk.report(warnings);
    if (!trial) await this.#tidy();
    return report;
  }

  async exec(
    source: string,
    { id = this.program.nextId(), keepFailed, ...options }: ExecOptions = {},
  ): Promise<StepReport> {
    if (this.program.indexOf(id) >= 0)
      throw new EsgError(
        "duplicate-step",
        `There is already a step "${id}". Use set() to edit it, or give another id.`,
      );
    const [collection, name] = NEXT_EXEC;
    let key = await this.nextExecKey();
    // A step that came from a fork may hold it.
    if (key === undefined || this.program.steps.some((step) => step.key === key)) {
      key = newKey();
      await this.store.commit(new Batch().put(collection, name, key));
    }
    const program = this.program.set(id, source, { key });
    // In a split script the code may become several steps, and a function among them is hoisted.
    const known = program.split ? new Set(this.program.steps.map((step) => step.key)) : undefined;
    const isNew = (step: Step): boolean => (known ? !known.has(step.key) : step.id === id);
    const { walk, warnings } = await this.#walk({ ...options, steps: program.steps, retries: isNew, isSent: isNew });
    const report = known
      ? joinReports(
          id,
          walk.report([]).steps.filter((_, at) => isNew(program.steps[at] as Step)),
        )
      : walk.lastReport();
    const exited = this.#engine.runner.timeline.exited?.step;
    // Kept, it would stop all the code that is sent after it.
    if (exited && isNew(exited) && !keepFailed && report.status === "ok")
      warnings.push("The code called process.exit, so it is not kept in the program, and its variables are gone.");
    else if (exited && !isNew(exited)) {
      const reason = `blocked by ${exited.id}, which ends the program with process.exit`;
      Object.assign(report, { status: "blocked", reason });
    }
    if ((report.status === "ok" && !exited) || keepFailed)
      await this.revisions.commit(program, { type: "set", id }, new Batch().put(collection, name, newKey()));
    await this.#tidy();
    return warnings.length > 0 ? { ...report, warnings } : report;
  }

  /** Runs the stale steps up to `at` as a trial. */
  async catchUp(options: PeekOptions = {}): Promise<void> {
    await this.#trialTo(options).go();
  }

  /** Evaluates any step code and rolls it back. Stale steps above it are first run as a trial. */
  async peek(code: string, options: PeekOptions = {}): Promise<Peeked> {
    if (typeof code !== "string") throw new EsgError("invalid-source", "An expression must be a string.");
    checkStepSize("expression", code.length);
    const { before, asStep, signal, program = this.program, timeoutMs = this.#engine.conditions.timeoutMs } = options;
    const { runner, conditions } = this.#engine;
    const identity =
      asStep && before !== undefined ? program.step(before) : { id: "expression", key: `@peek:${randomUUID()}` };
    const step = { ...identity, source: toSource(code) };
    const mode = options.clone ? "clone" : options.preview ? "preview" : "peek";
    const walk = this.#trialTo(options);
    const executed = await walk.go(async () => {
      const previous = asStep ? this.results.head(step)?.tape : undefined;
      const startEffects = (): ReturnType<typeof walk.pass.start> =>
        walk.pass.start(step, previous ? "upgrade" : "look", previous);
      const { executed, effects } = await runner.execute({
        source: step.source,
        mode,
        signal,
        timeoutMs,
        startEffects,
      });
      await effects.end({ outcome: "abandoned", used: NOTHING_USED }, new Batch());
      return executed;
    });
    await walk.pass.finish();

    const ending = executed?.ending ?? { status: "interrupted" };
    let error = errorOf(ending, { ...conditions, timeoutMs });
    if (ending.status === "blocked") {
      const entry = runner.timeline.blocked.get(ending.name);
      const message = `${ending.name} is blocked by step "${entry?.blockedBy ?? entry?.step.id}", which failed. Mend that step, or look at an earlier one`;
      error = { name: "Error", message, stack: `Error: ${message}`, code: "blocked" };
    }
    const { value, clone } = ending.status === "peeked" ? ending : ({} as Peeked);
    const thrownAt = ending.status === "failed" ? ending.thrownAt : undefined;
    const visible = { sites: {}, ...executed?.compiled, stdout: executed?.stdout ?? "", value, error, thrownAt };
    return { ...showOf(step, visible, runner.timeline.entries), ...(clone && { clone }) };
  }

  /** Like the trace's, but with stale steps run first and every preview current. */
  async variables({ at, signal }: PeekOptions = {}): Promise<Variable[]> {
    await this.catchUp({ at, signal });
    const variables: Variable[] = [];
    for (const [variable, isCurrent] of (await this.trace()).describeVariables(at)) {
      const fresh =
        isCurrent || variable.blockedBy ? undefined : await this.peek(variable.name, { at, signal, preview: true });
      variables.push({ ...variable, preview: fresh?.value ?? variable.preview });
    }
    return variables;
  }

  async trace(program: Program = this.program): Promise<Trace> {
    const forecast = await this.forecast(program);
    return (await import("../esg/trace.ts")).Trace.of(forecast, (depth) =>
      reportOf(forecast.entries, depth, undefined),
    );
  }

  async verify(options: RunOptions = {}): Promise<Verification> {
    const runner = this.#newRunner();
    try {
      return await (await import("./verify.ts")).verify(await this.forecast(this.program), runner, this.store, options);
    } finally {
      await runner.close();
    }
  }

  async prober(program: Program = this.program, signal?: AbortSignal): Promise<Prober> {
    return new (await import("./probe.ts")).Prober(this, program, signal);
  }

  isModuleAvailable(specifier: string): Promise<boolean> {
    return this.modules.isAvailable(specifier);
  }

  async describeTools(): Promise<string> {
    await this.effects.learnResultTypes();
    return this.effects.describe().trim();
  }

  calls(): Promise<LedgerCall[]> {
    return this.effects.calls(this.#tapes());
  }

  decide(id: string, decision: CallDecision): Promise<LedgerCall> {
    return this.effects.decide(id, decision, this.#tapes());
  }

  async gc(): Promise<Collected> {
    const collected = await this.#collect({ count: 0, bytes: 0 });
    await this.store.compact();
    return collected;
  }

  async close(): Promise<void> {
    await Promise.all([this.#engine.runner.close(), this.store.close()]);
  }

  #walk(given: Omit<WalkPlan, "program">): Promise<{ walk: Walk; warnings: string[] }> {
    const plan = { ...given, program: given.steps };
    return inSpan("esg.run", { "esg.steps": plan.steps.length, "esg.trial": !!plan.trial }, async () => {
      if (!plan.trial) await this.effects.recover();
      if (plan.runId !== undefined) await this.effects.beginRun(plan.runId);
      this.modules.refresh();
      const walk = new Walk(this.#engine, plan);
      await walk.go();
      // Only a whole walk can know which calls and files the program no longer makes.
      if (walk.interrupted) return { walk, warnings: [] };
      if (walk.rewound && !plan.trial) this.#engine.runner.sweep();
      return { walk, warnings: await walk.pass.finish() };
    });
  }

  #trialTo({ at, before, signal, offline, program = this.program }: PeekOptions): Walk {
    const id = at ?? before;
    const end = id === undefined ? undefined : program.indexOf(program.step(id).id) + (at === undefined ? 0 : 1);
    this.modules.refresh();
    return new Walk(this.#engine, {
      steps: end === undefined ? program.steps : program.steps.slice(0, end),
      program: program.steps,
      signal,
      offline,
      trial: {},
      retries: () => false,
    });
  }

  /** What a run would do, step by step. Nothing is run or stored. */
  async forecast({ steps }: Program): Promise<Forecast> {
    const { results, effects, conditions } = this.#engine;
    this.modules.refresh();
    const { forecast } = await import("../esg/forecast.ts");
    return forecast(steps, {
      results,
      conditions,
      timeline: new Timeline(),
      pass: effects.pass({ program: steps, trial: {} }),
    });
  }

  /** The identity that the next `exec` will have, and that the last one had if it failed. */
  async nextExecKey(): Promise<string | undefined> {
    const [collection, name] = NEXT_EXEC;
    return (await this.store.read(collection, [name])).get(name);
  }

  #tapes(): ProgramTapes {
    return new Map(this.program.steps.map((step) => [step.key, this.results.head(step)?.tape]));
  }

  async #tidy(): Promise<void> {
    if (!this.shared && isOvergrown(this.#engine.results, this.program.steps)) await this.#collect(DEFAULT_RETENTION);
  }

  async #collect(retention: Retention): Promise<Collected> {
    const batch = new Batch();
    const keys = await this.revisions.prune(batch);
    return collect(this.#engine, this.program.steps, keys.add((await this.nextExecKey()) ?? ""), retention, batch);
  }
}
