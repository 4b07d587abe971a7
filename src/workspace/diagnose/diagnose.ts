import { EsgError } from "../../core/errors.ts";
import { isHold } from "../../core/ledger.ts";
import type { StepTrace } from "../../core/trace.ts";
import type { Session } from "../../engine/session.ts";
import { investigate } from "../../feedback/investigate.ts";
import type { Diagnosis, Probe, ProgramView } from "../../feedback/types.ts";
import type { Program } from "../../program/program.ts";
import { Prober } from "./probe.ts";

/**
 * Diagnoses a step, or the first that fails, or else the first that is held. Stale steps up to it are first run as a
 * trial, on recorded answers alone.
 */
export async function diagnose(session: Session, stepId?: string, signal?: AbortSignal): Promise<Diagnosis> {
  const { program } = session;
  const end = stepId === undefined ? undefined : program.indexOf(program.step(stepId).id) + 1;
  let view = await viewOf(session, program, signal);
  if (view.steps.slice(0, end).some(({ state }) => state === "stale")) {
    await session.catchUp({ at: stepId, signal, offline: true });
    view = await viewOf(session, program, signal);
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
export async function diagnoseStep(session: Session, stepId: string, program = session.program): Promise<Diagnosis> {
  return diagnoseIn(await viewOf(session, program), program.step(stepId).id);
}

/** The view that `proposeRulePatches` takes. */
export async function viewOf(
  session: Session,
  program: Program = session.program,
  signal?: AbortSignal,
): Promise<ProgramView> {
  const trace = await session.trace(program);
  const prober = new Prober(session, program, signal);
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
    isAvailable: (specifier) => session.modules.isAvailable(specifier),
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
