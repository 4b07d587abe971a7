import { EsgError } from "../../core/errors.ts";
import { isHold } from "../../core/ledger.ts";
import type { StepTrace } from "../../core/trace.ts";
import type { CodeEvaluator, ResultsProber } from "../../engine/interfaces.ts";
import { investigate } from "../../feedback/investigate.ts";
import type { Diagnosis, Probe, ProgramView } from "../../feedback/types.ts";
import type { Program } from "../../program/program.ts";

/**
 * Diagnoses a step, or the first that fails, or else the first that is held. Steps up to it that are stale, or whose
 * failure is outdated, are first run as a trial, on recorded answers alone.
 */
export async function diagnose(
  engine: ResultsProber & CodeEvaluator,
  stepId?: string,
  signal?: AbortSignal,
): Promise<Diagnosis> {
  const { program } = engine;
  const end = stepId === undefined ? undefined : program.indexOf(program.step(stepId).id) + 1;
  let view = await viewOf(engine, program, signal);
  if (view.steps.slice(0, end).some(({ state, outdated }) => state === "stale" || outdated)) {
    await engine.catchUp({ at: stepId, signal, offline: true });
    view = await viewOf(engine, program, signal);
  }
  checkNotAborted(signal);
  const unrun = findUnrun(view);
  const id = stepId ?? findFirstFailure(view.steps.filter((step) => !unrun.has(step.id)))?.id;
  const obstacle = id === undefined ? [...unrun.values()][0] : unrun.get(id);
  if (obstacle !== undefined) {
    throw new EsgError(
      "not-run",
      `Step "${obstacle}" has yet to run, and needs a call that a diagnosis does not make. Run the program first.`,
    );
  }
  if (id === undefined) throw new EsgError("no-failure", "No step fails, so there is nothing to diagnose.");
  return diagnoseIn(view, id);
}

/** The steps whose last result does not come from the present code, each with the step that has yet to run. */
function findUnrun({ steps, graph }: ProgramView): Map<string, string> {
  const unrun = new Map<string, string>();
  for (const { id, state, reason } of steps) {
    if (state !== "stale" || unrun.has(id)) continue;
    const below = reason === "edited" || reason === "new" ? graph.getDescendants(id) : [];
    for (const each of [id, ...below]) if (!unrun.has(each)) unrun.set(each, id);
  }
  return unrun;
}

/** Diagnoses a step whose stored result is a failure; for a blocked step, the failure that blocks it. `program` is a candidate that has been run. */
export async function diagnoseStep(
  engine: ResultsProber,
  stepId: string,
  program = engine.program,
): Promise<Diagnosis> {
  return diagnoseIn(await viewOf(engine, program), program.step(stepId).id);
}

/** Diagnoses code that `exec` has dropped. Returns undefined if it no longer fails, or if a step has taken its id. */
export async function diagnoseDropped(
  engine: ResultsProber & CodeEvaluator & { nextExecKey(): Promise<string | undefined> },
  id: string,
  code: string,
  signal?: AbortSignal,
): Promise<Diagnosis | undefined> {
  if (engine.program.indexOf(id) >= 0) return undefined;
  // Its result is stored under the key that the next `exec` will inherit.
  const program = engine.program.set(id, code, { key: await engine.nextExecKey() });
  await engine.catchUp({ program, signal });
  signal?.throwIfAborted();
  const state = (await engine.trace(program)).steps.at(-1)?.state;
  return state === "failed" ? diagnoseStep(engine, id, program) : undefined;
}

/** The view that `proposeRulePatches` takes. */
export async function viewOf(
  engine: ResultsProber,
  program: Program = engine.program,
  signal?: AbortSignal,
): Promise<ProgramView> {
  const trace = await engine.trace(program);
  const prober = await engine.prober(program, signal);
  const probe: Probe = async (source, where) => {
    checkNotAborted(signal);
    return prober.clone(source, where);
  };
  return {
    steps: trace.steps,
    graph: trace.graph,
    readsOf: (id) => trace.readsOf(id),
    variables: (at) => trace.variables(at),
    probe,
    isAvailable: (specifier) => engine.isModuleAvailable(specifier),
  };
}

export function diagnoseIn(view: ProgramView, stepId: string): Promise<Diagnosis> {
  const roots = findRootFailures(view.steps);
  const failed = view.steps.find(({ id }) => id === (roots.get(stepId) ?? stepId));
  const error = failed?.report?.error;
  if (!failed || !error) {
    const other = view.steps.find(isBroken);
    const hint = other ? ` Step "${other.id}" does.` : "";
    throw new EsgError("no-failure", `Step "${stepId}" does not fail, so there is nothing to diagnose.${hint}`);
  }
  const blocked = [...roots].filter(([, root]) => root === failed.id).map(([id]) => id);
  return investigate(view, failed.id, error, blocked);
}

const isBroken = ({ state, report }: StepTrace): boolean => state === "failed" && !isHold(report?.error?.code);

function findFirstFailure(steps: readonly StepTrace[]): StepTrace | undefined {
  return steps.find(isBroken) ?? steps.find(({ state }) => state === "failed");
}

/** For each step that is blocked, or held because one above it failed, the failed step at the head of its chain. */
function findRootFailures(steps: readonly StepTrace[]): Map<string, string> {
  const roots = new Map<string, string>();
  for (const [at, { id, state, reason, report }] of steps.entries()) {
    const blocker = reason.replace(/^blocked by /, "");
    if (state === "blocked") roots.set(id, roots.get(blocker) ?? blocker);
    else if (state === "failed" && report?.error?.code === "after-failure") {
      roots.set(id, findFirstFailure(steps.slice(0, at))?.id ?? id);
    }
  }
  return roots;
}

function checkNotAborted(signal: AbortSignal | undefined): void {
  if (signal?.aborted) throw new EsgError("interrupted", "The diagnosis was interrupted.");
}
