import { testLikeNode } from "./like-node.ts";

const PRELUDE = `
const stream = require("node:stream"), { Readable, Writable, Transform, PassThrough, Duplex } = stream;
const { pipeline, finished } = require("node:stream/promises"), consumers = require("node:stream/consumers");
const { StringDecoder } = require("node:string_decoder");
const upper = () => new Transform({ transform(chunk, _, done) { done(null, String(chunk).toUpperCase()) } });
`;

testLikeNode(
  {
    stream: [
      `const got = []; await pipeline(Readable.from(["a", "b"]), upper(), new Writable({ write(c, _, done) { got.push(c); done() } })); return got`,
      `return pipeline(async function* () { yield "a" }, async function* (s) { for await (const c of s) yield c + c }, all)`,
      `return Readable.from([1, 2, 3, 4]).filter((n) => n % 2).map(async (n) => n * 2).toArray()`,
      `const s = new PassThrough(), seen = []; for (const e of ["data", "end", "finish", "close"]) s.on(e, () => seen.push(e)); s.end("x"); await finished(s); return seen`,
      `return [new Readable().readableHighWaterMark, stream.Stream === stream, Readable.name, Duplex.name, new PassThrough() instanceof require("events"), stream.promises.pipeline === pipeline]`,
      `return [await why(() => pipeline(Readable.from(["a"]), new Writable({ write(c, _, done) { done(new Error("full")) } }))), await why(() => new PassThrough().write(1)), await why(() => pipeline(new PassThrough()))]`,
      `const stop = new AbortController(), done = pipeline(new PassThrough(), new PassThrough(), { signal: stop.signal }); stop.abort(); return why(() => done)`,
      `return consumers.text(Readable.from(["a"]).compose(upper()).pipe(Duplex.from(async function* (s) { yield* s })))`,
      `const [a, b] = stream.duplexPair(); a.write("x"); a.end("y"); b.end(); a.resume(); return consumers.text(b)`,
      `return [await consumers.json(Readable.from(["[1,", Buffer.from("2]")])), await consumers.buffer(Readable.from(["é"])), await consumers.arrayBuffer(Readable.from(["a"]))]`,
      `return all(Readable.from([Buffer.of(0xc3), Buffer.of(0xa9)], { objectMode: false }).setEncoding("utf8"))`,
    ],
    string_decoder: [
      `return ["utf8", "utf16le", "base64", "base64url", "hex", "latin1"].map((e) => { const d = new StringDecoder(e); return [...Buffer.from("é😀?>")].map((b) => d.write(Uint8Array.of(b))).join("") + d.end() })`,
      `const d = new StringDecoder(); return [d.encoding, d.write("text"), d.end(Buffer.of(0xe2, 0x82)), d.write(Buffer.from("a")), await why(() => new StringDecoder("no")), await kind(() => d.write(1))]`,
    ],
  },
  () => PRELUDE,
);
