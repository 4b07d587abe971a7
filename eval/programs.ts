/**
 * The broken programs. Each file names the step at fault and the step that fails, both model-labelled, and then holds
 * the program: a line that starts with "-" is only in the broken version, and one with "+" only in the correct one.
 */
import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";

export const PARTS = ["tuning", "held-out"] as const;
export type Part = (typeof PARTS)[number];

export interface BrokenProgram {
  name: string;
  fault: string;
  fails: string;
  broken: string;
  correct: string;
}

export function readPrograms(part: Part): BrokenProgram[] {
  const folder = join(import.meta.dirname, "programs", part);
  return readdirSync(folder).map((file) => {
    const match = /^fault: (.+)\nfails: (.+)\n\n([\s\S]+)/.exec(readFileSync(join(folder, file), "utf8"));
    if (!match) throw new Error(`${file} must start with a "fault:" line, a "fails:" line and an empty one.`);
    const [, fault = "", fails = "", body = ""] = match;
    return {
      name: basename(file, ".txt"),
      fault,
      fails,
      broken: body.replace(/^\+.*\n/gm, "").replace(/^-/gm, ""),
      correct: body.replace(/^-.*\n/gm, "").replace(/^\+/gm, ""),
    };
  });
}
