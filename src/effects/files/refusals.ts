/** Warns of file operations that were refused, where the code caught that. A glob would otherwise just find nothing. */
import type { Step } from "../../core/step.ts";
import type { Basis, Tape } from "../types.ts";

/** A refusal that the step's own error gives needs no warning too. */
export function dropReportedRefusals(calls: readonly { basis?: Basis }[], error: string | undefined): void {
  for (const { basis } of calls)
    if (basis?.type === "file" && basis.refusal && error?.includes(basis.refusal)) delete basis.refusal;
}

/** One warning for each grant that is missing. */
export function describeCaughtRefusals(step: Step, tape: Tape | undefined): string[] {
  const refusals = (tape?.calls ?? []).flatMap(({ basis }) => (basis.type === "file" && basis.refusal) || []);
  return [...Map.groupBy(refusals, (message) => message.replace(/^.* is not allowed/s, "")).values()].map(
    ([first]) => `${step.id} went on without a file, so its result may be incomplete. ${first}`,
  );
}
