/** `fromWeb` and `toWeb` of Node's streams. `readable-stream` calls these by name, and leaves them out. */
import { Duplex, finished, Readable, Writable } from "node:stream";
import web from "node:stream/web";
import { invalidType } from "./native.ts";

type Done = (error?: Error | null) => void;

/** Outside the promise, so that what the callback throws is uncaught, as from any other callback. */
function report(work: Promise<unknown>, done: Done): void {
  work.then(
    () => process.nextTick(done),
    (error) => process.nextTick(done, error),
  );
}

function readerOf(source: web.ReadableStream): { read(this: Readable): void; stop(error: unknown): Promise<void> } {
  if (!(source instanceof web.ReadableStream))
    throw invalidType("readableStream", "an instance of ReadableStream", source);
  const reader = source.getReader();
  return {
    read(): void {
      reader.read().then(
        ({ done, value }) => process.nextTick(() => this.push(done ? null : value)),
        (error) => this.destroy(error),
      );
    },
    stop: (error) => reader.cancel(error),
  };
}

function writerOf(sink: web.WritableStream): { methods: object; stop(error: unknown): Promise<void> } {
  if (!(sink instanceof web.WritableStream)) throw invalidType("writableStream", "an instance of WritableStream", sink);
  const writer = sink.getWriter();
  return {
    methods: {
      write(chunk: unknown, _encoding: string, done: Done): void {
        const plain = Buffer.isBuffer(chunk) ? new Uint8Array(chunk.buffer, chunk.byteOffset, chunk.length) : chunk;
        report(writer.write(plain), done);
      },
      final: (done: Done): void => report(writer.close(), done),
    },
    stop: (error) => (error ? writer.abort(error) : writer.close()),
  };
}

/** A web stream that has already ended refuses to be stopped, which is no error of its own. */
function destroying(...ends: { stop(error: unknown): Promise<void> }[]): (error: Error | null, done: Done) => void {
  return (error, done) => report(Promise.allSettled(ends.map((end) => end.stop(error))), () => done(error));
}

export function newStreamReadableFromReadableStream(source: web.ReadableStream, options?: object): Readable {
  const reader = readerOf(source);
  return new Readable({ ...options, read: reader.read, destroy: destroying(reader) });
}

export function newStreamWritableFromWritableStream(sink: web.WritableStream, options?: object): Writable {
  const writer = writerOf(sink);
  return new Writable({ ...options, ...writer.methods, destroy: destroying(writer) });
}

export function newStreamDuplexFromReadableWritablePair(pair: web.ReadableWritablePair, options?: object): Duplex {
  const [reader, writer] = [readerOf(pair.readable), writerOf(pair.writable)];
  const methods = { read: reader.read, ...writer.methods, destroy: destroying(reader, writer) };
  return new Duplex({ allowHalfOpen: false, ...options, ...methods });
}

export function newReadableStreamFromStreamReadable(
  source: Readable,
  options?: { strategy?: web.QueuingStrategy },
): web.ReadableStream {
  if (typeof source?.read !== "function") throw invalidType("streamReadable", "an instance of stream.Readable", source);
  const { readableObjectMode, readableHighWaterMark: highWaterMark } = source;
  let isCancelled = false;
  const start = (controller: web.ReadableStreamDefaultController): void => {
    source.pause().on("data", (chunk) => {
      if (isCancelled) return;
      controller.enqueue(Buffer.isBuffer(chunk) && !readableObjectMode ? new Uint8Array(chunk) : chunk);
      if ((controller.desiredSize ?? 0) <= 0) source.pause();
    });
    finished(source, { writable: false }, (error) => {
      if (error) controller.error(error);
      else if (!isCancelled) controller.close();
    });
  };
  const cancel = (reason: Error): void => {
    isCancelled = true;
    source.destroy(reason);
  };
  const size = (chunk: { length: number }): number => (readableObjectMode ? 1 : chunk.length);
  const pull = (): void => void source.resume();
  return new web.ReadableStream({ start, pull, cancel }, options?.strategy ?? { highWaterMark, size });
}

export function newWritableStreamFromStreamWritable(sink: Writable): web.WritableStream {
  if (typeof sink?.write !== "function") throw invalidType("streamWritable", "an instance of stream.Writable", sink);
  const settled = (begin: (done: Done) => void): Promise<void> =>
    new Promise((resolve, reject) => begin((error) => (error ? reject(error) : resolve())));
  return new web.WritableStream({
    start: (controller) => void sink.on("error", (error) => controller.error(error)),
    write: (chunk) => settled((done) => sink.write(chunk, done)),
    // As with a pipe, the program's own output is never ended.
    close: () => (sink === process.stdout || sink === process.stderr ? undefined : settled((done) => sink.end(done))),
    abort: (reason) => void sink.destroy(reason),
  });
}

export function newReadableWritablePairFromDuplex(duplex: Duplex): web.ReadableWritablePair {
  return {
    writable: newWritableStreamFromStreamWritable(duplex),
    readable: newReadableStreamFromStreamReadable(duplex),
  };
}
