/** Repair as a part on its own: a dry run of `fix` on what an `Executor` has run. */

import { EsgError } from "../core/errors.ts";
import type { ExecutionStateGraph } from "../esg/graph.ts";
import type { Diagnosis } from "../feedback/types.ts";
import { Executor } from "./executor.ts";
import type { FixOptions, FixReport } from "./fix/types.ts";

export interface PatchRequest extends Omit<FixOptions, "step" | "dryRun" | "showPrompt"> {
  diagnosis: Diagnosis;
  /** Gives the code of any step that the executor has not run. */
  esg: ExecutionStateGraph;
  executor: Executor;
  /** The default is the diagnosis's step. */
  stepId?: string;
}

export interface GeneratedPatch extends Pick<FixReport, "diff" | "attempts" | "usage"> {
  stepId: string;
  /** The step's code after the patch. It is as it was if the fault lay wholly in other steps. */
  patchedSource: string;
  /** Every step that the patch changes or adds, in program order. */
  changes: { stepId: string; source: string }[];
}

/** Gives a patch that has passed its trial, and applies nothing. Throws "no-patch" if none passes. */
export async function generatePatch(request: PatchRequest): Promise<GeneratedPatch> {
  const { diagnosis, esg, executor, stepId = diagnosis?.stepId, ...options } = request;
  if (!(executor instanceof Executor) || !diagnosis || !Array.isArray(esg?.steps)) {
    throw new EsgError(
      "bad-option",
      "generatePatch needs { diagnosis, esg, executor }, as diagnose and the classes give.",
    );
  }
  const { internal } = await executor.open();
  let { program } = await internal.latest();
  for (const [at, id] of esg.steps.entries()) {
    if (program.indexOf(id) < 0) program = program.set(id, esg.sourceOf(id), { after: esg.steps[at - 1] ?? null });
  }
  const { key } = program.step(stepId);
  const result = await internal.fix({ ...options, step: stepId, dryRun: true }, { program, diagnosis });
  if (result.error) throw result.error;
  const { ok, diff, stuck, attempts, usage } = result.report;
  if (!ok || !diff) {
    const last = attempts.at(-1)?.reason;
    const why = ok ? "It does not fail." : `${stuck[0]?.message}${last ? ` The last attempt: ${last}.` : ""}`;
    throw new EsgError("no-patch", `There is no patch for "${stepId}". ${why}`);
  }
  const before = new Map(program.steps.map((step) => [step.key, step.source]));
  const { steps } = result.program;
  return {
    stepId,
    patchedSource: steps.find((step) => step.key === key)?.source ?? "",
    changes: steps
      .filter((step) => before.get(step.key) !== step.source)
      .map(({ id, source }) => ({ stepId: id, source })),
    diff,
    attempts,
    usage,
  };
}
