import { hashOf } from "../model/hash.ts";
import type { Step } from "../model/step.ts";
import { beginsWith } from "./clock.ts";
import type { FileCheck } from "./files/pass.ts";
import { type Cursors, findChange } from "./rules.ts";
import type { Tape, TapeCall } from "./types.ts";
import { findGrantChange, prepare, toolNamesAnswer, type World } from "./world.ts";

/** Scratch copies of a pass's place, which checking a tape moves on. */
export interface Rehearsal {
  cursors: Cursors;
  files: FileCheck | undefined;
  force: boolean;
}

/** Why the step would not be given the answers on `tape` now, or undefined if it would. */
export async function findObjection(
  world: World,
  step: Step,
  tape: Tape,
  rehearsal: Rehearsal,
): Promise<string | undefined> {
  const { journal } = world;
  if (tape.step !== undefined) {
    if (tape.step !== step.key) return "it has calls, a clock or a seed of its own";
    if (tape.take !== journal.header(step.key)?.take) return "it was replayed since";
    if (tape.seed !== undefined && tape.seed !== journal.seedOf(step.key)) return "it has a new seed";
    if (tape.clock && !beginsWith(await journal.clock(step.key), tape.clock))
      return "it has read the clock again since";
  }
  for (const call of tape.calls) {
    const objection = await findCallObjection(world, step, call, rehearsal);
    if (objection) return objection;
  }
  return undefined;
}

async function findCallObjection(
  world: World,
  step: Step,
  call: TapeCall,
  rehearsal: Rehearsal,
): Promise<string | undefined> {
  const { journal } = world;
  const { kind, basis } = call;
  switch (basis.type) {
    case "journal": {
      const entry = (await journal.entries(step.key)).get(basis.entry);
      if (!entry) return "its calls are no longer in the journal";
      if (entry.answer !== call.answer) return `${entry.description} was made again since`;
      const { cursors } = rehearsal;
      const resource = await journal.resource(entry.resource);
      const change =
        findGrantChange(world, entry) ?? findChange(entry.effect, entry, cursors.of(entry.resource), resource);
      cursors.advance(entry);
      return change;
    }
    case "file":
      return (rehearsal.files as FileCheck).findChange(basis);
    case "module": {
      const fingerprint = await world.modules.fingerprint({ kind, payload: basis.payload });
      return fingerprint === basis.fingerprint ? undefined : `${moduleNameOf(kind, basis.payload)} changed`;
    }
    case "tool-names":
      return hashOf(toolNamesAnswer(world)) === call.answer ? undefined : "the tools changed";
    case "refused": {
      const payload = await journal.ledger.blob(basis.payload);
      const again = payload && (await prepare(world, { kind, payload: payload.toString() }));
      if (again && "refusal" in again && hashOf(again.refusal) === call.answer) return undefined;
      return kind === "tool" ? "the tools changed" : "a refused request is now granted";
    }
    case "limit":
      return basis.limit === world.callLimit ? undefined : "the limit on calls changed";
    case "once-refused": {
      if (rehearsal.force) return "a refused call is now forced";
      const entry = (await journal.entries(step.key)).get(basis.entry);
      return entry?.state === basis.state ? undefined : "a refused call was made since";
    }
    case "always":
      return undefined;
    case "never":
      return basis.why;
  }
}

function moduleNameOf(kind: string, payload: string): string {
  if (kind === "module-load") return `the module ${payload}`;
  return `the module ${/"specifier":"([^"]*)"/.exec(payload)?.[1] ?? payload}`;
}
