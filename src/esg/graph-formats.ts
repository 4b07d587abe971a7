/** Draws a graph as text, Mermaid or Graphviz. Ids and names are the user's, so they are escaped for each. */
import { EsgError } from "../core/errors.ts";
import type { EdgeKind } from "./graph.ts";

export const GRAPH_FORMATS = ["text", "mermaid", "dot"] as const;
export type GraphFormat = (typeof GRAPH_FORMATS)[number];

export interface GraphView {
  readonly steps: readonly { readonly id: string; readonly status?: string | undefined }[];
  readonly edges: readonly {
    readonly from: string;
    readonly to: string;
    readonly names?: readonly string[] | undefined;
    readonly kind?: EdgeKind | undefined;
    readonly fields?: readonly string[] | undefined;
  }[];
}

type ViewStep = GraphView["steps"][number];
type ViewEdge = GraphView["edges"][number];

const COLOURS = new Map([
  ["failed", "#d1242f"],
  ["blocked", "#818b98"],
  ["stale", "#bf8700"],
]);

/** The result has no final line end. */
export function formatGraph(view: GraphView, format: GraphFormat = "text"): string {
  if (format === "text") return toText(view).join("\n");
  if (format === "mermaid") return toMermaid(view).join("\n");
  if (format === "dot") return toDot(view).join("\n");
  throw new EsgError("unknown-format", `There is no graph format ${JSON.stringify(format)}. Use text, mermaid or dot.`);
}

/** Spells out the characters that would move a terminal's cursor or reorder its line. */
function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, (character) => {
    return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  });
}

function stepLabel({ id, status }: ViewStep): string {
  return printable(status === undefined || status === "ok" ? id : `${id} (${status})`);
}

/** An edge's names, each replaced by its fields if it has any. */
export function joinNames({ names = [], fields = [] }: ViewEdge): string {
  const groups = Map.groupBy(fields, (field) => field.split(/[.[]/, 1)[0]);
  return names.flatMap((name) => groups.get(name) ?? name).join(", ");
}

function edgeLabel(edge: ViewEdge): string {
  return printable(`${joinNames(edge)}${edge.kind === "mutation" ? " (mutated)" : ""}`.trim());
}

/** Gives each id a plain name to stand for it in the diagram's syntax. */
function createNodeNamer(): (id: string) => string {
  const names = new Map<string, string>();
  return (id) => {
    const name = names.get(id) ?? `s${names.size + 1}`;
    names.set(id, name);
    return name;
  };
}

function toText({ steps, edges }: GraphView): string[] {
  const incoming = Map.groupBy(edges, (edge) => edge.to);
  return steps.flatMap((step) => [
    stepLabel(step),
    ...(incoming.get(step.id) ?? []).map((edge) => {
      const label = edgeLabel(edge);
      return `  ← ${printable(edge.from)}${label && `: ${label}`}`;
    }),
  ]);
}

function toMermaid({ steps, edges }: GraphView): string[] {
  const nodeOf = createNodeNamer();
  // Labels are read as Markdown and HTML, where an underscore is plain only inside a word.
  const special = /[^\p{L}\p{N}\p{M} ,._()-]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|^-|(?<=^\d+)[.)]/gu;
  const quote = (label: string): string => `"${label.replace(special, (sign) => `#${sign.codePointAt(0)};`)}"`;
  return [
    "flowchart TD",
    ...steps.map((step) => `  ${nodeOf(step.id)}[${quote(stepLabel(step))}]`),
    ...edges.map((edge) => {
      const label = edgeLabel(edge);
      const arrow = edge.kind === "mutation" ? "-.->" : "-->";
      return `  ${nodeOf(edge.from)} ${arrow}${label && `|${quote(label)}|`} ${nodeOf(edge.to)}`;
    }),
    ...steps.flatMap(({ id, status = "" }) =>
      COLOURS.has(status) ? [`  style ${nodeOf(id)} stroke:${COLOURS.get(status)},stroke-width:2px`] : [],
    ),
  ];
}

function toDot({ steps, edges }: GraphView): string[] {
  const escaped = (text: string): string => text.replace(/["\\]/g, "\\$&");
  const nodeOf = (id: string): string => `"${printable(escaped(id))}"`;
  // Graphviz reads HTML entities in labels.
  const quote = (label: string): string => `"${escaped(label).replaceAll("&", "&amp;")}"`;
  return [
    "digraph esg {",
    "  node [shape=box];",
    ...steps.map((step) => {
      const colour = COLOURS.get(step.status ?? "");
      return `  ${nodeOf(step.id)} [label=${quote(stepLabel(step))}${colour ? `, color="${colour}"` : ""}];`;
    }),
    ...edges.map((edge) => {
      const style = edge.kind === "mutation" ? ", style=dashed" : "";
      return `  ${nodeOf(edge.from)} -> ${nodeOf(edge.to)} [label=${quote(edgeLabel(edge))}${style}];`;
    }),
    "}",
  ];
}
