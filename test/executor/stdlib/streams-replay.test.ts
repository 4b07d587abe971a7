/** Streams across steps, edits and restarts. */
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { codesIn, open, ranIn, serve } from "../../support/effects.ts";
import { printedIn } from "../../support/modules-workspace.ts";

const IMPORTS = `import { Readable, Writable, PassThrough, Duplex } from "node:stream"
import { pipeline, finished } from "node:stream/promises"
import { text, buffer } from "node:stream/consumers"
import zlib from "node:zlib"
import readline from "node:readline"
import http from "node:http"`;

/** Each makes `NAME`, of which the first item has been read, and gives the expression for the next one. */
const HALF_READ = {
  plain: [`new PassThrough().end("abc").setEncoding("utf8"); plain.read(1)`, "plain.read(1)"],
  generated: [
    `Readable.from((function* () { yield* "abc" })())[Symbol.asyncIterator](); await generated.next()`,
    "(await generated.next()).value",
  ],
  web: [`ReadableStream.from([..."abc"]).getReader(); await web.read()`, "(await web.read()).value"],
  body: [
    `(await fetch(url)).body.getReader({ mode: "byob" }); await body.read(new Uint8Array(1))`,
    "String.fromCharCode(...(await body.read(new Uint8Array(1))).value)",
  ],
  piped: [
    `ReadableStream.from([..."abc"]).pipeThrough(new TextEncoderStream()).pipeThrough(new TextDecoderStream()).values(); await piped.next()`,
    "(await piped.next()).value",
  ],
  lines: [
    `readline.createInterface({ input: Readable.from(["a\\nb\\nc"]) })[Symbol.asyncIterator](); await lines.next()`,
    "(await lines.next()).value",
  ],
  message: [
    `await new Promise((resolve) => http.get(url + "/http", resolve)); message.read(1)`,
    "String(message.read(1))",
  ],
};

test("a half-read stream goes on from where it was, after edits and restarts", async () => {
  const server = await serve((_request, response) => response.end("abc"));
  const session = await open({ allow: { net: [server.host] } });
  const kinds = Object.entries(HALF_READ);
  const next = (mark) => `console.log("${mark}", [${kinds.map(([, [, read]]) => read)}].join(""))`;
  const steps = {
    imports: `${IMPORTS}\nconst url = "${server.url}"`,
    ...Object.fromEntries(kinds.map(([name, [make]]) => [name, `const ${name} = ${make}`])),
  };
  const expectRun = async (second, third) => {
    const report = await session.run({ ...steps, second: next(second), third: next(third) });
    expect([codesIn(report), printedIn(report)]).toEqual([[], `${second} bbbbbbb\n${third} ccccccc\n`]);
  };
  await expectRun(1, 1);
  await expectRun(1, 2);
  await session.restart();
  await expectRun(1, 3);
  await expectRun(2, 3);
  expect(server.log).toEqual(["GET /", "GET /http"]);
});

test("a half-written compressor and an unread line reader are stored, so their step does not run again", async () => {
  const session = await open();
  const steps = {
    imports: IMPORTS,
    begin: `const gzip = zlib.createGzip(); await new Promise((done) => gzip.write("one ", done))
      const reader = readline.createInterface({ input: new PassThrough().end("a\\nb") })`,
  };
  const end = (word) =>
    `console.log(String(zlib.gunzipSync(await buffer(gzip.end("${word}")))), await Array.fromAsync(reader))`;
  expect(printedIn(await session.run({ ...steps, end: end("two") }))).toBe("one two [ 'a', 'b' ]\n");
  await session.restart();
  const report = await session.run({ ...steps, end: end("three") });
  expect([ranIn(report), printedIn(report)]).toEqual([["end"], "one three [ 'a', 'b' ]\n"]);
});

const USE = `{
  const { signal } = new AbortController();
  await pipeline(Readable.from(["a"]), zlib.createGzip(), zlib.createGunzip(), async function* (s) { yield* s }, text, { signal });
  await pipeline(["a"], new PassThrough({ signal }), new Writable({ write: (_, __, done) => done() }));
  await pipeline(Readable.from(["a"]), process.stdout);
  await finished(Duplex.from(["a"]).resume(), { signal });
  await text(Readable.fromWeb(Readable.toWeb(Readable.from([Buffer.from("é")]))).setEncoding("utf8"));
  await Array.fromAsync(readline.createInterface({ input: Readable.from(["a"]) }));
  await Array.fromAsync(new Blob(["a"]).stream().pipeThrough(new CompressionStream("gzip")));
  for (const half of new Response("a").body.tee()) await Array.fromAsync(half);
  const form = new FormData(); form.set("a", new Blob(["b"])); await new Response(form).formData();
  await text(await new Promise((resolve) => http.get(url, resolve)));
}`;

test("steps that only use these modules do not depend on each other", async () => {
  const server = await serve();
  const session = await open({ allow: { net: [server.host] } });
  // Loading a module is a dependency of its own, so the one that `toWeb` would load comes first.
  const imports = `import "esg:stream-bridges"\n${IMPORTS}\nconst url = "${server.url}"`;
  const steps = { imports, first: USE, second: `${USE} 2` };
  expect(codesIn(await session.run(steps))).toEqual([]);
  expect(ranIn(await session.run({ ...steps, first: `${USE} ${USE}` }))).toEqual(["first"]);
  expect(ranIn(await session.run({ ...steps, first: "1" }))).toEqual(["first"]);
});

test("a body that nobody reads ends its step, and reading one whole loads no streams", async () => {
  const server = await serve((_request, response) => response.end(JSON.stringify("x".repeat(300_000))));
  const session = await open({ allow: { net: [server.host] } });
  const url = JSON.stringify(server.url);
  const loaded = () => {
    const stored = globSync(join(session.root, ".esg/test.db{,-wal}")).map((path) => readFileSync(path, "latin1"));
    return ["esg:fetch", "node:stream/web"].filter((id) => stored.join().includes(`@module:${id}`));
  };
  const whole = `console.log((await (await fetch(${url})).json()).length)`;
  await session.run({ whole });
  expect(loaded()).toEqual(["esg:fetch"]);
  const unread = `const { body } = await fetch(${url}); require("http").get(${url}, () => {}); require("http").get(${url})`;
  const report = await session.run({ whole, unread });
  expect([codesIn(report), printedIn(report), loaded()]).toEqual([[], "300000\n", ["esg:fetch", "node:stream/web"]]);
});
