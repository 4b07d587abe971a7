/** The panel that describes one step. */

import type { ErrorCause, StepError } from "../../core/report.ts";
import type { Origin } from "../../core/trace.ts";
import type { GraphEdge } from "../../esg/graph.ts";
import { joinNames } from "../../esg/graph-formats.ts";
import { framePattern } from "../../feedback/classify.ts";
import type { Diagnosis } from "../../feedback/types.ts";
import { formatDuration } from "../text.ts";
import { describeCalls } from "./calls.ts";
import { listCode } from "./code.ts";
import { type HtmlContent, html, type Markup } from "./html.ts";
import { block, joined, type Row, type StepLink, section, table, timeOf } from "./parts.ts";
import { describePatch } from "./patches.ts";
import { PATCHED_SIGN, type ReportStep, STATES } from "./types.ts";

export interface DetailsContext {
  link: StepLink;
  /** A step's position in the list. */
  numberOf(id: string): number | undefined;
  /** A line of a step as the terminal names it, such as "orders.js:36". Undefined if there is no such step. */
  locate(id: string, line: number): string | undefined;
  incoming: readonly GraphEdge[];
  outgoing: readonly GraphEdge[];
}

/** Undefined for a step that has never run, which is one with no cause. A very quick step has 0. */
export function durationOf({ report, cause }: ReportStep): number | undefined {
  return cause && report?.savedMs;
}

export function describeStep(step: ReportStep, at: number, surroundings: DetailsContext): Markup {
  const { link, numberOf, incoming, outgoing } = surroundings;
  const { id, report, state, cause, diagnosis, failedBefore } = step;
  const error = state === "failed" || failedBefore ? report?.error : undefined;
  const isCurrent = state === "fresh" || state === "waiting" || (state === "failed" && !failedBefore);
  const duration = durationOf(step);
  const old = isCurrent ? "" : " (from its last run)";
  const writes = new Map(report?.writes.map(({ name, preview }) => [name, preview]));
  const written = [...new Set([...writes.keys(), ...step.mutates])].map((name): Row => {
    const how = step.mutates.includes(name) && html` <span class="tag mutation">changed in place</span>`;
    return [html`<code>${name}</code>`, html`<code>${writes.get(name)}</code>${how}`];
  });
  const calls = section(`Calls${old}`, describeCalls(step));
  const numbers = (ids: string[]): string => [...new Set(ids)].map(numberOf).join(" ");

  return html`<article class="${state}" data-details="${at}" data-defines="${step.defines.join(" ")}" data-inputs="${numbers(incoming.map(({ from }) => from))}" data-readers="${numbers(outgoing.map(({ to }) => to))}" hidden>
<header><h2>${id}</h2>${step.isPatched && html`<span class="badge patched">${PATCHED_SIGN} patched</span>`}<span class="badge">${STATES[state].sign} ${STATES[state].label}</span></header>
${table([
  (state === "stale" || state === "maybe" || state === "blocked") && ["State", step.reason],
  cause && ["Ran because", html`${cause.reason}${cause.step !== undefined && html` · ${link(cause.step)}`}`],
  duration !== undefined && ["Took", html`${formatDuration(duration)}${cause && html`, ${timeOf(cause.time)}`}`],
  step.calls.includes("fs") && ["Uses", "files"],
])}
${error && describeError(step, error, surroundings)}
${state === "waiting" && [html`<p class="note waiting">${report?.error?.message}</p>`, calls]}
${section("Code", listCode(step.source, step.firstLine, error && lineOfError(step)))}
${section("Diagnosis", diagnosis && describeDiagnosis(diagnosis, surroundings))}
${section("Patches", step.patches.length > 0 && step.patches.map((patch) => describePatch(patch, id, link)))}
${state !== "waiting" && calls}
${section(`Output${old}`, block(report?.stdout, "output"))}
${section(`Value${old}`, block(report?.value))}
${section(`Writes${old}`, table(written))}
${section(`Reads${old}`, table(readsOf(step, incoming, link)))}
${section("Used by", table(outgoing.map((edge) => [link(edge.to), namesOf(edge)])))}
${isCurrent && error?.stack.includes("\n    at ") && html`<details><summary>Stack</summary>${block(resolveFrames(error.stack, surroundings))}</details>`}
</article>\n`;
}

/** An error's line says nothing of code that has been edited since. */
function lineOfError({ report, reason }: ReportStep): number | undefined {
  return reason === "edited" ? undefined : report?.error?.line;
}

function describeError(step: ReportStep, error: StepError, { link, locate }: DetailsContext): Markup {
  const line = lineOfError(step);
  const location = line !== undefined && `${locate(step.id, line)}${error.column ? `:${error.column}` : ""}`;
  const box = html`<div class="error${step.failedBefore && " outdated"}"><b>${error.name}</b>: ${error.message}${describeCause(error.cause)}</div>${location && html`<p class="location quiet">at <code>${location}</code></p>`}`;
  if (!step.failedBefore) return box;
  const { id, reason } = step.failedBefore;
  const subject = id === step.id ? "this step" : link(id);
  const change =
    reason === "edited" || reason === "new"
      ? html`${subject} was ${reason === "new" ? "added" : "edited"}`
      : html`${subject} became stale (${reason})`;
  return html`<p class="note">This failure is from before ${change}. <code>esg run</code> shows whether it still fails.</p>${box}`;
}

function describeCause(cause: ErrorCause | undefined): HtmlContent {
  return cause && [`\nCaused by ${cause.name ? `${cause.name}: ` : ""}${cause.message}`, describeCause(cause.cause)];
}

function resolveFrames(stack: string, { locate }: DetailsContext): string {
  return stack.replace(framePattern(), (frame, site: string, line: string) => {
    for (const id of [site, site.slice(site.indexOf(" (") + 2)]) {
      const location = locate(id, Number(line));
      if (location !== undefined) return frame.replace(`${id}:${line}:`, () => `${location}:`);
    }
    return frame;
  });
}

function namesOf(edge: GraphEdge): Markup {
  return html`<code>${joinNames(edge)}</code>${edge.kind === "mutation" && html` <span class="tag mutation">changed in place</span>`}`;
}

function originOf({ madeBy, changedBy }: Omit<Origin, "name">, link: StepLink): HtmlContent {
  const changers =
    changedBy.length > 8
      ? [`${changedBy.length - 6} earlier steps`, ...changedBy.slice(-6).map(link)]
      : changedBy.map(link);
  return joined([
    ...(madeBy === undefined ? [] : [html`made by ${link(madeBy)}`]),
    ...(changers.length === 0 ? [] : [html`changed by ${joined(changers)}`]),
  ]);
}

/** A step that has no result has only the edges that its code suggests. */
function readsOf({ reads }: ReportStep, incoming: readonly GraphEdge[], link: StepLink): Row[] {
  const named = new Set(reads.flatMap(({ madeBy, changedBy }) => [madeBy, ...changedBy]));
  return [
    ...reads.map((read): Row => {
      const isAbsent = read.madeBy === undefined && read.changedBy.length === 0;
      return [
        html`<code>${read.fields?.join(", ") ?? read.name}</code>`,
        isAbsent ? "not defined" : originOf(read, link),
      ];
    }),
    ...incoming.map((edge): Row => !named.has(edge.from) && [namesOf(edge), html`from ${link(edge.from)}`]),
  ];
}

function describeDiagnosis(diagnosis: Diagnosis, { link, locate }: DetailsContext): Markup {
  const { issue, place, stepId, assertion, missing, values, suspects, blockedSteps } = diagnosis;
  return html`<p class="issue">${issue}</p>${table([
    place &&
      place.stepId !== stepId && [
        "Thrown in",
        html`${link(place.stepId)}, at <code>${locate(place.stepId, place.line)}</code><div><code>${place.code}</code></div>`,
      ],
    assertion && ["Actual", html`<code>${assertion.actual}</code>`],
    assertion && ["Expected", html`<code>${assertion.expected}</code>`],
    !!missing?.available.length && ["Available", html`<code>${missing.available.join(", ")}</code>`],
    ...values.map(
      (value): Row => [
        html`<code>${value.expression}</code>`,
        html`<code>${value.sample ?? value.shape}</code><div class="quiet">${value.path && value.path !== value.expression && html`<code>${value.path}</code> `}${originOf(value, link)}</div>`,
      ],
    ),
    ["Suspects", suspects.map((suspect) => html`<div>${link(suspect.stepId)} ${suspect.reason}</div>`)],
    blockedSteps.length > 0 && ["Blocks", joined(blockedSteps.map(link))],
  ])}`;
}
