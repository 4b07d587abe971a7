import { investigate } from "../feedback/investigate.ts";
import type { Diagnosis, Probe, ProgramView } from "../feedback/types.ts";
import { EsgError } from "../model/errors.ts";
import type { StepTrace } from "../model/trace.ts";
import type { Program } from "../program/program.ts";
import type { Session } from "./session.ts";

const PROBE_TIMEOUT_MS = 10_000;

/** Diagnoses a step, or the first that fails. Stale steps up to it are first run as a trial. */
export async function diagnose(session: Session, stepId?: string, signal?: AbortSignal): Promise<Diagnosis> {
  await session.catchUp({ at: stepId, signal });
  checkNotAborted(signal);
  const view = await viewOf(session, session.program, signal);
  const id = stepId ?? view.steps.find(({ state }) => state === "failed")?.id;
  if (id === undefined) throw new EsgError("no-failure", "No step fails, so there is nothing to diagnose.");
  return diagnoseIn(view, id);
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
  const timeoutMs = Math.min(PROBE_TIMEOUT_MS, session.options.limits?.timeoutMs ?? PROBE_TIMEOUT_MS);
  const probe: Probe = async (source, where) => {
    checkNotAborted(signal);
    return (await session.peek(source, { ...where, program, timeoutMs, signal, clone: true })).clone?.[0];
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
    const other = view.steps.find(({ state }) => state === "failed");
    const hint = other ? ` Step "${other.id}" does.` : "";
    throw new EsgError("no-failure", `Step "${stepId}" does not fail, so there is nothing to diagnose.${hint}`);
  }
  const blocked = [...roots].filter(([, root]) => root === failed.id).map(([id]) => id);
  return investigate(view, failed.id, error, blocked);
}

/** For each blocked step, the failed step at the head of its chain. */
function findRootFailures(steps: readonly StepTrace[]): Map<string, string> {
  const roots = new Map<string, string>();
  for (const { id, state, reason } of steps) {
    const blocker = reason.replace(/^blocked by /, "");
    if (state === "blocked") roots.set(id, roots.get(blocker) ?? blocker);
  }
  return roots;
}

function checkNotAborted(signal: AbortSignal | undefined): void {
  if (signal?.aborted) throw new EsgError("interrupted", "The diagnosis was interrupted.");
}
