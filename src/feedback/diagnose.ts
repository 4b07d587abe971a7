/** Diagnosis without a workspace. It cannot probe, so it goes by the error, the text and the outputs in the graph. */

import { EsgError } from "../core/errors.ts";
import type { StepError } from "../core/report.ts";
import type { ExecutionStateGraph } from "../esg/graph.ts";
import { accessedKeyOf, framesOf, kindOf, unknownNameOf } from "./classify.ts";
import { conclude, type Findings, listOf, type StepFailure } from "./findings.ts";
import { createObserver, type Observation } from "./observer.ts";
import { byNearness, isNear } from "./spelling.ts";
import type { Diagnosis, InvolvedValue } from "./types.ts";

const WORD = /(?<![.\p{ID_Continue}$])[\p{ID_Start}$_][\p{ID_Continue}$]*/gu;

interface Output {
  name: string;
  madeBy: string;
  value: unknown;
}

/** Explains a failed result of `Executor.execute`. `workspace.diagnose` knows more, since it can look into the sandbox. */
export function diagnose(result: { stepId: string; error?: StepError }, graph: ExecutionStateGraph): Diagnosis {
  const { stepId, error } = result;
  if (!error) throw new EsgError("no-failure", `Step "${stepId}" does not fail, so there is nothing to diagnose.`);
  const ids = graph.steps;
  const known = new Set(ids);
  const sourceOf = (id: string): string | undefined =>
    known.has(id) ? graph.sourceOf(id) : id === stepId ? "" : undefined;
  const frames = framesOf(error, stepId, sourceOf);
  const failure = { stepId, error, kind: kindOf(error, frames[0]), frames };

  const outputs = new Map<string, Output>();
  for (const madeBy of known.has(stepId) ? ids.slice(0, ids.indexOf(stepId)) : ids)
    for (const [name, value] of Object.entries(graph.outputOf(madeBy) ?? {}))
      outputs.set(name, { name, madeBy, value });
  const words = [...failure.frames.map(({ code }) => code), sourceOf(stepId)].join("\n").match(WORD);
  const used = [...new Set(words)].flatMap((word) => outputs.get(word) ?? []);
  return conclude(
    failure,
    explain(failure, used, [...outputs.keys()]),
    graph,
    known.has(stepId) ? graph.getDescendants(stepId) : [],
  );
}

function explain({ kind, error, frames: [position] }: StepFailure, used: Output[], names: string[]): Findings {
  if (kind === "held" || kind === "denied") return {};
  const { observe } = createObserver();
  const seen = used.map((output): Output & Observation => ({ ...output, ...observe(output.value) }));
  const values = seen.map(
    ({ name, madeBy, shape, sample }): InvolvedValue => ({ expression: name, shape, sample, madeBy, changedBy: [] }),
  );
  const makers = seen.map(({ name, madeBy }) => ({ stepId: madeBy, reason: `made ${name}` }));

  const name = unknownNameOf(error);
  if (name !== undefined) {
    const available = byNearness(name, names);
    const near = available.find((other) => isNear(name, other));
    const summary = `${name} is not defined${near === undefined ? "" : `. Did you mean ${near}?`}`;
    return { values, summary, missing: { what: "name", name, available } };
  }

  const accessed = accessedKeyOf(error);
  const key = accessed && new RegExp(`\\.([\\w$]+)\\.${RegExp.escape(accessed)}\\b`).exec(position?.code ?? "")?.[1];
  const holder = seen.find(({ fields }) => fields.length > 0);
  if (key && holder && !seen.some(({ fields }) => fields.some(([field]) => field === key))) {
    const available = byNearness(
      key,
      holder.fields.map(([field]) => field),
    );
    const summary = `${key} is undefined: ${holder.name} has ${listOf(available)}`;
    const maker = [{ stepId: holder.madeBy, reason: `made ${holder.name}, without ${key}` }];
    const isMisspelt = available.some((other) => isNear(key, other));
    return {
      values,
      summary,
      missing: { what: "property", name: key, available },
      ...(isMisspelt ? { others: maker } : { leads: maker }),
    };
  }
  return kind === "assertion" ? { values, leads: makers } : { values, others: makers };
}
