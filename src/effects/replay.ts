import type { Call } from "../core/calls.ts";
import { EsgError } from "../core/errors.ts";
import { hashOf } from "../core/hash.ts";
import type { Store } from "../store/store.ts";
import { blobsOfFileChanges } from "./files/pass.ts";
import { offerOf, readingsOf } from "./readings/streams.ts";
import type { StepEffects, Tape } from "./types.ts";

/** The outside world exactly as one execution saw it. Nothing outside is touched. */
export async function replayTape(store: Store, tape: Tape | undefined): Promise<StepEffects> {
  const calls = tape?.calls ?? [];
  const hashes = [...new Set(calls.map((call) => call.answer))];
  const answers = hashes.length > 0 ? await store.readBlobs(hashes) : new Map<string, Uint8Array>();
  if (answers.size < hashes.length) {
    throw new EsgError("missing-blob", "A recorded answer is missing from the store, or damaged. Replay the step.");
  }
  let next = 0;
  const take = ({ kind, payload }: Call): { answer: string; latency: number } => {
    const recorded = calls[next++];
    if (recorded?.kind !== kind || recorded.asked !== hashOf(payload)) {
      const instead = recorded ? "is not the one that was recorded" : "was not recorded";
      throw new EsgError("diverged", `The step's call number ${next} (${kind}) ${instead}. Replay the step.`);
    }
    const { buffer, byteOffset, byteLength } = answers.get(recorded.answer) as Uint8Array;
    return { answer: Buffer.from(buffer, byteOffset, byteLength).toString(), latency: recorded.latency };
  };
  return {
    readings: offerOf(readingsOf(tape ?? {}), () => "0".repeat(64)),
    answer: async (call) => take(call).answer,
    start: async (issued) => issued.map(take),
  };
}

/** The blobs that must be kept for as long as the tape is. */
export function blobsOfTape(tape: Tape): string[] {
  const hashes = new Set<string>();
  for (const { answer, basis } of tape.calls) {
    hashes.add(answer);
    if (basis.type === "call" && basis.changes) for (const hash of blobsOfFileChanges(basis.changes)) hashes.add(hash);
    if (basis.type === "refused") hashes.add(basis.payload);
    if (basis.type === "file" && basis.request.op === "write") hashes.add(basis.request.data);
  }
  return [...hashes];
}
