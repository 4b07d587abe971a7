/** A step's output as it was written: uncut, in bytes, and with the two streams apart. */
import { EsgError } from "../core/errors.ts";
import { MAX_RAW_BYTES, type OutputPiece } from "../core/output.ts";
import type { StepRecord } from "../esg/record.ts";
import type { TimelineEntry } from "../esg/timeline.ts";
import type { Executed } from "../executor/host/execution.ts";
import { SITE_TOKEN } from "../executor/sites.ts";
import type { Batch, Store } from "../store/store.ts";
import { renderAt } from "./reports.ts";

/** Stores the raw bytes only where they differ from the `stdout` text, which they usually do not. */
export function keepRawOutput({ stdout, pieces = [] }: Executed, batch: Batch): StepRecord["raw"] {
  if (pieces === "too-long") return pieces;
  const bytes = Buffer.concat(pieces.map((piece) => piece.bytes));
  if (pieces.every(({ stream }) => stream === "stdout") && bytes.equals(Buffer.from(stdout))) return undefined;
  const lengths = [0];
  for (const piece of pieces) {
    if ((piece.stream === "stdout") !== (lengths.length % 2 === 1)) lengths.push(0);
    lengths.push((lengths.pop() as number) + piece.bytes.length);
  }
  return { blob: batch.addBlob(bytes), lengths };
}

/** What the program wrote, in order. It ends with the first step that did not succeed, where Node would have stopped. */
export async function* readRawOutput(entries: readonly TimelineEntry[], store: Store): AsyncGenerator<OutputPiece> {
  for (const [depth, { step, prelude, record, status }] of entries.entries()) {
    if (prelude) continue;
    for (const { stream, bytes } of record ? await piecesOf(record, step.id, store) : [])
      yield { stream, bytes: resolveFrames(bytes, (text) => renderAt(text, entries, depth)) };
    if (status !== "ok") return;
  }
}

async function piecesOf({ raw, stdout }: StepRecord, id: string, store: Store): Promise<OutputPiece[]> {
  if (raw === undefined) return stdout === "" ? [] : [{ stream: "stdout", bytes: Buffer.from(stdout) }];
  if (raw === "too-long") {
    throw new EsgError(
      "output-too-long",
      `Step "${id}" printed more than the ${MAX_RAW_BYTES / 2 ** 20} MB that --raw can show of one step, so the output ends before it. Have it write a file, or print from several steps.`,
    );
  }
  const bytes = (await store.readBlobs([raw.blob])).get(raw.blob);
  if (!bytes) {
    throw new EsgError(
      "missing-blob",
      `The stored output of step "${id}" is missing or damaged, so the output ends before it. Edit the step, as by adding a comment, to have it run again.`,
    );
  }
  let end = 0;
  return raw.lengths.map((length, at) => {
    end += length;
    return { stream: at % 2 === 0 ? "stdout" : "stderr", bytes: bytes.subarray(end - length, end) };
  });
}

/** Latin-1 maps each byte to one character, so bytes that are not text pass through unchanged. */
function resolveFrames(given: Uint8Array, render: (token: string) => string): Uint8Array {
  const bytes = Buffer.from(given.buffer, given.byteOffset, given.length);
  if (!bytes.includes("<esg:")) return bytes;
  const resolve = (token: string): string => Buffer.from(render(token)).toString("latin1");
  return Buffer.from(bytes.toString("latin1").replace(SITE_TOKEN, resolve), "latin1");
}
