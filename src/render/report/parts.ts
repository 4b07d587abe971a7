/** The pieces that a step's panel is made of. */
import { clipMiddle, type HtmlContent, html, type Markup } from "./html.ts";

/** Above the default limit on a step's output, so that output is cut only once, and its count of omissions holds. */
const MAX_BLOCK_CHARS = 120_000;

export type Row = readonly [HtmlContent, HtmlContent] | false | undefined;
/** A link to the step with this id. */
export type StepLink = (id: string) => Markup;

export function table(rows: readonly Row[]): Markup | undefined {
  const shown = rows.filter((row) => !!row);
  if (shown.length === 0) return undefined;
  return html`<dl>${shown.map(([term, value]) => html`<dt>${term}</dt><dd>${value}</dd>`)}</dl>`;
}

export function section(title: string, content: HtmlContent): HtmlContent {
  return content && html`<section><h3>${title}</h3>${content}</section>`;
}

export function block(text: string | undefined, kind = "text"): HtmlContent {
  // A browser drops the line break that follows <pre>.
  return text && html`<pre class="${kind}">\n${clipMiddle(text, MAX_BLOCK_CHARS)}</pre>`;
}

export function timeOf(time: number): Markup {
  const stamp = new Date(time).toISOString();
  return html`<time datetime="${stamp}">${stamp.slice(0, 19).replace("T", " ")} UTC</time>`;
}

export function joined(items: readonly HtmlContent[]): HtmlContent {
  return items.map((item, at) => [at > 0 && ", ", item]);
}
