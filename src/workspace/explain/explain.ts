/** Says why a step last ran, and how a variable came by its value. It reads stored results, and runs no stale step. */
import { closest, distance } from "fastest-levenshtein";
import { EsgError } from "../../core/errors.ts";
import type { NameRead, StepState, StepTrace, Variable } from "../../core/trace.ts";
import type { ResultsProber } from "../../engine/interfaces.ts";
import type { Trace } from "../../esg/trace.ts";

export interface StepExplanation {
  id: string;
  state: StepState;
  /** Why it is in that state. */
  reason: string;
  /** Its last run, then the run that caused that one, and so on. Empty if it never ran. */
  causes: { step: string; reason: string; time: number; ranSince?: true }[];
  reads: NameRead[];
}

export interface NameExplanation extends Variable {
  /** In program order, each with the value as it left it. */
  history: { step: string; action: "set" | "changed"; state: StepState; preview?: string; reads: string[] }[];
}

/** A word can be both a step and a variable. */
export interface Explanation {
  step?: StepExplanation;
  variable?: NameExplanation;
}

/** Each preview costs a walk down the program, so only the latest entries have one. */
const MAX_PREVIEWS = 50;

export async function why(engine: ResultsProber, target: string): Promise<Explanation> {
  const trace = await engine.trace();
  const steps = new Map(trace.steps.map((step) => [step.id, step]));
  const step = steps.get(target);
  const variables = trace.variables();
  const variable = variables.find(({ name }) => name === target);
  if (!step && !variable) throw unknownTarget(target, trace, [...steps.keys(), ...variables.map(({ name }) => name)]);
  if (step) await trace.addFields([target]);
  return {
    ...(step && { step: explainStep(trace, step, steps) }),
    ...(variable && { variable: await explainName(engine, trace, variable) }),
  };
}

export function unknownTarget(target: string, trace: Trace, known: string[], what = "step or variable"): EsgError {
  const wanted = String(target).slice(0, 200);
  const near = known.length > 0 ? closest(wanted, known) : undefined;
  const hint =
    near !== undefined && distance(wanted, near) <= Math.max(2, wanted.length / 3) ? ` Did you mean "${near}"?` : "";
  const next = trace.status.upToDate
    ? '"esg show" lists the variables.'
    : 'Only steps that have run define variables, and "esg status" lists those that have not.';
  return new EsgError("unknown-name", `There is no ${what} ${JSON.stringify(wanted)}.${hint} ${next}`);
}

function explainStep(trace: Trace, step: StepTrace, steps: ReadonlyMap<string, StepTrace>): StepExplanation {
  const causes: StepExplanation["causes"] = [];
  const seen = new Set<StepTrace>();
  for (
    let link: StepTrace | undefined = step;
    link?.cause && !seen.has(link);
    link = steps.get(link.cause.step ?? "")
  ) {
    seen.add(link);
    const { reason, time } = link.cause;
    // Only a step's latest cause is stored. If that is newer than the run being explained, it belongs to a later run.
    const ranSince = time > (causes.at(-1)?.time ?? Infinity);
    causes.push({ step: link.id, reason, time, ...(ranSince && { ranSince }) });
    if (ranSince) break;
  }
  const { id, state, reason } = step;
  return { id, state, reason, causes, reads: trace.readsOf(id).filter(({ madeBy }) => madeBy !== undefined) };
}

async function explainName(engine: ResultsProber, trace: Trace, variable: Variable): Promise<NameExplanation> {
  const { name, madeBy, changedBy } = variable;
  const changers = new Set(changedBy);
  const writers = trace.steps.filter(
    ({ id, binds, mutates }) => id === madeBy || changers.has(id) || binds.includes(name) || mutates.includes(name),
  );
  const firstStale = trace.steps.findIndex(({ state }) => state === "stale");
  const prober = await engine.prober();
  /** A change through an alias stores no preview for this name, so the preview is made from the stored value. */
  const previewAt = async (id: string): Promise<string | undefined> => {
    const [known, isCurrent] = trace.describeVariables(id).find(([each]) => each.name === name) ?? [];
    if (!known || isCurrent) return known?.preview;
    const wouldRun = firstStale >= 0 && firstStale <= engine.program.indexOf(id);
    return wouldRun ? undefined : prober.preview(name, { at: id });
  };
  const history: NameExplanation["history"] = [];
  for (const [at, { id, state, binds }] of writers.entries()) {
    history.push({
      step: id,
      action: id === madeBy || binds.includes(name) ? "set" : "changed",
      state,
      preview: at >= writers.length - MAX_PREVIEWS ? await previewAt(id) : undefined,
      reads: trace.readsOf(id).flatMap((read) => (read.madeBy === undefined ? [] : read.name)),
    });
  }
  return { ...variable, preview: history.at(-1)?.preview ?? variable.preview, history };
}
