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

/** 100 steps: 20 analyses of 5 steps each, interleaved. The last step fails through a fault in its own chain. */
export function longProgram(): BrokenProgram {
  const stages: Record<string, (n: number, sales: string) => string> = {
    load: (n) => `const raw${n} = ["north,${n + 3}", "south,${n + 8}"]`,
    parse: (n, sales) =>
      `const rows${n} = raw${n}.map((line) => line.split(",")).map(([region, sales]) => ({ region, sales: ${sales} }))`,
    rank: (n) => `const ranked${n} = rows${n}.toSorted((a, b) => b.sales - a.sales)`,
    best: (n) => `const best${n} = ranked${n}[0]`,
    report: (n) => `console.log(best${n}.region, best${n}.sales.toFixed(1))`,
  };
  const write = (lastSales: string): string =>
    Object.entries(stages)
      .flatMap(([stage, code]) =>
        Array.from(
          { length: 20 },
          (_, n) => `// %% ${stage}${n}\n${code(n, n === 19 ? lastSales : "Number(sales)")}\n`,
        ),
      )
      .join("");
  return { name: "long", fault: "parse19", fails: "report19", broken: write("sales"), correct: write("Number(sales)") };
}
