/** Warns of file operations that were refused, where the code caught that. A glob would otherwise just find nothing. */
import type { Step } from "../../core/step.ts";
import type { Tape } from "../types.ts";

/** One warning for each grant that is missing. */
export function describeCaughtRefusals(step: Step, tape: Tape | undefined, outcome: "ok" | "failed"): string[] {
  // A step that failed right after a refusal has that for its error.
  const calls = tape?.calls.slice(0, outcome === "ok" ? undefined : -1) ?? [];
  const refusals = calls.flatMap(({ basis }) => (basis.type === "file" && basis.refusal) || []);
  return [...Map.groupBy(refusals, (message) => message.replace(/^.* is not allowed/s, "")).values()].map(
    ([first]) => `${step.id} went on without a file, so its result may be incomplete. ${first}`,
  );
}
