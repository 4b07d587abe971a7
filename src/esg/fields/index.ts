/** The second chance of a record whose inputs have changed as wholes. It is loaded only when a record needs one. */
import type { Step } from "../../core/step.ts";
import type { StepRecord } from "../record.ts";
import type { Results } from "../results.ts";
import type { Timeline } from "../timeline.ts";
import { InputMatch } from "./match.ts";
import { type ChangedField, findChangedField } from "./reason.ts";
import { rebase } from "./rebase.ts";
import { ComparisonBudget, Unsure } from "./unsure.ts";

/** With neither, the step depends on whole values. */
export interface FieldVerdict {
  /** What running the step would give. It is not stored yet. */
  readonly rebased?: StepRecord;
  readonly changed?: ChangedField;
}

export async function judgeFields(
  step: Step,
  record: StepRecord,
  timeline: Timeline,
  results: Results,
): Promise<FieldVerdict> {
  try {
    const match = new InputMatch(step, record, timeline, results, new ComparisonBudget(record.durationMs));
    const outcome = await match.compare();
    if ("pairing" in outcome) return { rebased: await rebase(match, outcome.pairing, outcome.byName) };
    return { changed: findChangedField(match, outcome.difference, outcome.byName) };
  } catch (error) {
    if (error instanceof Unsure) return {};
    throw error;
  }
}
