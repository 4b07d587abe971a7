/** The `http` and `https` clients, and the less usual parts of `fetch`, against servers on loopback. */
import { createServer } from "node:http";
import { gzipSync } from "node:zlib";
import { afterAll, describe, expect, test } from "vitest";
import { testLikeNode } from "../executor/stdlib/like-node.ts";
import { codesIn, open, ranIn, serve, stepOf } from "../support/effects.ts";

function respond(request, response, body) {
  const { connection, "content-length": length, "transfer-encoding": framing, ...headers } = request.headers;
  response.sendDate = false;
  if (request.url === "/hang") return;
  if (request.url === "/drop") return request.socket.destroy();
  if (request.url === "/moved")
    return response.writeHead(302, { location: Buffer.from("/é").toString("latin1") }).end();
  if (request.url === "/zip") return response.setHeader("Content-Encoding", "gzip").end(gzipSync(`got ${body}`));
  if (request.url === "/body") return response.end(body);
  response.setHeader("X-Two", ["a", "b"]).setHeader("Set-Cookie", ["a=1", "b=2"]);
  response.end(
    JSON.stringify({ method: request.method, url: request.url, headers: Object.entries(headers).sort(), body }),
  );
}

const server = createServer(async (request, response) =>
  respond(request, response, Buffer.concat(await request.toArray()).toString()),
);
await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
const { port } = server.address();
afterAll(() => {
  server.closeAllConnections();
  server.close();
});

const PRELUDE = `
const http = require("node:http"), https = require("node:https"), { once } = require("node:events");
const { Readable } = require("node:stream"), { pipeline } = require("node:stream/promises"), { text, json } = require("node:stream/consumers");
const port = ${port}, url = "http://127.0.0.1:" + port;
const answer = async (request) => (await once(request, "response"))[0];
const sha = (kind, value) => kind + "-" + require("node:crypto").createHash(kind).update(value).digest("base64");
`;

describe("in one sandbox", () =>
  testLikeNode(
    {
      http: [
        `const r = await answer(http.get(url + "/a?b=1")); return [r.statusCode, r.statusMessage, r.headers, r.rawHeaders, r instanceof http.IncomingMessage, await text(r), r.complete]`,
        `const q = http.request({ host: "127.0.0.1", port, path: "/p", method: "post", auth: "a:b", headers: { "X-A": 1, "X-B": ["1", "2"] }, agent: new http.Agent({ keepAlive: true }) }); q.setHeader("X-C", "c").removeHeader("x-a"); q.write("é"); return [q.getHeaders(), await text(await answer(q.end("!")))]`,
        `const q = http.request(new URL(url + "/body"), { method: "PUT" }), got = answer(q); await pipeline(Readable.from(["a", "b"]), q); return text(await got)`,
        `return text(await answer(http.request(url + "/body", { headers: { "content-length": 1 } }).end("q")))`,
        `const r = await answer(http.get(url + "/zip")); return [r.headers, await text(r.pipe(require("node:zlib").createGunzip()))]`,
        `const r = await answer(http.get(url + "/moved")); r.resume(); return [r.statusCode, r.headers.location]`,
        `const q = http.get(url + "/events"), seen = []; for (const e of ["socket", "finish", "response"]) q.on(e, (r) => { seen.push(e); if (e === "response") r.resume() }); await once(q, "close"); return seen`,
        `return why(() => answer(http.get(url + "/drop")))`,
        `const q = http.get(url + "/hang", { timeout: 20 }); await once(q, "timeout"); return why(() => answer(q.destroy()))`,
        `return why(() => answer(http.get(url + "/hang", { signal: AbortSignal.timeout(20) })))`,
        `return [await why(() => https.get(url)), await why(() => http.get("https://a.test")), await why(() => http.get({ port, path: "/a b" })), await why(() => http.get(url, { headers: { a: "1\\r\\nb: 2" } })), await why(() => http.get(url, { method: "a b" })), await kind(() => http.get("/a"))]`,
        `return [http.STATUS_CODES[404], http.METHODS.includes("PATCH"), https.globalAgent.protocol, new https.Agent() instanceof http.Agent, await kind(() => answer(https.get("https://127.0.0.1:" + port)))]`,
      ],
      fetch: [
        `const r = await fetch(url + "/moved"); return [r.url.slice(url.length), (await r.json()).url]`,
        `const post = async (body) => (await fetch(url + "/body", { method: "PUT", body, duplex: "half" })).text(); return [await post((async function* () { yield "a"; yield Buffer.from("b") })()), await post(Readable.from(["c"])), await post(new Blob(["d"]).stream()), await post(new Blob(["e"]))]`,
        `return kind(() => fetch(url, { method: "PUT", duplex: "half", body: (async function* () { throw new Error("no") })() }))`,
        `return kind(() => fetch(url, { method: "PUT", duplex: "half", body: new ReadableStream(), signal: AbortSignal.timeout(20) }))`,
        `const got = []; for (const integrity of [sha("sha256", "got "), sha("sha256", "no"), sha("sha256", "got ") + " " + sha("sha512", "no"), sha("sha384", "no") + " " + sha("sha384", "got "), "md5-x"]) got.push(await kind(() => fetch(url + "/zip", { integrity }))); return got`,
        `return [await all((await fetch(url + "/zip")).body.pipeThrough(new TextDecoderStream())), (await fetch(url, { method: "HEAD" })).body]`,
      ],
    },
    () => PRELUDE,
    { allow: { net: [`127.0.0.1:${port}`] } },
  ));

const post = (url, body, more = "") =>
  `await require("node:stream/consumers").text(await new Promise((resolve, reject) =>
    require("node:http").request("${url}", { method: "POST", ${more} }, resolve).on("error", reject).end(${body})))`;

test("a request is a call of the ledger, whichever client makes it", async () => {
  const { url, host, log } = await serve(respond);
  const session = await open({ allow: { net: [host] } });
  const viaFetch = (body) =>
    `await (await fetch("${url}/zip", { method: "POST", body: Buffer.from("${body}") })).text()`;
  await session.run({ a: post(`${url}/zip`, '"1"'), b: viaFetch(2) });
  await session.restart();
  const report = await session.run({ a: viaFetch(1), b: post(`${url}/zip`, '"2"') });
  expect(report.steps.map(({ value }) => value)).toEqual(["'got 1'", "'got 2'"]);
  expect(log).toEqual(["POST /zip 1", "POST /zip 2"]);
});

test("a POST whose connection is lost is not sent again", async () => {
  const { url, host, log } = await serve(respond);
  const session = await open({ allow: { net: [host] } });
  const steps = { a: post(`${url}/drop`, '"1"') };
  expect([codesIn(await session.run(steps)), codesIn(await session.run(steps))]).toEqual([
    ["ECONNRESET"],
    ["outcome-unknown"],
  ]);
  expect(log).toHaveLength(1);
});

test("what cannot be sent as asked is refused, with the cause", async () => {
  const [granted, other] = [await serve(), await serve()];
  const { workspace } = await open({ allow: { net: [granted.host] } });
  for (const [source, message] of [
    [post(other.url, ""), `--allow-net ${other.host}`],
    [post(granted.url, "", 'headers: { host: "other.test" }'), "Host header must name 127.0.0.1"],
    [post(granted.url, "", 'headers: { upgrade: "websocket" }'), "WebSocket"],
    [post(granted.url, "", 'agent: new (require("http").Agent)({ ca: "x" })'), "option ca is not available"],
    [post(granted.url, "", `path: "${other.url}/"`), "proxy"],
    ['require("http").createServer()', "cannot open a socket or listen on one"],
  ]) {
    expect((await workspace.exec(source)).error?.message).toContain(message);
  }
  expect([granted.log, other.log]).toEqual([[], []]);
});

test.each(["action", "pure"])(
  "a new multipart boundary does not make a new %s call, but a new field does",
  async (effect) => {
    const { url, host, log } = await serve();
    const session = await open({ allow: { net: [host] }, netEffects: { [host]: effect } });
    const byHand = (boundary, value) =>
      post(
        url,
        `'--${boundary}\\r\\nContent-Disposition: form-data; name="a"\\r\\n\\r\\n${value}\\r\\n--${boundary}--'`,
        `headers: { "content-type": "multipart/form-data; boundary=${boundary}" }`,
      );
    const form = `const body = new FormData(); body.set("f", new Blob(["x"])); await fetch("${url}/form", { method: "POST", body })`;
    await session.run({ a: form, b: byHand("t", "one") });
    expect(ranIn(await session.run({ a: `${form}; 1`, b: byHand("u", "one") }))).toEqual(["a", "b"]);
    expect(log).toHaveLength(2);
    await session.run({ a: form, b: byHand("u", "oneu") });
    expect(log).toHaveLength(3);
  },
);

test("a compressed response is searched for secrets", async () => {
  const { url, host, log } = await serve(respond);
  const session = await open({
    allow: { net: [host] },
    secrets: { KEY: { value: "sk-real-value-123", hosts: [host] } },
  });
  const { value, error } = stepOf(await session.run({ a: post(`${url}/zip`, '"esg-secret-KEY-placeholder"') }), "a");
  expect([error, log]).toEqual([undefined, ["POST /zip sk-real-value-123"]]);
  expect(value).toBe("'got esg-secret-KEY-placeholder'");
});
