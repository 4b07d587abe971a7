/**
 * The pipe on which this process tells the host everything, and reads the answers to its questions. Both block.
 *
 * A step that asks the host thus waits inside one plain call to this thread, during which isolated-vm stops the clock
 * of its time limit. The host may take minutes over an answer, as when a person must approve a call.
 */
import { readSync, writeSync } from "node:fs";
import { deserialize } from "node:v8";
import { frameOf, HEADER_BYTES } from "../frames.ts";
import type { FromSandbox } from "../protocol.ts";

const PIPE_DESCRIPTOR = 4;

/** An ordinary exit would wait for a step that is still running. */
export function exitAtOnce(): never {
  process.kill(process.pid, "SIGKILL");
  process.abort();
}

export function send(message: FromSandbox): void {
  const frame = frameOf(message);
  transfer(frame.length, (at) => writeSync(PIPE_DESCRIPTOR, frame, at));
}

export function readAnswer(): unknown {
  return deserialize(read(read(HEADER_BYTES).readUInt32LE()));
}

function read(length: number): Buffer {
  // Not from Node's shared pool: a view in the answer takes all of its buffer into the isolate.
  const bytes = Buffer.allocUnsafeSlow(length);
  transfer(length, (at) => readSync(PIPE_DESCRIPTOR, bytes, at, length - at, null));
  return bytes;
}

/** Ends the process if the host is gone. */
function transfer(length: number, move: (at: number) => number): void {
  for (let at = 0; at < length; ) {
    try {
      at += move(at) || exitAtOnce();
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EINTR") exitAtOnce();
    }
  }
}
