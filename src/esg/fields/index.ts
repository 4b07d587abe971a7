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
  /** What running the step would give. It may not be stored yet. */
  readonly rebased?: StepRecord;
  readonly changed?: ChangedField;
}

/** Each record's last verdict. A step is judged whenever the run looks ahead, and once more in its turn. */
const verdicts = new WeakMap<StepRecord, { situation: string; verdict: FieldVerdict }>();

/** The record's tokens must differ from the present ones in nothing but addresses. */
export async function judgeFields(
  step: Step,
  record: StepRecord,
  timeline: Timeline,
  results: Results,
): Promise<FieldVerdict> {
  const situation = timeline.situation(record.reads);
  const known = verdicts.get(record);
  if (known?.situation === situation) return known.verdict;
  let verdict: FieldVerdict = {};
  try {
    const match = new InputMatch(step, record, timeline, results, new ComparisonBudget(record.durationMs));
    const outcome = await match.compare();
    if ("pairing" in outcome) verdict = { rebased: await rebase(match, outcome.pairing, outcome.byName) };
    else verdict = { changed: findChangedField(match, outcome.difference, outcome.byName) };
  } catch (error) {
    if (!(error instanceof Unsure)) throw error;
  }
  verdicts.set(record, { situation, verdict });
  return verdict;
}
