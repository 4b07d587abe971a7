/** Finds the `// %%` lines that start cells, and tells them from the same text in a template literal or comment. */
import jsTokens from "js-tokens";
import { EsgError } from "../core/errors.ts";
import { MAX_ID_CHARS, MAX_STEP_CHARS } from "./limits.ts";

export interface Marker {
  readonly start: number;
  /** Just past the line end. */
  readonly end: number;
  /** "" where the marker has none. */
  readonly title: string;
  readonly isProse: boolean;
}

// `%%%` is Jupytext's sub-cell; a longer row of them is decoration.
const MARKER_LINE = /(?<![^\r\n])[^\S\r\n]*\/\/[^\S\r\n]*%{2,4}(?!%)([^\r\n]*)(?:\r\n?|\n|$)/g;
const PROSE_TAG = /\[ ?(?:markdown|md|raw) ?\]/i;
const METADATA = /(?:^| )(?:[\w.-]+=(?!=)|\{ ?["}])/;
const MAY_SPAN_LINES = /`|\/\*|\\[\r\n]/;
/** What cannot follow a template literal, and so shows that the backtick was meant to open one. */
const NOT_AFTER_TEMPLATE = /[ \t]*(?!(?:as|in|instanceof|satisfies)\b)[\p{ID_Continue}$"'`#@\\{]/uy;
/** Each unclosed step may cost a scan of the rest of the file. */
const MAX_FAILED_SEARCHES = 50;

function readHeading(heading: string): Pick<Marker, "title" | "isProse"> {
  const words = heading.replace(/\s+/g, " ").trim();
  const metadata = words.search(METADATA);
  const title = metadata < 0 ? words : words.slice(0, metadata);
  return { title, isProse: PROSE_TAG.test(title) };
}

/** Every line that looks like a marker. */
function findCandidates(text: string): Marker[] {
  if (!text.includes("%%")) return [];
  return Array.from(text.matchAll(MARKER_LINE), (match) => ({
    start: match.index,
    end: match.index + match[0].length,
    ...readHeading(match[1] ?? ""),
  }));
}

/** Whether a line that followed this code would be inside one of its template literals, comments or strings. */
export function endsOpen(code: string): boolean {
  if (!MAY_SPAN_LINES.test(code) || code.length > MAX_STEP_CHARS) return false;
  let depth = 0;
  let open = false;
  for (const token of jsTokens(code)) {
    if (token.type === "TemplateHead") depth++;
    else if (token.type === "TemplateTail") depth--;
    open = "closed" in token && !token.closed;
  }
  return open || depth > 0;
}

/**
 * The code at `from` is still open at `candidates[first]`. Gives the index of the candidate that ends it instead
 * (`candidates.length` for the end of the text), or undefined if it looks as if the author forgot to close something.
 */
function findEnd(text: string, from: number, candidates: readonly Marker[], first: number): number | undefined {
  let next = first;
  let offset = from;
  let depth = 0;
  let templateHoldsMarker = false;
  for (const token of jsTokens(text.slice(from, from + MAX_STEP_CHARS))) {
    const start = offset;
    offset += token.value.length;
    const candidate = candidates[next];
    if (candidate?.start === start && depth === 0) return next;
    if (token.type === "TemplateHead") depth++;
    else if (token.type === "TemplateTail") depth--;

    const holdsMarker = candidate !== undefined && candidate.start < offset;
    while ((candidates[next]?.start ?? offset) < offset) next++;
    const endsWithLine = token.type === "StringLiteral" || token.type === "RegularExpressionLiteral";
    if ("closed" in token && !token.closed && (holdsMarker || !endsWithLine)) return;
    if (token.type === "MultiLineComment") {
      // Comments do not nest, so this `*/` was written for a later step's own comment.
      if (holdsMarker && /\s\/\*/.test(text.slice(candidate.start, offset - 2))) return;
    } else if (holdsMarker && token.type !== "StringLiteral") templateHoldsMarker = true;

    if (templateHoldsMarker && (token.type === "TemplateTail" || token.type === "NoSubstitutionTemplate")) {
      NOT_AFTER_TEMPLATE.lastIndex = offset;
      if (NOT_AFTER_TEMPLATE.test(text)) return;
      templateHoldsMarker = depth > 0;
    }
  }
  return depth === 0 && offset === text.length ? candidates.length : undefined;
}

/** The real markers. A step that leaves something unclosed ends at the next one, and so fails alone. */
export function findMarkers(text: string): Marker[] {
  const candidates = findCandidates(text);
  const markers: Marker[] = [];
  let failedSearches = 0;
  for (let index = 0; index < candidates.length; index++) {
    const previous = markers.at(-1);
    const from = previous?.end ?? 0;
    const mayHide = !previous?.isProse && failedSearches < MAX_FAILED_SEARCHES;
    if (mayHide && endsOpen(text.slice(from, candidates[index]?.start))) {
      const end = findEnd(text, from, candidates, index);
      if (end === undefined) failedSearches++;
      else index = end;
    }
    const marker = candidates[index];
    if (marker) markers.push(marker);
  }
  return markers;
}

/** The marker line with this id as its title, keeping its spacing and metadata. */
export function withTitle(markerLine: string, id: string): string {
  return markerLine.replace(/(%+)(\S?)/, (_, signs: string, next: string) => `${signs} ${id}${next && ` ${next}`}`);
}

/** Refuses an id that would not be read back from a marker as it is. */
export function checkId(id: string, findLine?: () => number): void {
  const fault = findIdFault(id);
  if (fault === undefined) return;
  const shown = typeof id === "string" ? JSON.stringify(id.length > 40 ? `${id.slice(0, 40)}…` : id) : typeof id;
  throw new EsgError(
    "invalid-step-id",
    `The step id ${shown.replace(/\p{Cc}/gu, "?")}${findLine ? ` on line ${findLine()}` : ""} ${fault}. Use a short name, such as "load".`,
  );
}

function findIdFault(id: string): string | undefined {
  if (typeof id !== "string") return "is not a string";
  if (id === "") return "is empty";
  if (id.length > MAX_ID_CHARS) return `is longer than ${MAX_ID_CHARS} characters`;
  if (/\p{Cc}/u.test(id)) return "holds a line break or control character";
  const { title, isProse } = readHeading(id);
  if (isProse) return "would mark prose";
  if (title !== id) return "has stray spaces, or a part that would be read as cell metadata";
  return undefined;
}
