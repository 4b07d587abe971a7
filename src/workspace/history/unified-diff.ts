import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";

/** Comparing takes time with the square of the lines that differ. Past this many, the diff replaces the whole text. */
const MAX_DIFFERING_LINES = 4_000;

export function toPatch(oldName: string, name: string, oldText: string, text: string): string {
  const options = { context: 3, headerOptions: FILE_HEADERS_ONLY, maxEditLength: MAX_DIFFERING_LINES };
  const patch = createTwoFilesPatch(oldName, name, oldText, text, undefined, undefined, options);
  if (patch !== undefined) return patch;
  const marked = (sign: string, whole: string): string[] =>
    (whole.match(/[^\n]*\n|[^\n]+/g) ?? []).map(
      (line) => sign + (line.endsWith("\n") ? line : `${line}\n\\ No newline at end of file\n`),
    );
  const [removed, added] = [marked("-", oldText), marked("+", text)];
  const range = ({ length }: string[]): string => `${Math.min(1, length)},${length}`;
  return `--- ${oldName}\n+++ ${name}\n@@ -${range(removed)} +${range(added)} @@\n${removed.join("")}${added.join("")}`;
}
