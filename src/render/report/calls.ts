/** A step's tool calls and requests, as its panel shows them. */
import type { StepCall } from "../../core/ledger.ts";
import { type CallWording, formatCallCounts, nextSteps } from "../calls.ts";
import { count, formatAge, shellWord } from "../text.ts";
import { type HtmlContent, html, type Markup } from "./html.ts";
import { timeOf } from "./parts.ts";
import type { ReportCall, ReportStep } from "./types.ts";

const MAX_LISTED = 100;

const WORDING = {
  approve: (id) => `esg approve ${id}`,
  deny: (id) => `esg deny ${id}`,
  settle: (id, done) => `esg settle ${id} ${done ? "--done [JSON]" : "--not-done"}`,
  again: "esg run --again",
} satisfies CallWording;

const HOW_TAGS = {
  made: html`<span class="tag fresh">made</span>`,
  recorded: html`<span class="tag maybe">from the record</span>`,
  held: html`<span class="tag waiting">held</span>`,
};

const STATE_TAGS = {
  failed: html` <span class="tag failed">failed</span>`,
  unknown: html` <span class="tag stale">outcome unknown</span>`,
  denied: html` <span class="tag failed">denied</span>`,
};

/** In the order of the step. Of very many, those that need attention are kept, then those that change something. */
export function describeCalls(step: ReportStep): HtmlContent {
  const { outsideCalls: calls } = step;
  if (calls.length === 0) return undefined;
  const rankOf = ({ how, state, outdated, effect }: StepCall): number =>
    how === "held" ? 0 : state || outdated ? 1 : effect === "pure" || effect === "read" ? 3 : 2;
  const listed = new Set(calls.toSorted((a, b) => rankOf(a) - rankOf(b)).slice(0, MAX_LISTED));
  const rest = calls.length - listed.size;
  return [
    calls.length > 1 && html`<p>${formatCallCounts([{ calls }])}</p>`,
    calls.filter((call) => listed.has(call)).map((call) => describeCall(call, step)),
    rest > 0 && html`<p class="quiet">And ${count(rest, "more call")}. <code>esg calls --all</code> lists them.</p>`,
  ];
}

function describeCall(call: ReportCall, step: ReportStep): Markup {
  const { id, description, effect, how, state, outdated, time } = call;
  // The page may be read long after it is written, so an age counts from the step's run.
  const age = how === "recorded" && `, ${formatTimeSpan((step.cause?.time ?? time) - time)} old when the step ran`;
  return html`<div class="call ${how}">${HOW_TAGS[how]}${state && STATE_TAGS[state]} <code>${description}</code>
<p class="when quiet"><code>${id}</code> · ${effect} · ${timeOf(time)}${age}</p>
${outdated && html`<p class="note">It was not repeated, although an earlier call or file has changed. To repeat the step's actions: <code>esg replay ${shellWord(step.id)}</code></p>`}
${step.state === "waiting" && describeNextSteps(call, step)}</div>`;
}

function formatTimeSpan(ms: number): string {
  return ms < 60_000 ? "under a minute" : formatAge(ms).replace(/ ago$/, "");
}

function describeNextSteps({ id, hold, decision }: ReportCall, { report }: ReportStep): HtmlContent {
  if (!hold) return undefined;
  if (decision) return html`<p class="next">It has been ${decision} since. <code>esg run</code> goes on.</p>`;
  // The step's own message, above, is that of its first held call.
  const reason = hold.message !== report?.error?.message && html`<p>${hold.message}</p>`;
  if (hold.code === "after-failure") return reason;
  const choices = nextSteps(hold.code, id, WORDING).map((line) => {
    const [label, command] = line.split(": ");
    return html`<li>${label}: <code>${command}</code></li>`;
  });
  return html`${reason}<ul class="next">${choices}<li>Then, to go on: <code>esg run</code></li></ul>`;
}
