/**
 * Tries a candidate, and judges it by its results.
 *
 * Invariant: a candidate that can be rejected without an outside write is rejected before any is asked for.
 * Guarded by test/workspace/fix/outside.test.ts.
 */
import { analyze } from "../../analyzer/analyze.ts";
import { isHold, yieldsToAgain } from "../../core/ledger.ts";
import type { RunReport, StepReport } from "../../core/report.ts";
import type { ProgramRunner } from "../../engine/interfaces.ts";
import type { Program } from "../../program/program.ts";
import { findNeeded } from "./candidate.ts";
import type { FixOptions } from "./types.ts";

/** A program and its results, step for step. */
export interface TrialOutcome {
  program: Program;
  report: RunReport;
}

export interface Objection {
  /** Quotes none of the program's data, which `detail` may. */
  reason: string;
  detail?: string;
  /** The failing step, under its id in the candidate, if it failed again. */
  failed?: StepReport;
  /** A call was not approved, so the candidate has no verdict. */
  unapproved?: boolean;
  /** The candidate came to a call that waits for a decision, which no trial can give. It has no verdict either. */
  held?: boolean;
}

export interface Trial extends TrialOutcome {
  objection?: Objection;
}

/** `key` is the step that failed in `base`. */
export async function tryCandidate(
  engine: Pick<ProgramRunner, "run">,
  base: TrialOutcome,
  key: string,
  program: Program,
  { approve, signal }: Pick<FixOptions, "approve"> & { signal: AbortSignal },
): Promise<Trial> {
  const made: string[] = [];
  const executed = new Map<string, StepReport>();
  const run = async (decide: FixOptions["approve"]): Promise<Trial> => {
    let refused: { stepId: string; description: string } | undefined;
    let isOver = false;
    const ask: FixOptions["approve"] = async (call) => {
      if (refused) return false;
      // It counts as refused until the answer comes, which may be after the trial has been stopped.
      refused = call;
      if (!(await decide?.(call)) || isOver) return false;
      refused = undefined;
      made.push(call.description);
      return true;
    };
    const report = await engine.run({ program, trial: { approve: ask }, retry: false, signal }).finally(() => {
      isOver = true;
    });
    signal.throwIfAborted();
    for (const step of report.steps) if (step.ran) executed.set(step.id, step);
    const trial = { program, report: { ...report, steps: report.steps.map((step) => executed.get(step.id) ?? step) } };
    // From the refused call on, a failure may be the refusal's doing.
    const objection = judge(base, key, trial, refused ? program.indexOf(refused.stepId) : program.steps.length);
    if (objection || !refused) return { ...trial, objection };
    const reason = `its trial needs approval for a call in "${refused.stepId}"`;
    return { ...trial, objection: { reason, detail: refused.description, unapproved: true } };
  };

  const first = await run(undefined);
  if (!first.objection?.unapproved || !approve) return first;
  const second = await run(approve);
  if (second.objection && made.length > 0) {
    second.objection.reason += `. Its trial made ${made.length} approved call(s), which cannot be undone`;
  }
  return second;
}

function errorOf({ error, reason }: StepReport): string {
  return error ? `${error.name}: ${error.message}` : reason;
}

/** The failing step must be ok, with every new step and every one that was. Only the first `settled` are looked at. */
function judge(base: TrialOutcome, key: string, trial: TrialOutcome, settled: number): Objection | undefined {
  const before = new Map(base.program.steps.map((step, at) => [step.key, base.report.steps[at]?.status]));
  const results = trial.report.steps.slice(0, settled).map((step, at) => ({ step, key: trial.program.steps[at]?.key }));
  for (const { step, key: own } of results) {
    if (step.status === "ok") continue;
    const detail = errorOf(step);
    const where = step.error?.line ? ` at line ${step.error.line}` : "";
    const status = before.get(own ?? "");
    // A step that was not ok before may come to wait: the run after the patch holds its call as any run would.
    if (isHold(step.error?.code) && (own === key || status === "ok" || status === undefined)) {
      const { code, message } = step.error;
      const mayRepeat = code === "once-refused" || yieldsToAgain(code);
      if (mayRepeat)
        return { reason: `"${step.id}" would make a call that may repeat an earlier one`, detail: message };
      return { reason: `"${step.id}" comes to a call that is held`, detail: message, held: true };
    }
    if (own === key) return { reason: `"${step.id}" still fails${where}`, detail, failed: step };
    if (status === "ok") return { reason: `it breaks "${step.id}"${where}, which was ok`, detail };
    if (status === undefined) return { reason: `its new step "${step.id}" fails${where}`, detail };
  }
  return findLostName(base.program, key, trial);
}

/**
 * The failing step must go on writing what later steps need, unless another changed step takes that over.
 * Any other changed step may stop writing a name, so long as some step above its readers does.
 */
function findLostName(base: Program, key: string, { program, report }: TrialOutcome): Objection | undefined {
  const old = new Map(base.steps.map((step) => [step.key, step.source]));
  const writes = (at: number, name: string): boolean =>
    analyze(program.steps[at]?.source ?? "").writes.has(name) ||
    (report.steps[at]?.writes.some((write) => write.name === name) ?? false);

  // In a split script, the statements that replace the failing one may all be new steps.
  const heir = program.steps.find((step) => step.key === key) ?? program.steps.findLast((step) => !old.has(step.key));

  for (const [index, step] of program.steps.entries()) {
    const source = old.get(step === heir ? key : step.key);
    if (source === undefined || source === step.source) continue;
    const dropped = new Set([...analyze(source).writes].filter((name) => !writes(index, name)));
    for (const name of findNeeded(program, index, dropped)) {
      const reader = program.steps.findIndex((later, at) => at > index && analyze(later.source).inputs.has(name));
      const isTakenOver = program.steps.slice(0, reader).some((other, at) => {
        return writes(at, name) && (step !== heir || !analyze(old.get(other.key) ?? "").writes.has(name));
      });
      if (!isTakenOver) return { reason: `"${step.id}" no longer writes ${name}, which a later step needs` };
    }
  }
  return undefined;
}
