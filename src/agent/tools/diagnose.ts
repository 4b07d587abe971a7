/** Diagnoses for a model, also of the code that `execute_code` has just dropped, which is in no program. */
import type { Diagnosis } from "../../feedback/types.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { firstOf, oneLine } from "./abridge.ts";

export const lastDropped = new WeakMap<Workspace, { id: string; code: string }>();

export async function diagnoseForModel(workspace: Workspace, id?: string, signal?: AbortSignal): Promise<string> {
  const dropped = lastDropped.get(workspace);
  if (dropped && (id === undefined || id === dropped.id)) {
    const diagnosis = await workspace.internal.diagnoseDropped(dropped.id, dropped.code, signal);
    if (diagnosis) return `${describe(diagnosis)}\n${dropped.id} is the code that execute_code did not add.`;
  }
  try {
    return describe(await workspace.diagnose(id, { signal }));
  } catch (error) {
    if (Object(error).code === "no-failure") return (error as Error).message;
    throw error;
  }
}

function describe({ stepId, issue, place, values, suspects, blockedSteps }: Diagnosis): string {
  const involved = values.map(({ expression, shape, sample, madeBy, changedBy }) => {
    const changed = changedBy.length > 0 ? `, changed by ${firstOf(changedBy, 5).join(", ")}` : "";
    const example = sample ? `, as in ${oneLine(sample, 300)}` : "";
    return `${oneLine(expression, 100)} is ${oneLine(shape, 300)}${example}${madeBy ? ` (from ${madeBy}${changed})` : ""}`;
  });
  const ranked = suspects.map((suspect) => `  ${suspect.stepId} ${oneLine(suspect.reason, 200)}`);
  return [
    `Step ${stepId} fails: ${oneLine(issue, 600)}`,
    ...(place ? [`at line ${place.line} of ${place.stepId}: ${oneLine(place.code.trim(), 200)}`] : []),
    ...firstOf(involved, 6),
    "May be at fault, likeliest first:",
    ...firstOf(ranked, 5),
    ...(blockedSteps.length > 0 ? [`Blocked: ${firstOf(blockedSteps, 10).join(", ")}`] : []),
  ].join("\n");
}
