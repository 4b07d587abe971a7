export type OutputStream = "stdout" | "stderr";

/** Bytes that a step wrote to one stream, with no write to the other between them. */
export interface OutputPiece {
  stream: OutputStream;
  bytes: Uint8Array;
}

/** How much of one step's output is kept whole, for `esg run --raw`. */
export const MAX_RAW_BYTES = 128 * 2 ** 20;
