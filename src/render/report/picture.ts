/** The graph as SVG. Text is monospaced, so that its size is known without a browser. */

import type { Point } from "@dagrejs/dagre";
import type { GraphEdge } from "../../esg/graph.ts";
import { joinNames } from "../../esg/graph-formats.ts";
import { clip } from "../text.ts";
import { html, type Markup } from "./html.ts";
import { type GraphLayout, layOut, MAX_DRAWN_STEPS, type Size } from "./layout.ts";
import { PATCHED_SIGN, type ReportData, type ReportStep, STATES } from "./types.ts";

const MAX_DRAWN_EDGES = 20_000;
const TITLE_CHAR = 7.9;
const SMALL_CHAR = 6.7;
const TIP = 8;
const NO_SIZE = { width: 0, height: 0 };
const ORIGIN = { x: 0, y: 0 };

const round = (value: number): number => Math.round(value * 10) / 10;
const pair = ({ x, y }: Point): string => `${round(x)} ${round(y)}`;
/** East Asian characters and emoji take about two cells. */
const cellsOf = (text: string): number => text.length + (text.match(/[\u2e80-\ud7ff\uf900-\uff60]/g)?.length ?? 0);

export function drawGraph({ steps, edges }: ReportData): Markup {
  if (steps.length === 0) return html`<p class="notice">This program has no steps.</p>`;
  if (steps.length > MAX_DRAWN_STEPS || edges.length > MAX_DRAWN_EDGES) {
    return html`<p class="notice">The graph is drawn for up to 1,000 steps and 20,000 edges. Choose a step from the list to see what it reads and what reads it.</p>`;
  }
  const numbers = new Map(steps.map(({ id }, at) => [id, at]));
  const sizes = steps.map(sizeOf);
  const links = edges.map((edge) => ({
    edge,
    from: numbers.get(edge.from) ?? 0,
    to: numbers.get(edge.to) ?? 0,
    label: labelOf(edge) ? { width: cellsOf(labelOf(edge)) * SMALL_CHAR + 10, height: 16 } : NO_SIZE,
  }));
  const layout = layOut(sizes, links);
  const boxes = sizes.map((size, at) => ({ ...size, ...(layout.centres[at] ?? ORIGIN) }));
  const drawn = links.map(({ edge, from, to, label }, at) => {
    const routed = layout.routes[at];
    const path = routed
      ? curveThrough(routed.points, layout.direction)
      : arcBetween(boxes[from] as Box, boxes[to] as Box, layout.direction);
    const traits = html`class="edge ${edge.kind}${routed ? "" : " implied"}" data-from="${from}" data-to="${to}"`;
    const title = html`<title>${edge.from} → ${edge.to}: ${joinNames(edge)}${edge.kind === "mutation" && " (changed in place)"}</title>`;
    return {
      line: html`<path ${traits} d="${path}">${title}</path>`,
      // Many implied edges meet at one step, where their labels would cover one another.
      label:
        routed &&
        label.width > 0 &&
        html`<g ${traits} transform="translate(${pair(routed.label)})">${title}<rect class="plate" x="${round(-label.width / 2)}" y="-8" width="${round(label.width)}" height="16" rx="4"/><text y="3.5">${labelOf(edge)}</text></g>`,
    };
  });
  const implied = layout.routes.filter((route) => !route).length;
  const viewBox = `0 0 ${Math.ceil(layout.width)} ${Math.ceil(layout.height)}`;

  return html`<div id="viewport"><svg id="graph" viewBox="${viewBox}" role="img" aria-label="Graph of ${steps.length} steps. The list of steps gives the same information.">
<defs>${["read", "mutation", "near"].map(markerOf)}</defs>
${drawn.map(({ line }) => line)}
${drawn.map(({ label }) => label)}
${steps.map((step, at) => drawStep(step, at, boxes[at] as Box))}
</svg></div>
<svg id="map" viewBox="${viewBox}" preserveAspectRatio="none" aria-hidden="true">${steps.map(({ state }, at) => {
    const { x, y, width } = boxes[at] as Box;
    return html`<path class="${state}" d="M${pair({ x: x - width / 2, y })}h${round(width)}"/>`;
  })}<rect id="lens"/></svg>
<div class="bar">
<div class="legend"><span><i></i>reads</span><span><i class="mutation"></i>changed in place</span>${steps.some((step) => step.isPatched) && html`<span><span class="patched">${PATCHED_SIGN}</span> patched</span>`}${implied > 0 && html`<span>${implied} long edge${implied === 1 ? " shows" : "s show"} on selection</span>`}</div>
<div class="zoom"><button id="zoom-out" aria-label="Zoom out">−</button><button id="zoom-in" aria-label="Zoom in">+</button><button id="zoom-fit">Fit</button></div>
</div>`;
}

type Box = Size & Point;

function labelOf({ names }: GraphEdge): string {
  const shown = names.slice(0, 2).map((name) => clip(name, 16));
  return shown.join(", ") + (names.length > 2 ? ` +${names.length - 2}` : "");
}

function captionOf({ state, report, binds, mutates, failedBefore }: ReportStep): string {
  if (state === "failed" && failedBefore) return "failed before a change";
  if (state === "failed" && report?.error) return clip(report.error.name, 24);
  const names = binds.join(", ") || (mutates.length > 0 && `changes ${mutates.join(", ")}`);
  return clip((state === "fresh" && names) || STATES[state].label, 24);
}

function sizeOf(step: ReportStep): Size {
  const text = Math.max(cellsOf(clip(step.id, 28)) * TITLE_CHAR, cellsOf(captionOf(step)) * SMALL_CHAR);
  return { width: Math.ceil(Math.max(112, text + (step.isPatched ? 62 : 48))), height: 44 };
}

function drawStep(step: ReportStep, at: number, { x, y, width, height }: Box): Markup {
  const { label, sign } = STATES[step.state];
  return html`<g class="node ${step.state}" data-step="${at}" transform="translate(${pair({ x: x - width / 2, y: y - height / 2 })})"><title>${step.id}: ${label}${step.isPatched && ", patched"}</title><rect width="${width}" height="${height}" rx="8"/><text class="glyph" x="18" y="27">${sign}</text><text class="name" x="35" y="19">${clip(step.id, 28)}</text><text class="caption" x="35" y="34">${captionOf(step)}</text>${step.isPatched && html`<text class="patched" x="${width - 19}" y="18">${PATCHED_SIGN}</text>`}</g>\n`;
}

function markerOf(kind: string): Markup {
  const shape = kind === "mutation" ? "M0 5 5 1 10 5 5 9z" : "M1 1 10 5 1 9z";
  return html`<marker id="tip-${kind}" viewBox="0 0 10 10" refX="9.5" refY="5" markerWidth="10" markerHeight="10" markerUnits="userSpaceOnUse" orient="auto"><path d="${shape}"/></marker>`;
}

/** A curve through the points, which starts and ends with the flow, and ends straight for the arrow's tip. */
function curveThrough(points: readonly Point[], direction: GraphLayout["direction"]): string {
  const [along, across] = direction === "down" ? (["y", "x"] as const) : (["x", "y"] as const);
  const end = points.at(-1) ?? ORIGIN;
  const stops = points.with(-1, { ...end, [along]: end[along] - TIP });
  const curves = stops.slice(1).map((to, at) => {
    const from = stops[at] as Point;
    // A point between two rows is passed at a slant, unless the curve turns back there.
    const handleOf = (index: number, other: Point): Point => {
      const [before, point, after] = [stops[index - 1], stops[index] as Point, stops[index + 1]];
      const gaps =
        before && after && index % 2 === 1 ? [point[across] - before[across], after[across] - point[across]] : [0, 0];
      const [first = 0, second = 0] = gaps;
      const slant = first * second > 0 ? Math.min(Math.abs(first), Math.abs(second)) : 0;
      const shift = (Math.sign(other[across] - point[across]) * slant) / 2;
      const distance = other[along] - point[along];
      const reach = slant > 0 ? Math.sign(distance) * (6 + 8 / (1 + slant / 20)) : distance * 0.55;
      return { ...point, [across]: point[across] + shift, [along]: point[along] + reach };
    };
    return `C${pair(handleOf(at, to))} ${pair(handleOf(at + 1, from))} ${pair(to)}`;
  });
  return `M${pair(stops[0] ?? ORIGIN)}${curves.join("")}L${pair(end)}`;
}

/** For an edge that was not laid out. It leaves and arrives by the side, clear of those that were. */
function arcBetween(from: Box, to: Box, direction: GraphLayout["direction"]): string {
  const beside = ({ x, y, width, height }: Box, gap: number): string =>
    pair(direction === "down" ? { x: x + width / 2 + gap, y } : { x, y: y + height / 2 + gap });
  return `M${beside(from, 0)}C${beside(from, 60)} ${beside(to, 60)} ${beside(to, 0)}`;
}
