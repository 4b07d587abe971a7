import { EsgError } from "../model/errors.ts";
import { readAttempts } from "../workspace/attempts.ts";
import { diagnoseStep } from "../workspace/diagnose.ts";
import type { Session } from "../workspace/session.ts";
import { renderPage } from "./page.ts";
import type { ReportOptions, ReportStep } from "./types.ts";

const MAX_STEPS = 10_000;
/** A diagnosis looks into the sandbox, which can take as long as the step did. */
const MAX_DIAGNOSES = 25;

/** The stored results as one HTML page. It changes nothing in the workspace. */
export async function report(session: Session, { title }: ReportOptions = {}): Promise<string> {
  if (session.program.steps.length > MAX_STEPS) {
    throw new EsgError("report-too-large", 'A report holds at most 10,000 steps. Use "esg status" or "esg graph".');
  }
  const trace = await session.trace();
  const attempts = await readAttempts(session);
  const steps: ReportStep[] = [];
  let diagnoses = 0;
  for (const step of trace.steps) {
    const isDiagnosed = step.state === "failed" && diagnoses++ < MAX_DIAGNOSES;
    steps.push({
      ...step,
      reads: trace.readsOf(step.id),
      patches: attempts.get(step.id) ?? [],
      diagnosis: isDiagnosed ? await diagnoseStep(session, step.id) : undefined,
    });
  }
  return renderPage({ title: String(title ?? session.options.name ?? "Program"), steps, edges: trace.graph.edges });
}
