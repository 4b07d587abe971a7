/** What the text of a code cell means, in a file and in the kernel alike. */
import { EsgError } from "../../core/errors.ts";
import { checkId, findMarkers } from "../markers.ts";
import { countLineEnds, toSource } from "../text.ts";

export interface CellCode {
  /** From a first line such as `// %% load`. */
  name?: string;
  source: string;
  /** How many of the cell's lines come before `source`. */
  offset: number;
}

/** Such as `%steps`. No JavaScript starts with a percent sign. */
export function isCommand(text: string): boolean {
  return /^\s*%/.test(text);
}

/** `where` names the cell in messages. */
export function readCell(text: string, where: string): CellCode {
  const code = toSource(text);
  const markers = findMarkers(code);
  const [first] = markers;
  const heading = first && !first.isProse && code.slice(0, first.start).trim() === "" ? first : undefined;
  const stray = markers[heading ? 1 : 0];
  if (stray) {
    const line = countLineEnds(code.slice(0, stray.start)) + 1;
    throw new EsgError(
      "marker-in-step",
      `Line ${line} of ${where} is a "// %%" marker, but a cell is one step. Split the cell there, or remove that line.`,
    );
  }
  if (!heading) return { source: code, offset: 0 };
  if (heading.title) checkId(heading.title);
  const offset = countLineEnds(code.slice(0, heading.end));
  return { name: heading.title || undefined, source: code.slice(heading.end), offset };
}
