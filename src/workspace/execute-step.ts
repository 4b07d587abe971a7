import type { StepError, StepReport } from "../core/report.ts";
import type { CodeEvaluator, ProgramRunner } from "../engine/interfaces.ts";

export interface ExecutionResult {
  stepId: string;
  success: boolean;
  /** Clones of the values that this step wrote. One that cannot be cloned, such as a function, is given as its preview. */
  namespace: Record<string, unknown>;
  stdout: string;
  value?: string;
  error?: StepError;
}

export async function executeStep(
  engine: ProgramRunner & CodeEvaluator,
  id: string,
  source: string,
): Promise<ExecutionResult> {
  await engine.revisions.commit(engine.program.set(id, source), { type: "set", id });
  const { steps } = await engine.run({ retry: id });
  const { status, reason, writes, stdout, value, error } = steps[engine.program.indexOf(id)] as StepReport;
  const values: [string, unknown][] = [];
  for (const { name, preview } of writes)
    values.push([name, ((await engine.peek(name, { at: id, clone: true })).clone ?? [preview])[0]]);
  const message = `The step is ${reason}, which failed`;
  const failure =
    status === "blocked" ? { name: "Error", message, stack: `Error: ${message}`, code: "blocked" } : error;
  return {
    stepId: id,
    success: status === "ok",
    namespace: Object.fromEntries(values),
    stdout,
    value,
    error: failure,
  };
}
