/**
 * The rich forms of a step's value. The value is asked for them in a peek, so that showing it changes nothing.
 * A notebook's page can start processes, and step code is untrusted: nothing that leaves here may run or load anything.
 */
import type { Expression, Super } from "acorn";
import type { StepReport } from "../../core/report.ts";
import type { CodeEvaluator } from "../../engine/interfaces.ts";
import { findResult, parseStep } from "../../executor/compiler/parse.ts";
import type { MimeBundle } from "../../program/notebook/format.ts";
import { html } from "../../render/report/html.ts";

export interface Display {
  data?: MimeBundle;
  /** Why a form that the value offered is not shown. */
  warning?: string;
}

interface Table {
  columns: string[];
  rows: string[][];
  total: number;
  totalColumns: number;
}

const MAX_ROWS = 50;
const MAX_COLUMNS = 30;
const MAX_FORM_CHARS = 16_000_000;
const LOOKS_LIKE_ROWS = /^\[\s+(?:[\w$]+ |\[Object: null prototype\] )?\{/;
const FRAME_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

/** Runs in the sandbox. */
const PROBE = `async ([value]) => {
  const method = value?.[Symbol.for("Jupyter.display")];
  if (typeof method === "function") return { bundle: { ...(await method.call(value)) } };
  if (!Array.isArray(value)) return;
  const rows = value.slice(0, ${MAX_ROWS});
  if (!rows.every((row) => ({}).toString.call(row) === "[object Object]")) return;
  const { inspect } = require("node:util");
  const cell = (item) => (typeof item === "string" ? item : inspect(item, { depth: 0, breakLength: Infinity }));
  const short = (text) => (text.length > 200 ? text.slice(0, 199).toWellFormed() + "…" : text);
  const all = [...new Set(rows.flatMap((row) => Object.keys(row)))];
  const columns = all.slice(0, ${MAX_COLUMNS});
  const cells = rows.map((row) => columns.map((key) => (Object.hasOwn(row, key) ? short(cell(row[key])) : "")));
  return { table: { columns, rows: cells, total: value.length, totalColumns: all.length } };
}`;

export async function displayOf(
  engine: CodeEvaluator,
  { id, value }: StepReport,
  signal?: AbortSignal,
): Promise<Display> {
  if (value === undefined || !/^[^'"`].*[\]}]$/s.test(value)) return {};
  const { source, program } = parseStep(engine.program.step(id).source);
  const result = findResult(program);
  if (!result) return {};
  const { statement: last, expression } = result;
  const isName = isPath(expression);
  // Any other expression needs its step to be run again, which is done only where there is likely something to show.
  if (!isName && !LOOKS_LIKE_ROWS.test(value) && !engine.program.text.includes("Jupyter.display")) return {};

  // A promise that a step returns is awaited.
  const awaited = last.type === "ReturnStatement" ? "await " : "";
  const call = `await (${PROBE})([${awaited}(${source.slice(expression.start, expression.end)})])`;
  const { clone, error } = await (isName
    ? engine.peek(call, { at: id, clone: true, signal })
    : engine.peek(`${source.slice(0, last.start)};${call}`, { before: id, asStep: true, clone: true, signal }));
  if (error) return { warning: `The value is shown as text, as its display failed: ${error.name}: ${error.message}` };
  const { bundle, table } = (clone?.[0] ?? {}) as { bundle?: MimeBundle; table?: Table };
  if (bundle) return makeInert(bundle);
  return isTable(table) ? { data: { "text/html": drawTable(table) } } : {};
}

function isPath(node: Expression | Super): boolean {
  if (node.type !== "MemberExpression") return node.type === "Identifier";
  return (!node.computed || node.property.type === "Literal") && isPath(node.object);
}

/** Steps can replace the built-ins that the probe uses. */
function isTable(table: Table | undefined): table is Table {
  const isTexts = (items: unknown): boolean => Array.isArray(items) && items.every((item) => typeof item === "string");
  if (typeof table?.total !== "number" || typeof table.totalColumns !== "number") return false;
  return isTexts(table.columns) && table.columns.length > 0 && Array.isArray(table.rows) && table.rows.every(isTexts);
}

function drawTable({ columns, rows, total, totalColumns }: Table): string {
  const head = columns.map((column) => html`<th>${column}</th>`);
  const body = rows.map((row, at) => html`<tr><th>${at}</th>${row.map((cell) => html`<td>${cell}</td>`)}</tr>`);
  const isCut = total > rows.length || totalColumns > columns.length;
  const size = html`<p>${rows.length} of ${total} rows, ${columns.length} of ${totalColumns} columns</p>`;
  // The classes keep MathJax from reading prices as formulas.
  return html`<table class="tex2jax_ignore mathjax_ignore"><thead><tr><th></th>${head}</tr></thead><tbody>${body}</tbody></table>${isCut && size}`
    .text;
}

function makeInert(bundle: MimeBundle): Display {
  const data: MimeBundle = {};
  const refused: string[] = [];
  for (const [type, content] of Object.entries(bundle)) {
    const form = inertForm(type, content);
    if (form && JSON.stringify(form).length <= MAX_FORM_CHARS) Object.assign(data, form);
    else refused.push(type);
  }
  if (refused.length === 0) return { data };
  const offered = "plain text, HTML, Markdown, JSON, SVG, PNG, JPEG and GIF, of up to 16 million characters";
  return { data, warning: `Not shown: ${refused.join(", ")}. A display can hold ${offered}.` };
}

function inertForm(type: string, content: unknown): MimeBundle | undefined {
  if (type === "application/json") {
    try {
      return { [type]: JSON.parse(JSON.stringify(content)) };
    } catch {
      return undefined;
    }
  }
  if (/^image\/(?:png|jpeg|gif)$/.test(type)) {
    const base64 = content instanceof Uint8Array ? Buffer.from(content).toString("base64") : content;
    return typeof base64 === "string" && !/[^\w+/=\s]/.test(base64) ? { [type]: base64 } : undefined;
  }
  if (typeof content !== "string") return undefined;
  switch (type) {
    case "text/plain":
      return { [type]: content };
    case "text/markdown":
      return { [type]: content.replace(/<(?=[a-z/!?])/gi, "&lt;").replaceAll("![", "!&#91;") };
    case "image/svg+xml":
      return { "text/html": `<img alt="" src="data:${type};base64,${Buffer.from(content).toString("base64")}">` };
    case "text/html": {
      const page = `<meta http-equiv="Content-Security-Policy" content="${FRAME_POLICY}"><body style="font-family:sans-serif">${content}`;
      const style = "width:100%;height:300px;border:0;resize:vertical;background:#fff";
      return { [type]: html`<iframe sandbox="" style="${style}" srcdoc="${page}"></iframe>`.text };
    }
    default:
      return undefined;
  }
}
