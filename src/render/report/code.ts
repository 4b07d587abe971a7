/** Code and diffs as markup. */
import jsTokens from "js-tokens";
import { clipMiddle, html, type Markup } from "./html.ts";

const MAX_SHOWN_CHARS = 100_000;

const KEYWORDS = new Set(
  `as async await break case catch class const continue default delete do else enum export extends false finally for from
  function if import in instanceof interface let new null of return static super switch this throw true try type typeof
  undefined var void while yield`.split(/\s+/),
);

/** Lines are numbered from `firstLine`. `marked` is one to draw attention to, from 1. */
export function listCode(source: string, firstLine: number, marked?: number): Markup {
  const lines: Markup[][] = [[]];
  let previous = "";
  for (const { type, value } of jsTokens(source.slice(0, MAX_SHOWN_CHARS))) {
    const kind = type === "IdentifierName" && previous !== "." && KEYWORDS.has(value) ? "keyword" : kindOf(type);
    previous = value;
    value.split("\n").forEach((piece, at) => {
      if (at > 0) lines.push([]);
      if (piece) lines.at(-1)?.push(kind ? html`<span class="${kind}">${piece}</span>` : html`${piece}`);
    });
  }
  const rows = lines.map(
    (line, at) =>
      html`<span class="line${at + 1 === marked && " marked"}" data-line="${firstLine + at}">${line}\n</span>`,
  );
  const rest = source.length - MAX_SHOWN_CHARS;
  return html`<pre class="code">${rows}</pre>${rest > 0 && html`<p class="quiet">${rest.toLocaleString("en-US")} more characters are not shown.</p>`}`;
}

export function listDiff(diff: string): Markup {
  const kinds: Record<string, string> = { "+": "added", "-": "removed", "@": "comment" };
  const hunks = diff.slice(Math.max(0, diff.search(/^@@/m)));
  const lines = clipMiddle(hunks.trimEnd(), MAX_SHOWN_CHARS).split("\n");
  return html`<pre class="diff">${lines.map((line) => html`<span class="line ${kinds[line.charAt(0)]}">${line}\n</span>`)}</pre>`;
}

function kindOf(tokenType: string): string | undefined {
  if (tokenType.endsWith("Comment")) return "comment";
  if (tokenType === "NumericLiteral") return "number";
  return /Literal|Template/.test(tokenType) ? "string" : undefined;
}
