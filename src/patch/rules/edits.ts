import { endOf, type Splice, type StepCode, splice, startOf } from "../../feedback/code.ts";
import type { ExpressionSite } from "../../feedback/instrument.ts";
import type { Patch } from "../types.ts";

export type CodeChange = Splice & { code: StepCode };

export function replacing({ code, path }: ExpressionSite, text: string): CodeChange {
  return { code, start: startOf(path), end: endOf(path), text };
}

export function patchOf(description: string, changes: readonly CodeChange[]): Patch {
  const edits = Array.from(
    Map.groupBy(changes, ({ code }) => code),
    ([{ id, source }, own]) => ({ type: "set" as const, stepId: id, source: splice(source, own) }),
  );
  return { description, edits };
}
