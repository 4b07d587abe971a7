/**
 * The engine of one open workspace. Calls must not overlap, so `Workspace` queues them. Features see only the parts that
 * interfaces.ts names.
 */

import { EsgError } from "../core/errors.ts";
import type { LedgerCall } from "../core/ledger.ts";
import type { RunReport, StepReport } from "../core/report.ts";
import type { Step } from "../core/step.ts";
import type { Variable } from "../core/trace.ts";
import type { CallDecision, Effects, ProgramTapes } from "../effects/effects.ts";
import { runsOutOfOrder } from "../esg/exit.ts";
import type { Forecast } from "../esg/forecast.ts";
import type { Results } from "../esg/results.ts";
import { Timeline } from "../esg/timeline.ts";
import type { Trace } from "../esg/trace.ts";
import type { Modules } from "../modules/modules.ts";
import { inSpan } from "../platform/spans.ts";
import { newKey } from "../program/identity.ts";
import { checkStepSize } from "../program/limits.ts";
import type { Program } from "../program/program.ts";
import { Batch, type Store } from "../store/store.ts";
import type { Family } from "./family.ts";
import { type ForkOrigin, type OpenedEngine, openEngine } from "./open.ts";
import { peekAfter } from "./peek.ts";
import type { Prober } from "./probe.ts";
import { joinReports, reportOf } from "./reports.ts";
import { collect, DEFAULT_RETENTION, needsCollecting, type Retention } from "./retention.ts";
import type { Revisions } from "./revisions.ts";
import type { Runner } from "./runner.ts";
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
  readonly family: Family;
  /** True while forks share this session's ledger and stored values. Nothing may be collected during that time. */
  shared = false;
  readonly #engine: Engine;
  readonly #newRunner: () => Runner;

  /** `store` is used, and closed, in place of the one that the options name. A fork gives its parent's effects. */
  static async open(given: WorkspaceOptions, store?: Store, forked?: ForkOrigin): Promise<Session> {
    return new Session(await openEngine(given, store, forked));
  }

  private constructor({ options, engine, modules, revisions, family, newRunner }: OpenedEngine) {
    this.options = options;
    this.modules = modules;
    this.revisions = revisions;
    this.family = family;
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

  /** For tests: from now on, even tiny steps run ahead of their turn. */
  runAheadEagerly(): void {
    this.#engine.parallelism.isEager = true;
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
    // A step that was adopted from a fork may already have this key.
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
    const last = this.#engine.runner.timeline.exited;
    const exited = last && !runsOutOfOrder(last) ? last.step : undefined;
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
    return peekAfter(this.#trialTo(options), this.#engine, options.program ?? this.program, code, options);
  }

  /** Lists the variables. Stale steps are run first as a trial, and outdated previews are made again. */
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

  async describeTools(code?: string): Promise<string> {
    await this.effects.learnResultTypes();
    return this.effects.describe(code).trim();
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
    const { runner, parallelism } = this.#engine;
    await Promise.all([runner.close(), parallelism.trim(0), this.store.close()]);
  }

  #walk(given: Omit<WalkPlan, "program">): Promise<{ walk: Walk; warnings: string[] }> {
    const plan = { ...given, program: given.steps };
    return inSpan("esg.run", { "esg.steps": plan.steps.length, "esg.trial": !!plan.trial }, async () => {
      if (!plan.trial) await this.effects.recover();
      if (plan.runId !== undefined) await this.effects.beginRun(plan.runId);
      this.modules.refresh();
      const walk = new Walk(this.#engine, plan);
      await walk.go();
      this.modules.keepFingerprints();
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
    if (!this.shared && needsCollecting(this.#engine.results, this.program.steps))
      await this.#collect(DEFAULT_RETENTION);
  }

  async #collect(retention: Retention): Promise<Collected> {
    const batch = new Batch();
    const keys = await this.revisions.prune(batch);
    return collect(this.#engine, this.program.steps, keys.add((await this.nextExecKey()) ?? ""), retention, batch);
  }
}
