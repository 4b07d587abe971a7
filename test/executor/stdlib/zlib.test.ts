import { expect, test } from "vitest";
import { advanceStream, convertWhole } from "../../../src/executor/process/compression.ts";
import { testLikeNode } from "./like-node.ts";

const PRELUDE = `
const zlib = require("node:zlib"), readline = require("node:readline"), { once } = require("node:events");
const { Readable, PassThrough } = require("node:stream"), { text, buffer } = require("node:stream/consumers");
const long = Array.from({ length: 20000 }, (_, i) => i).join("\\n");
const lines = (...chunks) => readline.createInterface({ input: Readable.from(chunks), crlfDelay: Infinity });
`;

testLikeNode(
  {
    zlib: [
      `return [["gzip", "gunzip"], ["deflate", "unzip"], ["deflateRaw", "inflateRaw"], ["brotliCompress", "brotliDecompress"], ["zstdCompress", "zstdDecompress"]].map(([a, b]) => [zlib[a + "Sync"]("é é é"), String(zlib[b + "Sync"](zlib[a + "Sync"](Uint8Array.of(97))))])`,
      `return [zlib.gzipSync(long, { level: 1 }).length, zlib.brotliCompressSync(long, { params: { [zlib.constants.BROTLI_PARAM_QUALITY]: 2 } }).length, zlib.deflateSync("abc", { dictionary: Buffer.from("abc") }), zlib.crc32("a"), zlib.Z_FINISH, zlib.constants.Z_MAX_CHUNK, zlib.codes.Z_OK]`,
      `const { promisify } = require("node:util"); return [String(await promisify(zlib.gunzip)(await promisify(zlib.gzip)("a", { level: 9 }))), await why(() => promisify(zlib.inflate)("no"))]`,
      `return [await why(() => zlib.gunzipSync("not gzip")), await why(() => zlib.gunzipSync(zlib.gzipSync(long), { maxOutputLength: 9 })), await why(() => zlib.createGzip({ level: 99 })), await kind(() => zlib.gzipSync(1))]`,
      `const packed = await buffer(Readable.from(long.match(/[^]{1,9000}/g)).pipe(zlib.createGzip())), out = new zlib.Gunzip().end(packed); return [packed.length, (await all(out)).map(String).join("") === long, out.bytesWritten, out instanceof zlib.Gunzip]`,
      `const a = zlib.createDeflate(), b = a.pipe(zlib.createInflate()); a.write("now"); a.flush(); const [got] = await once(b, "data"); a.close(); return got`,
      `const a = zlib.createDeflate(); a.write(long); await new Promise((r) => a.params(0, 0, r) + a.resume()); return a.bytesWritten`,
      `return [await why(() => text(zlib.createGunzip().end(zlib.gzipSync(long).subarray(0, 99)))), await why(() => text(zlib.createGunzip().end("not gzip"))), await text(zlib.createInflate().end(Buffer.concat([zlib.deflateSync("a"), Buffer.from("more")])))]`,
      `return [await text(zlib.createGunzip().end(Buffer.concat([zlib.gzipSync("a"), zlib.gzipSync("b")]))), await text(zlib.createUnzip({ flush: 2, finishFlush: 2 }).end()), await buffer(zlib.createGzip().end())]`,
      `const z = new zlib.Inflate(), packed = zlib.deflateSync("abc"), out = Buffer.alloc(4); z._handle.writeSync(4, packed, 0, packed.length, out, 1, 3); return [out, new zlib.Gzip()._processChunk(out, 4)]`,
      `const many = Array.from({ length: 20 }, () => zlib.createGzip()), read = many.map(buffer); for (const word of ["a", "b"]) for (const [i, z] of many.entries()) await new Promise((r) => z.write(word + (i % 3), r)); for (const z of many) z.end(); return (await Promise.all(read)).map((b) => b.toString("hex")).join()`,
    ],
    readline: [
      `return all(lines("a\\r", "\\nb\\rc\\n\\n", Buffer.of(0xc3), Buffer.of(0xa9)))`,
      `const rl = lines(long), got = []; rl.on("line", (line) => got.push(line)); await once(rl, "close"); return [got.length, got.at(-1), (await all(lines(...long.match(/[^]{1,9000}/g)))).length]`,
      `const got = []; for await (const line of lines("a\\nb\\nc")) { got.push(line); await new Promise((r) => setTimeout(r, 1)); if (line === "b") break } return got`,
      `return why(() => all(readline.createInterface({ input: new Readable({ read() { this.destroy(new Error("lost")) } }) })))`,
      `const input = new PassThrough(), output = new PassThrough(), rl = require("readline/promises").createInterface({ input, output }), asked = rl.question("name? "); input.write("Ada\\n"); const name = await asked; rl.close(); return [name, String(output.read()), await why(() => rl.question("more?")), readline.promises === require("readline/promises")]`,
      `const out = new PassThrough(); readline.cursorTo(out, 1); readline.cursorTo(out, 1, 2); readline.moveCursor(out, -1, 2); readline.clearLine(out, 0); readline.clearScreenDown(out); return text(out.end())`,
    ],
  },
  () => PRELUDE,
);

test("a small input cannot expand past the limit, at once or as a stream", { timeout: 60_000 }, async () => {
  const megabyte = Buffer.from(convertWhole("Gzip", {}, Buffer.alloc(2 ** 20).toString("base64")).output, "base64");
  const bomb = Buffer.concat(Array(257).fill(megabyte)).toString("base64");
  const refused = { output: "", failure: { code: "ERR_BUFFER_TOO_LARGE", message: expect.stringContaining("256 MB") } };
  expect(convertWhole("Gunzip", { maxOutputLength: 2 ** 32 }, bomb)).toMatchObject(refused);
  const { state } = await advanceStream("", ["open", "Gunzip", {}]);
  expect(await advanceStream(state, ["write", bomb])).toMatchObject(refused);
});
