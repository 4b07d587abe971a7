/** Colours for a terminal. */
import { styleText } from "node:util";

export type Style = Parameters<typeof styleText>[0];

/** Colours text for standard output, unless that is no terminal or NO_COLOR is set. */
export function paint(style: Style, text: string): string {
  return styleText(style, text, { stream: process.stdout });
}

/** The same for standard error. */
export function paintError(style: Style, text: string): string {
  return styleText(style, text, { stream: process.stderr });
}
