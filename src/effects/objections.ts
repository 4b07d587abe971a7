import { hashOf } from "../core/hash.ts";
import { prepare, toolNamesAnswer } from "./context.ts";
import { describeFact } from "./facts.ts";
import type { FileCheck, FilePass } from "./files/pass.ts";
import { findCallChange, findHoldChange, passTapedCall, type TapeSite } from "./ledger/taped-calls.ts";
import { agrees, hasReadings, readingsOf } from "./readings/streams.ts";
import type { Basis, Tape, TapeCall, TapeObjection } from "./types.ts";

/** Its progress and files are scratch copies, which checking a tape moves on. */
export interface TapeCheck extends TapeSite {
  files: FileCheck | undefined;
  filePass: FilePass;
  /** The step has had another result since. */
  isOld: boolean;
}

/** Why the step would not be given the answers on `tape` now, or undefined if it would. */
export async function findObjection(tape: Tape, rehearsal: TapeCheck): Promise<TapeObjection | undefined> {
  const reason = findReadingsObjection(tape, rehearsal);
  if (reason) return { reason };
  const lastAttempts = new Map(
    tape.calls.flatMap((call) => (call.basis.type === "call" ? [[call.basis.id, call]] : [])),
  );
  for (const call of tape.calls) {
    const { basis } = call;
    const change =
      basis.type === "call"
        ? findCallChange(rehearsal, basis, call, lastAttempts.get(basis.id) === call)
        : await findOtherChange(call, basis, rehearsal);
    if (change) return { reason: change, isOnDisk: basis.type === "file" || basis.type === "module" };
    const named = basis.type === "call" && basis.named && (await rehearsal.files?.findNamedChange(basis.named));
    if (named) return { reason: named, isOnDisk: true };
    if (basis.type === "file") passFileCall(rehearsal, basis);
    if (basis.type !== "call") continue;
    passTapedCall(rehearsal, basis);
    if (basis.changes) await rehearsal.files?.apply(basis.changes);
  }
  return undefined;
}

/** Lets the actions that follow know that a file was written. */
export function passFileCall({ progress }: Pick<TapeSite, "progress">, { request }: Basis & { type: "file" }): void {
  if (/^(?:write|unlink|rm|rename|copy)$/.test(request.op)) progress.passFileChange(JSON.stringify(request));
}

function findReadingsObjection(tape: Tape, { context, run, step, isOld }: TapeCheck): string | undefined {
  if (tape.step === undefined) return undefined;
  if (tape.step !== step.key) return "it has calls, a clock or a seed of its own";
  if (tape.take !== context.ledger.takeOf(step.key)) return "it was replayed since";
  if (hasReadings(tape) && tape.run !== run.settings.runId) return "this is a new run";
  const offer = run.search.offers.get(step.key);
  if (offer)
    return agrees(readingsOf(tape), offer.readings)
      ? undefined
      : "a recorded call needs its old clock and random values";
  // Undoing an edit brings back the earlier result with its random values, but a time would now be false.
  return isOld && (tape.clock || tape.stopwatch) ? "it reads the clock" : undefined;
}

async function findOtherChange(
  { kind, answer }: TapeCall,
  basis: Exclude<Basis, { type: "call" }>,
  rehearsal: TapeCheck,
): Promise<string | undefined> {
  const { context } = rehearsal;
  switch (basis.type) {
    case "held":
      return findHoldChange(rehearsal, basis);
    case "file":
      return (rehearsal.files as FileCheck).findChange(basis);
    case "module": {
      const call = { kind, payload: basis.payload };
      const written = await (rehearsal.files ?? rehearsal.filePass).answerImport(call);
      const fingerprint = written === undefined ? await context.modules.fingerprint(call) : hashOf(written);
      return fingerprint === basis.fingerprint ? undefined : `${moduleNameOf(kind, basis.payload)} changed`;
    }
    case "tool-names":
      return hashOf(toolNamesAnswer(context)) === answer ? undefined : "the tools changed";
    case "fact":
      return hashOf(context.facts.answer(basis.name)) === answer ? undefined : `${describeFact(basis.name)} changed`;
    case "refused": {
      const payload = await context.ledger.buffer.blob(basis.payload);
      const again = payload && (await prepare(context, { kind, payload: payload.toString() }));
      if (again && "refusal" in again && hashOf(again.refusal) === answer) return undefined;
      return kind === "tool" ? "the tools changed" : "a refused request is now granted";
    }
    case "limit":
      return basis.limit === context.callLimit ? undefined : "the limit on calls changed";
    case "exit":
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
