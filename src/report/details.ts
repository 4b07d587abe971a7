/** The panel that describes one step. */

import { formatDuration } from "../cli/text.ts";
import type { GraphEdge } from "../esg/graph.ts";
import type { Diagnosis } from "../feedback/types.ts";
import type { Origin } from "../model/trace.ts";
import type { PatchAttempt } from "../workspace/fix/types.ts";
import { listCode, listDiff, MAX_SHOWN_CHARS } from "./code.ts";
import { type Content, clip, html, type Markup } from "./html.ts";
import { type ReportStep, STATES } from "./types.ts";

export interface Surroundings {
  /** A link to the step with this id. */
  link(id: string): Markup;
  incoming: readonly GraphEdge[];
  outgoing: readonly GraphEdge[];
}

export function durationOf({ report }: ReportStep): number | undefined {
  return report?.savedMs || undefined;
}

export function describeStep(step: ReportStep, at: number, { link, incoming, outgoing }: Surroundings): Markup {
  const { report, state, cause, diagnosis } = step;
  const error = state === "failed" ? report?.error : undefined;
  const duration = durationOf(step);
  const old = state === "fresh" || state === "failed" ? "" : " (from its last run)";
  const writes = new Map(report?.writes.map(({ name, preview }) => [name, preview]));
  const written = [...new Set([...writes.keys(), ...step.mutates])].map((name): Row => {
    const how = step.mutates.includes(name) && html` <span class="tag mutation">changed in place</span>`;
    return [html`<code>${name}</code>`, html`<code>${writes.get(name)}</code>${how}`];
  });

  return html`<article class="${state}" data-details="${at}" hidden>
<header><h2>${step.id}</h2><span class="badge">${STATES[state].sign} ${STATES[state].label}</span></header>
${table([
  state !== "fresh" && state !== "failed" && ["State", step.reason],
  cause && ["Ran because", html`${cause.reason}${cause.step !== undefined && html` · ${link(cause.step)}`}`],
  duration !== undefined && ["Took", html`${formatDuration(duration)}${cause && html`, ${timeOf(cause.time)}`}`],
  step.calls.length > 0 && ["Calls", step.calls.join(", ")],
])}
${error && html`<div class="error"><b>${error.name}</b>: ${clip(error.message, 10_000)}</div>`}
${section("Code", listCode(step.source, error?.line))}
${section("Diagnosis", diagnosis && describeDiagnosis(diagnosis, link))}
${section("Patches", step.patches.length > 0 && step.patches.map(describePatch))}
${section(`Output${old}`, block(report?.stdout))}
${section(`Value${old}`, block(report?.value))}
${section(`Writes${old}`, table(written))}
${section("Reads", table(readsOf(step, incoming, link)))}
${section("Used by", table(outgoing.map((edge) => [link(edge.to), namesOf(edge)])))}
${error?.stack.includes("\n    at ") && html`<details><summary>Stack</summary>${block(error.stack)}</details>`}
</article>\n`;
}

type Row = readonly [Content, Content] | false | undefined;
type Link = Surroundings["link"];

function table(rows: readonly Row[]): Markup | undefined {
  const shown = rows.filter((row) => !!row);
  if (shown.length === 0) return undefined;
  return html`<dl>${shown.map(([term, value]) => html`<dt>${term}</dt><dd>${value}</dd>`)}</dl>`;
}

function section(title: string, content: Content): Content {
  return content && html`<section><h3>${title}</h3>${content}</section>`;
}

function block(text: string | undefined): Content {
  // A browser drops the line break that follows <pre>.
  return text && html`<pre>\n${clip(text, MAX_SHOWN_CHARS)}</pre>`;
}

function timeOf(time: number): Markup {
  const stamp = new Date(time).toISOString();
  return html`<time datetime="${stamp}">${stamp.slice(0, 19).replace("T", " ")} UTC</time>`;
}

function joined(items: readonly Content[]): Content {
  return items.map((item, at) => [at > 0 && ", ", item]);
}

function namesOf({ names, kind }: GraphEdge): Markup {
  return html`<code>${names.join(", ")}</code>${kind === "mutation" && html` <span class="tag mutation">changed in place</span>`}`;
}

function originOf({ madeBy, changedBy }: Omit<Origin, "name">, link: Link): Content {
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
function readsOf({ reads }: ReportStep, incoming: readonly GraphEdge[], link: Link): Row[] {
  const named = new Set(reads.flatMap(({ madeBy, changedBy }) => [madeBy, ...changedBy]));
  return [
    ...reads.map((read): Row => {
      const isAbsent = read.madeBy === undefined && read.changedBy.length === 0;
      return [html`<code>${read.name}</code>`, isAbsent ? "not defined" : originOf(read, link)];
    }),
    ...incoming.map((edge): Row => !named.has(edge.from) && [namesOf(edge), html`from ${link(edge.from)}`]),
  ];
}

function describeDiagnosis(diagnosis: Diagnosis, link: Link): Markup {
  const { issue, place, stepId, assertion, missing, values, suspects, blockedSteps } = diagnosis;
  return html`<p class="issue">${issue}</p>${table([
    place &&
      place.stepId !== stepId && [
        "Thrown in",
        html`${link(place.stepId)}, line ${place.line}: <code>${place.code}</code>`,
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

const OUTCOMES = {
  kept: html`<span class="tag fresh">kept</span>`,
  proven: html`<span class="tag maybe">passed, not applied</span>`,
  rejected: html`<span class="tag failed">rejected</span>`,
  error: html`<span class="tag stale">broke off</span>`,
};

function describePatch({ outcome, description, reason, detail, by, model, time, diff }: PatchAttempt): Markup {
  return html`<div class="patch"><p>${OUTCOMES[outcome]} ${description}</p>
${reason && html`<p>${reason}</p>`}${detail && html`<p><code>${detail}</code></p>`}
<p class="quiet">By ${by === "rule" ? "a rule" : (model ?? "a model")}, ${timeOf(time)}</p>${diff && listDiff(diff)}</div>`;
}
