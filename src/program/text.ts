import jsTokens from "js-tokens";

export const LINE_END = /\r\n?|\n/g;

/** A step's code as it is hashed and run, the same however the file was saved. */
export function toSource(raw: string): string {
  return (raw.includes("\r") ? raw.replace(LINE_END, "\n") : raw).trimEnd();
}

export function withLineEnds(source: string, eol: string): string {
  return eol === "\n" ? source : source.replaceAll("\n", eol);
}

export function lineEndOf(text: string): string {
  return /\r\n?|\n/.exec(text)?.[0] ?? "\n";
}

export function countLineEnds(text: string): number {
  return text.match(LINE_END)?.length ?? 0;
}

/** The text, with its last line ended so that more can follow. */
export function endLine(text: string, eol: string): string {
  const last = text.at(-1);
  return last === undefined || last === "\n" || last === "\r" ? text : text + eol;
}

/** The same, for text from the start of a file, where a byte order mark alone is no line. */
export function endOpening(text: string, eol: string): string {
  return text === "\uFEFF" ? text : endLine(text, eol);
}

/** The byte order mark and shebang line, which belong to the file and not to its first step. */
export function prefaceOf(text: string): string {
  return /^\uFEFF?(?:#![^\r\n]*(?:\r\n?|\n)?)?/.exec(text)?.[0] ?? "";
}

/** Whether there is anything but white space and finished comments. */
export function hasCode(text: string): boolean {
  for (const token of jsTokens(text)) {
    if (token.type === "MultiLineComment" && token.closed) continue;
    if (token.type !== "WhiteSpace" && token.type !== "LineTerminatorSequence" && token.type !== "SingleLineComment") {
      return true;
    }
  }
  return false;
}

/** Prose as line comments. Markdown's own escape keeps a line that starts with `%%` from becoming a marker. */
export function toComments(prose: string): string {
  return toSource(prose.replace(/[\u2028\u2029]/g, "\n"))
    .split("\n")
    .map((line) => (line === "" ? "//" : `// ${line.replace(/^(\s*)(\\*%%)/, "$1\\$2")}`))
    .join("\n");
}

export function fromComments(comments: string): string {
  return toSource(comments)
    .split("\n")
    .map((line) => line.replace(/^\s*\/\/ ?/, "").replace(/^(\s*)\\(\\*%%)/, "$1$2"))
    .join("\n");
}
