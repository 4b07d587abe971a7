/** `node:stream`. The `readable-stream` package is Node's own code, from an older release. */
import Stream from "readable-stream/lib/stream.js";
// The package would load this on first use, which changes the module's state.
import "readable-stream/lib/internal/streams/duplexify.js";

const { Duplex, PassThrough, Readable, Transform, Writable } = Stream;

// Bundling renames functions whose names clash, and these names are printed.
for (const [name, Kind] of Object.entries({ Duplex, PassThrough, Readable, Stream, Transform, Writable })) {
  Object.defineProperty(Kind, "name", { value: name });
}
Stream.setDefaultHighWaterMark(false, 64 * 1024);

class PairedSide extends Duplex {
  other!: PairedSide;
  #onRead: (() => void) | undefined;

  override _read(): void {
    const onRead = this.#onRead;
    this.#onRead = undefined;
    onRead?.();
  }

  override _write(chunk: { length?: number }, _encoding: string, done: () => void): void {
    if (chunk.length === 0) return void process.nextTick(done);
    this.other.#onRead = done;
    this.other.push(chunk);
  }

  override _final(done: () => void): void {
    this.other.on("end", done).push(null);
  }
}

export function duplexPair(options?: object): object[] {
  const [left, right] = [new PairedSide(options), new PairedSide(options)];
  left.other = right;
  right.other = left;
  return [left, right];
}

export default Stream;
