import { analyze } from "../analyzer/analyze.ts";
import { EsgError } from "../core/errors.ts";
import { isHold, type LedgerCall, type StepCall } from "../core/ledger.ts";
import type { LedgerReader, ResultsProber, StoreAccess } from "../engine/interfaces.ts";
import type { Trace } from "../esg/trace.ts";
import { renderPage } from "../render/report/page.ts";
import type { ReportCall, ReportOptions, ReportStep } from "../render/report/types.ts";
import { diagnoseIn, viewOf } from "./diagnose/diagnose.ts";
import { readAttempts } from "./fix/attempts.ts";

const MAX_STEPS = 10_000;
/** A diagnosis looks into the sandbox, which can take as long as the step did. */
const MAX_DIAGNOSES = 25;

/** The stored results as one HTML page. It runs no stale step, makes no call and stores nothing. */
export async function report(
  engine: ResultsProber & LedgerReader & StoreAccess<"list">,
  { title, file }: ReportOptions = {},
): Promise<string> {
  const { program } = engine;
  if (program.steps.length > MAX_STEPS) {
    throw new EsgError("report-too-large", 'A report holds at most 10,000 steps. Use "esg status" or "esg graph".');
  }
  const ledger = new Map((await engine.calls()).map((call) => [call.id, call]));
  const trace = await (await engine.trace()).addFields();
  const view = await viewOf(engine);
  const attempts = await readAttempts(engine);
  const staleCauses = findStaleCauses(trace);
  const steps: ReportStep[] = [];
  let diagnoses = 0;
  for (const step of trace.steps) {
    const { id, report } = step;
    const isHeld = isHold(report?.error?.code);
    const failedBefore = report?.error && !isHeld ? staleCauses.get(id) : undefined;
    // After an edit, a diagnosis would explain the old error by the new code.
    const isDiagnosed = step.state === "failed" && !isHeld && !failedBefore && diagnoses++ < MAX_DIAGNOSES;
    const patches = attempts.get(id) ?? [];
    steps.push({
      ...step,
      state: step.state === "failed" && isHeld ? "waiting" : step.state,
      firstLine: file === undefined ? 1 : program.lineOf(id),
      reads: trace.readsOf(id),
      defines: step.state === "fresh" ? step.binds : [...analyze(step.source).declares],
      failedBefore,
      outsideCalls: engine.effects
        .callsOf(trace.recordOf(id)?.tape, true)
        .map((call) => ({ ...call, decision: findDecision(call, ledger.get(call.id)) })),
      diagnosis: isDiagnosed ? await diagnoseIn(view, id) : undefined,
      patches,
      isPatched: patches.some(({ fate, changed }) => fate === "in-force" && changed.includes(id)),
    });
  }
  return renderPage({
    title: String(title ?? engine.options.name ?? "Program"),
    file: file === undefined ? undefined : String(file),
    steps,
    edges: trace.graph.edges,
  });
}

function findDecision({ how }: StepCall, now: LedgerCall | undefined): ReportCall["decision"] {
  if (how !== "held" || !now) return undefined;
  if (now.approved) return "approved";
  if (now.hold) return undefined;
  return now.state === "denied" ? "denied" : "settled";
}

/** For each step whose result may be out of date, the stale step that makes it so: itself, or the first above it. */
function findStaleCauses({ steps, graph }: Trace): Map<string, { id: string; reason: string }> {
  const causes = new Map<string, { id: string; reason: string }>();
  for (const { id, state, reason } of steps) {
    if (state !== "stale") continue;
    const below = causes.has(id) ? [] : graph.getDescendants(id);
    causes.set(id, { id, reason });
    for (const other of below) if (!causes.has(other)) causes.set(other, { id, reason });
  }
  return causes;
}
