import { analyze } from "../../analyzer/analyze.ts";
import type { StepTrace } from "../../core/trace.ts";
import type { Evidence } from "../../feedback/evidence.ts";
import { findLaterBinders } from "../../feedback/names.ts";
import type { Diagnosis } from "../../feedback/types.ts";
import type { Patch } from "../types.ts";

/** Moves one step, and only past steps whose results do not depend on the order. */
export function reorder({ stepId, missing }: Diagnosis, evidence: Evidence): Patch | undefined {
  if (missing?.what !== "name") return undefined;
  const { name } = missing;
  const { steps } = evidence.view;
  const [definerId, ...others] = findLaterBinders(evidence, stepId, name);
  if (definerId === undefined || others.length > 0 || evidence.code(stepId).declarationOf(name)) return undefined;
  const [reader, definer] = [evidence.step(stepId), evidence.step(definerId)];
  const [from, to] = [evidence.positionOf(stepId), evidence.positionOf(definerId)];
  const writesOf = ({ source, binds, mutates }: StepTrace): Set<string> =>
    new Set([...analyze(source).writes, ...binds, ...mutates]);
  const readsOf = ({ id, source }: StepTrace): Set<string> =>
    new Set([...analyze(source).inputs, ...evidence.view.readsOf(id).map((read) => read.name)]);
  const meets = (a: Set<string>, b: Set<string>): boolean => !a.isDisjointFrom(b);
  const reachesOut = ({ calls, source }: StepTrace): boolean =>
    calls.some((kind) => !kind.startsWith("module")) || /\b(?:tools|fetch)\b/.test(source);
  const conflict = (a: StepTrace, b: StepTrace): boolean =>
    meets(writesOf(a), readsOf(b)) ||
    meets(writesOf(b), readsOf(a).union(writesOf(a))) ||
    (reachesOut(a) && reachesOut(b));

  // If other steps add to the value after it is defined, there is no telling which of its states the reader needs.
  const needed = writesOf(definer);
  if (steps.some((step) => step !== definer && step !== reader && meets(writesOf(step), needed))) return undefined;
  if (meets(writesOf(reader), readsOf(definer))) return undefined;

  const between = steps.slice(from + 1, to);
  // Its own output keeps its place if the definer goes up.
  const isQuiet = definer.report?.status === "ok" && definer.report.stdout === "";
  const up: Patch = {
    description: `Move ${definerId}, which defines ${name}, above ${stepId}`,
    edits: [{ type: "move", stepId: definerId, after: steps[from - 1]?.id ?? null }],
  };
  const down: Patch = {
    description: `Move ${stepId} below ${definerId}, which defines ${name}`,
    edits: [{ type: "move", stepId, after: definerId }],
  };
  const canGoUp = !between.some((step) => conflict(step, definer));
  const canGoDown = !between.some((step) => conflict(step, reader));
  return canGoUp && (isQuiet || !canGoDown) ? up : canGoDown ? down : undefined;
}
