import { endOf, type Splice, type StepCode, splice, startOf } from "../../feedback/code.ts";
import type { Spot } from "../../feedback/instrument.ts";
import type { Patch } from "../types.ts";

export type Change = Splice & { code: StepCode };

export function replacing({ code, path }: Spot, text: string): Change {
  return { code, start: startOf(path), end: endOf(path), text };
}

export function patchOf(description: string, changes: readonly Change[]): Patch {
  const edits = Array.from(
    Map.groupBy(changes, ({ code }) => code),
    ([{ id, source }, own]) => ({ type: "set" as const, stepId: id, source: splice(source, own) }),
  );
  return { description, edits };
}
