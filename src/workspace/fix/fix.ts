/**
 * Repairs a program, one failure after another, until it is green or stuck.
 *
 * Invariant: the program changes only to a candidate that passed its trial. Each such change makes one more step ok
 * and none fail, so the loop ends. Guarded by test/workspace/fix/.
 */

import { EsgError, messageOf } from "../../core/errors.ts";
import { isHold } from "../../core/ledger.ts";
import type { RunReport, StepReport } from "../../core/report.ts";
import type { Diagnosis } from "../../feedback/types.ts";
import { checkPrice } from "../../llm/prices.ts";
import { checkEffort } from "../../llm/settings.ts";
import { addUsage, NO_USAGE } from "../../llm/usage.ts";
import { createAsker, type PatchModel } from "../../patch/ask.ts";
import type { Program } from "../../program/program.ts";
import { diagnoseStep } from "../diagnose/diagnose.ts";
import { resolveBounds } from "./bounds.ts";
import { diffOf } from "./candidate.ts";
import { Repair, type RepairContext, type RepairEngine } from "./repair.ts";
import type { TrialOutcome } from "./trial.ts";
import type { FixOptions, FixReport, Stuck, StuckCode } from "./types.ts";

/** These reasons for giving up concern one failure only, so repair goes on to the next failure. */
const LOCAL = new Set<string>([
  "no-rule",
  "no-api-key",
  "attempts",
  "repeated",
  "prompt-size",
  "approval",
  "held",
  "cost",
  "tokens",
  "grant",
]);

export interface FixSetting {
  /** The program's name in diffs. */
  label?: string;
  /** Called before a patch is kept. If it throws, the patch is not. */
  save?(text: string): Promise<void>;
  /** In place of the model that the options name. */
  asker?(): Promise<PatchModel>;
  /** For a dry run: what to repair in place of the workspace's program. */
  program?: Program;
  /**
   * The caller's own diagnosis. The prompt includes its issue as well as the one that esg finds from the actual values.
   */
  diagnosis?: Diagnosis;
}

export interface FixResult {
  report: FixReport;
  /** The program of `report.source`. */
  program: Program;
  /**
   * An error that stopped the repair itself, such as a missing API key. The report still says what was done before it.
   */
  error?: unknown;
}

export async function fix(
  engine: RepairEngine,
  options: FixOptions = {},
  setting: FixSetting = {},
): Promise<FixResult> {
  const context = createContext(engine, options, setting);
  const original = setting.program ?? engine.program;
  const wanted = options.step === undefined ? undefined : original.step(options.step).key;
  const { signal, onEvent } = options;
  // A failure is tried again first: one that has passed by itself would make any patch look right.
  const first = context.keep ? {} : { program: original, trial: {}, retry: false };
  let current: TrialOutcome = { program: original, report: await engine.run({ ...first, signal, onEvent }) };
  context.signal = AbortSignal.any([AbortSignal.timeout(context.bounds.timeMs), ...(signal ? [signal] : [])]);

  const stuck = new Map<string, Stuck>();
  let prompt: FixReport["prompt"];
  let error: unknown;
  for (;;) {
    const step = await findNextFailure(engine, current, wanted, stuck);
    if (!step) break;
    const { key } = current.program.step(step.id);
    try {
      context.signal.throwIfAborted();
      if (step.error?.code === "needs-approval" && !context.keep) {
        throw new EsgError("approval", 'It has an outside write still to make. Run "esg run" first.');
      }
      if (isHold(step.error?.code)) throw new EsgError("held", `It waits, and needs no patch: ${step.error.message}`);
      const diagnosis = await diagnoseStep(engine, step.id, current.program);
      const told = setting.diagnosis;
      if (told?.stepId === step.id && !diagnosis.issue.includes(told.issue)) diagnosis.issue += ` ${told.issue}`;
      onEvent?.({ type: "failure", stepId: step.id, issue: diagnosis.issue });
      const repair = new Repair(context, current, diagnosis);
      if (options.showPrompt) {
        prompt = await repair.prompt();
        break;
      }
      const proven = await repair.run();
      // The trial's results are reused. This run puts their files on disk.
      const report = context.keep ? await engine.run({ retry: false, signal, onEvent }) : proven.report;
      current = { program: proven.program, report: withWork(withWork(report, proven), current, proven.program) };
      signal?.throwIfAborted();
      if (proven.report.steps.some(({ status }, at) => status === "ok" && report.steps[at]?.status !== "ok")) {
        throw new EsgError("unstable", 'The patch passed its trial, but not the run after it. "esg run" shows why.');
      }
    } catch (thrown) {
      const { code, message } = explain(thrown, context);
      stuck.set(key, { stepId: step.id, code, message });
      if (code === "no-api-key" || code === "error") error = thrown;
      if (!LOCAL.has(code)) break;
    }
  }

  const { program, report } = current;
  const isOk = (key: string): boolean => resultOf(current, key)?.status === "ok";
  // A patch for one failure may have mended another that was given up.
  const left = [...stuck].filter(([key, { code }]) => !LOCAL.has(code) || !isOk(key)).map(([, why]) => why);
  const { attempts } = context;
  return {
    report: {
      ok: wanted && resultOf(current, wanted) ? isOk(wanted) : report.ok,
      attempts,
      stuck: left,
      diff: diffOf(original, program, context.label),
      source: program.text,
      report,
      usage: attempts.map((attempt) => attempt.usage).reduce(addUsage, NO_USAGE),
      prompt,
    },
    program,
    error: left.some(({ code }) => code === "no-api-key" || code === "error") ? error : undefined,
  };
}

function createContext(engine: RepairEngine, options: FixOptions, setting: FixSetting): RepairContext {
  const { label = "program", save } = setting;
  const { model, effort } = options;
  checkEffort(effort);
  checkPrice(options.price);
  const isModel = ["string", "function"].includes(typeof model) || typeof Object(model).reply === "function";
  if (model !== undefined && model !== false && !isModel) {
    throw new EsgError(
      "bad-option",
      "model must be a model's name, a model, a function from messages to text, or false.",
    );
  }
  let asker: Promise<PatchModel> | undefined;
  const keep = async (program: Program, description: string): Promise<void> => {
    // The file is the source of truth: after a crash between these two, the next run loads the patch from it.
    await save?.(program.text);
    await engine.revisions.commit(program, { type: "replace", note: `fix: ${description}` });
  };
  return {
    engine,
    options,
    bounds: resolveBounds(options.bounds),
    signal: options.signal ?? new AbortController().signal,
    label,
    attempts: [],
    asker: () => {
      asker ??= setting.asker?.() ?? createAsker(model || undefined, effort);
      return asker;
    },
    keep: options.dryRun || options.showPrompt ? undefined : keep,
  };
}

function resultOf({ program, report }: TrialOutcome, key: string): StepReport | undefined {
  return report.steps[program.steps.findIndex((step) => step.key === key)];
}

/** The first failure that has not been given up. With `wanted`, the one that keeps that step from being ok. */
async function findNextFailure(
  engine: RepairEngine,
  outcome: TrialOutcome,
  wanted: string | undefined,
  stuck: ReadonlyMap<string, Stuck>,
): Promise<StepReport | undefined> {
  const { program, report } = outcome;
  // A step that waits for a failure above it goes ahead by itself once that is mended.
  const open = report.steps.filter((step) => {
    return step.status === "failed" && !waitsForFailure(step) && !stuck.has(program.step(step.id).key);
  });
  if (wanted === undefined || open.length === 0) return open[0];
  const step = resultOf(outcome, wanted);
  if (!step || step.status === "ok") return undefined;
  const id = step.status === "blocked" ? (await diagnoseStep(engine, step.id, program)).stepId : step.id;
  const at = program.indexOf(id);
  if (waitsForFailure(report.steps[at])) return open.find((failed) => program.indexOf(failed.id) < at);
  return open.find((failed) => failed.id === id);
}

const waitsForFailure = (step: StepReport | undefined): boolean => step?.error?.code === "after-failure";

/**
 * Adds to `report` the executions that `earlier` made during this repair, for the steps whose results `report` reused.
 */
function withWork(report: RunReport, earlier: TrialOutcome, program: Program = earlier.program): RunReport {
  const done = new Map(earlier.program.steps.map(({ key }, at) => [key, earlier.report.steps[at]]));
  const steps = report.steps.map((step, at) => {
    const work = done.get(program.steps[at]?.key ?? "");
    if (step.ran || !work?.ran || work.status !== step.status) return step;
    return { ...step, ran: true, reason: work.reason, durationMs: work.durationMs, savedMs: 0 };
  });
  return { ...report, steps };
}

function explain(thrown: unknown, { signal, options, bounds }: RepairContext): { code: StuckCode; message: string } {
  if (options.signal?.aborted) return { code: "interrupted", message: "The repair was interrupted." };
  if (signal.aborted && (thrown === signal.reason || (thrown instanceof EsgError && thrown.code === "interrupted"))) {
    return { code: "time", message: `The time bound of ${bounds.timeMs} ms has passed. --max-time raises it.` };
  }
  const code = thrown instanceof EsgError && LOCAL.has(thrown.code) ? (thrown.code as StuckCode) : "error";
  return { code, message: messageOf(thrown) };
}
