import { analyze } from "../analyzer/analyze.ts";
import type { StepError } from "../core/report.ts";
import { framesOf, kindOf } from "./classify.ts";
import { Evidence } from "./evidence.ts";
import { conclude, type Findings, type StepFailure } from "./findings.ts";
import { explainConstAssignment, explainRunaway, explainUnknownName } from "./names.ts";
import type { Diagnosis, ProgramView } from "./types.ts";
import { explainValues } from "./values.ts";

function failureOf(evidence: Evidence, stepId: string, error: StepError): StepFailure {
  const sourceOf = (id: string): string | undefined =>
    evidence.positionOf(id) < 0 ? undefined : evidence.step(id).source;
  const frames = framesOf(error, stepId, sourceOf);
  const parses = error.name !== "SyntaxError" || !analyze(evidence.step(stepId).source).syntaxError;
  return { stepId, error, kind: parses ? kindOf(error, frames[0]) : "syntax", frames };
}

export async function investigate(
  view: ProgramView,
  stepId: string,
  error: StepError,
  blocked: string[],
): Promise<Diagnosis> {
  const evidence = new Evidence(view);
  const failure = failureOf(evidence, stepId, error);
  return conclude(failure, await explain(evidence, failure), view.graph, blocked);
}

function explain(evidence: Evidence, failure: StepFailure): Findings | Promise<Findings> {
  const { kind, error } = failure;
  if (error.code === "interrupted" || error.code === "crashed") return {};
  switch (kind) {
    case "syntax":
    case "refused-grant":
    case "denied":
    case "held":
      return {};
    case "missing-module": {
      const name = /"([^"]+)"/.exec(error.message)?.[1];
      return name === undefined ? {} : { missing: { what: "module", name, available: [] } };
    }
    case "unknown-name":
      return explainUnknownName(evidence, failure);
    case "const-assignment":
      return explainConstAssignment(evidence, failure);
    case "timeout":
    case "memory":
      return explainRunaway(evidence, failure);
    default:
      return explainValues(evidence, failure);
  }
}
