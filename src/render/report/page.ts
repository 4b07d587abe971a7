/** The report: one HTML file that loads nothing else. Its policy lets only its own script and style apply. */
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { distPath } from "../../platform/dist.ts";
import { count, formatDuration } from "../text.ts";
import { describeStep, durationOf } from "./details.ts";
import { html, Markup } from "./html.ts";
import { drawGraph } from "./picture.ts";
import { PATCHED_SIGN, type ReportData, type ReportStep, STATES } from "./types.ts";

const KEYS = [
  ["↑ ↓", "previous and next step"],
  ["← →", "a step that this one reads, and one that reads it"],
  ["Shift ↑ ↓", "the other steps that ← or → could have gone to"],
  ["n", "next step that failed or waits"],
  ["/", "search"],
  ["+ − 0", "zoom in, zoom out, fit"],
  ["Esc", "clear the search, then the selection"],
];

export function renderPage(data: ReportData): string {
  const { title, file, steps, edges } = data;
  const script = readAsset("page.js");
  const style = readAsset("style.css");
  const policy = `default-src 'none'; script-src ${hashOf(script)}; style-src ${hashOf(style)}; base-uri 'none'; form-action 'none'`;
  const numbers = new Map(steps.map(({ id }, at) => [id, at]));
  const link = (id: string): Markup => {
    const at = numbers.get(id);
    return at === undefined ? html`${id}` : html`<a href="${anchorOf(id)}" data-step="${at}">${id}</a>`;
  };
  const numberOf = (id: string): number | undefined => numbers.get(id);
  const locate = (id: string, line: number): string | undefined => {
    const step = steps[numbers.get(id) ?? -1];
    return step && `${file ?? id}:${step.firstLine + line - 1}`;
  };
  const incoming = Map.groupBy(edges, (edge) => edge.to);
  const outgoing = Map.groupBy(edges, (edge) => edge.from);
  const byState = Map.groupBy(steps, (step): string => step.state);
  const total = steps.reduce((sum, step) => sum + (durationOf(step) ?? 0), 0);
  const slowest = steps.filter(durationOf).sort((a, b) => (durationOf(b) ?? 0) - (durationOf(a) ?? 0));

  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title} · esg report</title>
<style>${new Markup(style)}</style>
</head>
<body>
<header id="top">
<h1>${title}</h1>
<span class="quiet">${count(steps.length, "step")} · ${count(edges.length, "edge")} · ${formatDuration(total)}</span>
<div id="states" role="group" aria-label="Show only steps in a state">${Object.entries(STATES).map(
    ([state, { label, sign }]) =>
      byState.has(state) &&
      html`<button class="badge ${state}" data-state="${state}" aria-pressed="false">${sign} ${byState.get(state)?.length} ${label}</button>`,
  )}</div>
<button id="theme" aria-label="Switch between light and dark">◐</button>
</header>
<nav aria-label="Steps">
<input id="search" type="search" placeholder="Search  /" aria-label="Search ids, code and output">
<div id="steps">${steps.map(listStep)}</div>
<p id="found" class="quiet" role="status"></p>
</nav>
<main aria-label="Graph">${drawGraph(data)}</main>
<aside id="details" tabindex="0" aria-label="The selected step">
<p id="hint" class="note" role="status"></p>
<article id="overview">
<header><h2>Choose a step</h2></header>
<p class="quiet">Click one in the graph or the list to see its code, output and values.</p>
${slowest.length > 0 && html`<section><h3>Slowest steps</h3><dl>${slowest.slice(0, 5).map((step) => html`<dt>${link(step.id)}</dt><dd>${formatDuration(durationOf(step) ?? 0)}</dd>`)}</dl></section>`}
<section><h3>Keys</h3><dl>${KEYS.map(([keys, does]) => html`<dt><kbd>${keys}</kbd></dt><dd>${does}</dd>`)}</dl></section>
</article>
${steps.map((step, at) => describeStep(step, at, { link, numberOf, locate, incoming: incoming.get(step.id) ?? [], outgoing: outgoing.get(step.id) ?? [] }))}
</aside>
<script>${new Markup(script)}</script>
</body>
</html>
`.text;
}

function listStep(step: ReportStep, at: number): Markup {
  const { label, sign } = STATES[step.state];
  const duration = durationOf(step);
  return html`<a class="${step.state}" href="${anchorOf(step.id)}" data-step="${at}" tabindex="-1" title="${step.id}"><span class="sign" role="img" aria-label="${label}">${sign}</span><span class="id">${step.id}</span>${step.isPatched && html`<span class="patched" role="img" aria-label="patched" title="patched">${PATCHED_SIGN}</span>`}<span class="quiet">${duration !== undefined && formatDuration(duration)}</span></a>\n`;
}

function anchorOf(id: string): string {
  return `#step=${encodeURIComponent(id.toWellFormed())}`;
}

function readAsset(name: string): string {
  return readFileSync(distPath(`report/${name}`), "utf8");
}

function hashOf(text: string): string {
  return `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
}
