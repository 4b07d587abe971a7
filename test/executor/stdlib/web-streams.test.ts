import { testLikeNode } from "./like-node.ts";

const PRELUDE = `
const stream = require("node:stream"), { Readable, Writable, PassThrough, Duplex } = stream;
const { pipeline, finished } = require("node:stream/promises"), { text, buffer } = require("node:stream/consumers");
const from = (...chunks) => ReadableStream.from(chunks), bytes = (text) => new TextEncoder().encode(text);
const form = () => { const f = new FormData(); f.append("a", "1\\n"); f.append("a", 2); f.append('q"é', new File(["x\\r\\n--"], "é.txt", { type: "text/plain", lastModified: 5 })); return f };
`;

testLikeNode(
  {
    "a web stream": [
      `const got = []; await from(1, 2).pipeThrough(new TransformStream({ transform(n, c) { c.enqueue(n * 2) } })).pipeTo(new WritableStream({ write(n) { got.push(n) } })); return got`,
      `const [a, b] = from("x", "y").tee(); return [await all(a), await b.getReader().read(), b.locked, a, new WritableStream(), new TransformStream()]`,
      `return [await why(() => all(new ReadableStream({ pull(c) { c.error(new Error("no")) } }))), require("stream/web").ReadableStream === ReadableStream, ReadableStream.name, String(from())]`,
      `const stop = new AbortController(), done = new ReadableStream().pipeTo(new WritableStream(), { signal: stop.signal }); stop.abort(); return kind(() => done)`,
      `return all(from("a\\ud83d", "\\ude00", "\\ud83d").pipeThrough(new TextEncoderStream()))`,
      `return [await all(from(Uint8Array.of(0xc3), Uint8Array.of(0xa9, 0xe2)).pipeThrough(new TextDecoderStream())), new TextDecoderStream("latin1").encoding]`,
      `return Promise.all(["gzip", "deflate", "deflate-raw", "brotli"].map(async (f) => [await buffer(from(bytes("abc")).pipeThrough(new CompressionStream(f))), await text(from(bytes("é")).pipeThrough(new CompressionStream(f)).pipeThrough(new DecompressionStream(f)))]))`,
      `return [await kind(() => new CompressionStream("zip")), await kind(() => all(from(bytes("not gzip")).pipeThrough(new DecompressionStream("gzip"))))]`,
    ],
    "a bridge": [
      `return [await all(Readable.fromWeb(from(bytes("a"), "b"))), await all(Readable.toWeb(Readable.from([1, 2]))), await all(Readable.toWeb(new PassThrough().end("a")))]`,
      `const got = []; await pipeline(Readable.from(["a"]), Writable.fromWeb(new WritableStream({ write(c) { got.push(String.fromCharCode(...c)) }, close() { got.push("end") } }))); return got`,
      `const sink = new PassThrough(), read = text(sink); await from("a", "b").pipeTo(Writable.toWeb(sink)); return read`,
      `return [await text(from(bytes("a")).pipeThrough(Duplex.toWeb(new PassThrough()))), await text(Duplex.fromWeb(new TransformStream()).end("b"))]`,
      `const sink = new PassThrough(), read = text(sink); await pipeline(from(bytes("é")), new TextDecoderStream(), sink); return read`,
      `const s = from(1), done = finished(s), before = stream.isDisturbed(s); await all(s); await done; return [before, stream.isDisturbed(s), stream.isReadable(s)]`,
      `return [await why(() => all(Readable.fromWeb(new ReadableStream({ pull() { throw new Error("a") } })))), await why(() => all(Readable.toWeb(new Readable({ read() { this.destroy(new Error("b")) } }))))]`,
    ],
    Blob: [
      `const b = new Blob(["é", Uint8Array.of(33), new Blob([1])], { type: "Text/Plain" }); return [b, await b.text(), await b.slice(-2, undefined, "a/b").bytes(), await b.arrayBuffer(), await text(b.stream())]`,
      `return [new File(["a"], "a.txt", { lastModified: 7 }), new File([], "b") instanceof Blob, await kind(() => new Blob("a")), await kind(() => new File([]))]`,
      `const reader = new Blob(["abc"]).stream().getReader({ mode: "byob" }); return [await reader.read(new Uint8Array(2)), (await reader.read(new Uint8Array(2))).value, (await reader.read(new Uint8Array(2))).done]`,
    ],
    FormData: [
      `const f = form(); f.append("b", new Blob()); f.set("a", "3"); return [[...f.keys()], f.get("b").name, f.getAll("a"), f.has("z"), f.get("z"), await kind(() => f.append("a", "b", "c"))]`,
      `const r = new Response(form()), boundary = r.headers.get("content-type").split("=")[1]; return [boundary.length, (await r.text()).replaceAll(boundary, "B")]`,
      `return Promise.all([...(await new Response(form()).formData())].map(async ([k, v]) => [k, v.name, v.type, await v.text?.() ?? v]))`,
      `const inner = await new Response(form()).text(), f = new FormData(); f.set("inner", inner); return (await new Response(f).formData()).get("inner") === inner`,
      `return [await new Response(new URLSearchParams("a=1&a=2&b=é")).formData(), await why(() => new Response("a").formData()), await why(() => new Response("a", { headers: { "content-type": "multipart/form-data; boundary=b" } }).formData())]`,
    ],
    "a subclass that walks by its keys": [
      `return [FormData, URLSearchParams].map((Base) => { const list = new (class extends Base { *entries() { yield* this.keys() } })(); list.append("a", "1"); return [...list.entries()] })`,
    ],
    "a body": [
      `const r = new Response("ab"); return [r.body === r.body, r.bodyUsed, await all(r.body), r.bodyUsed, await why(() => r.text()), new Response().body]`,
      `const r = new Response(from(bytes("a"), bytes("b"))), copy = r.clone(); return [await r.text(), await copy.text(), await why(() => r.clone())]`,
      `const r = new Response("a"); await r.text(); return [r.body.locked, await new Response(Readable.from(["a", Buffer.from("b")])).text(), await why(() => new Response(from(1)).text())]`,
      `const r = new Response(new Blob(["a"], { type: "a/b" })); return [[...r.headers], await r.blob(), await new Response("a").blob()]`,
      `return [new Response("a", { status: 201 }), Response.error().type, Response.redirect("http://a.test").headers.get("location"), await why(() => new Response("a", { status: 204 })), await why(() => new Response("", { status: 99 }))]`,
      `const r = new Request("http://a.test", { method: "POST", body: "a", cache: "no-store" }), copy = r.clone(), next = new Request(r); return [r, r.bodyUsed, await copy.text(), await next.text(), next.signal.aborted]`,
      `return why(() => new Request("http://a.test", { method: "POST", body: from() }))`,
    ],
    "a data: URL": [
      `return Promise.all(["data:,a%20é#b", "data:Text/HTML; charset=utf-8;base64,w6 k", "data:;charset=x,a?b"].map(async (u) => { const r = await fetch(u); return [r.status, r.statusText, r.url, [...r.headers], await r.text()] }))`,
      `return [await kind(() => fetch("data:a")), await kind(() => fetch("data:;base64,*"))]`,
    ],
  },
  () => PRELUDE,
);
