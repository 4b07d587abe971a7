/** `fetch` in a real workspace, against servers on loopback. */
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { codesIn, open, ranIn, serve, stepOf } from "../support/effects.ts";

/** `/307?to=URL` redirects, `/503` fails, `/hang` never answers, and anything else describes its request. */
function respond(request, response, body) {
  const url = new URL(request.url, `http://${request.headers.host}`);
  const status = Number(url.pathname.slice(1));
  const { authorization, "content-type": type } = request.headers;
  if (url.pathname === "/hang") return;
  if (url.pathname === "/drop") return request.socket.destroy();
  if (url.pathname === "/zip")
    return response.setHeader("content-encoding", "gzip").end(gzipSync(Buffer.alloc(Number(url.search.slice(1)), 200)));
  if (status) return response.writeHead(status, { location: url.searchParams.get("to") ?? request.url }).end();
  response
    .setHeader("set-cookie", ["a=1", "b=2"])
    .end(JSON.stringify({ method: request.method, body, type, authorization }));
}

async function setUp() {
  const [server, other] = [await serve(respond), await serve(respond)];
  const session = await open({ allow: { net: [server.host] } });
  const run = (steps) => session.run({ urls: `const url = "${server.url}", other = "${other.url}"`, ...steps });
  return { server, other, session, run };
}

test("prints what Node prints", async () => {
  const { server, other, session } = await setUp();
  await session.restart({ allow: { net: [server.host, other.url] } });
  const source = `const url = "${server.url}", other = "${other.url}";
    const post = { method: "post", body: "é", headers: { Authorization: "key" } };
    const json = async (...args) => (await fetch(...args)).json();
    for (const work of [
      async () => { const r = await fetch(new URL(url + "/a#b")); return [r.ok, r.status, r.statusText, r.url, r.redirected, r.headers.getSetCookie(), await r.clone().text(), await r.json(), r.bodyUsed] },
      async () => { const r = await fetch(url); await r.text(); await r.text() },
      () => json(url, post),
      () => json(new Request(url, { method: "PUT", body: new URLSearchParams({ a: "1 2" }) })),
      () => json(url, { method: "PATCH", body: new Uint8Array([0, 104, 105]).subarray(1) }),
      () => json(url + "/302?to=/a", post),
      () => json(url + "/307?to=/a", post),
      () => json(url + "/308?to=" + other, post),
      async () => { const r = await fetch(url + "/301?to=/a"); return [r.url, r.redirected] },
      async () => { const r = await fetch(url + "/302?to=/a", { redirect: "manual" }); return [r.status, r.headers.get("Location")] },
      () => fetch(url + "/302?to=/a", { redirect: "error" }),
      () => fetch(url + "/302"),
      async () => { const r = await fetch(url + "/404"); return [r.ok, r.status] },
      async () => (await fetch(url, { method: "HEAD" })).text(),
      async () => [...new Uint8Array(await (await fetch(url + "/zip?2")).arrayBuffer()), ...(await (await fetch(url + "/zip?1")).bytes())],
      () => fetch(url + "/drop"),
      () => fetch("/relative"),
      () => fetch(url, { body: "x" }),
      () => fetch(url, { headers: { a: "1\\r\\nb: 2" } }),
      () => fetch(url, { signal: AbortSignal.abort() }),
      () => fetch(url + "/hang", { signal: AbortSignal.timeout(50) }),
      () => [...new Headers([["B", "1"], ["a", " 2 "], ["b", "3"]])],
      async () => { const r = Response.json({ a: 1 }, { status: 201 }); return [r.status, [...r.headers], await r.text()] },
    ]) try { console.log(JSON.stringify(await work())) } catch (error) { console.log(error.name) }`;
  const expected = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", source]);
  const { stdout, error } = stepOf(await session.run({ a: source }), "a");
  expect(error).toBeUndefined();
  expect(stdout).toBe(expected.stdout);
});

test("GET is a read and POST an action, and the resource is the origin", async () => {
  const { server, other, session, run } = await setUp();
  await session.restart({ allow: { net: [server.host, other.host] } });
  const post = (body) => `await fetch(url, { method: "POST", body: "${body}" })`;
  const steps = { post: post(1), get: "const response = await fetch(url + '/list')", far: "await fetch(other)" };
  await run(steps);
  await session.restart();
  const later = await run({ ...steps, post: `${post(1)}; 1`, use: "(await response.json()).method" });
  expect([ranIn(later), stepOf(later, "use").value]).toEqual([["post", "use"], "'GET'"]);
  expect(server.log.splice(0)).toEqual(["POST / 1", "GET /list"]);
  await run({ ...steps, post: post(2) });
  expect(server.log.splice(0)).toEqual(["POST / 2", "GET /list"]);
  await session.workspace.invalidate(`${server.url}/any`);
  await session.run();
  expect([server.log, other.log]).toEqual([["GET /list"], ["GET /"]]);
});

test.each([
  { path: "/400", sent: 2, warning: /^$/ },
  { path: "/503", sent: 2, warning: /^$/ },
  { path: "/500", sent: 1, warning: /outcome of POST .*500.* unknown/ },
  { path: "/drop", sent: 1, warning: /outcome of POST .*drop.* unknown/ },
  // The POST is taken, whatever becomes of the GET that follows it. A 307 sends the POST itself on.
  { path: "/303?to=/503", sent: 2, warning: /^$/ },
  { path: "/307?to=/503", sent: 4, warning: /^$/ },
])("a POST to $path makes $sent requests in two runs of its step", async ({ path, sent, warning }) => {
  const { server, run } = await setUp();
  const steps = { a: `if (!(await fetch(url + "${path}", { method: "POST" })).ok) throw new Error("bad")` };
  expect((await run(steps)).warnings.join()).toMatch(warning);
  await run(steps);
  expect(server.log).toHaveLength(sent);
});

test.each([
  ["JSON in another order and spacing", `body: '{"a":1,"b":[2]}'`, `body: '{ "b": [2.0], "a": 1 }'`, 1],
  ["a form in another order", "body: new URLSearchParams('a=1&b=2')", "body: new URLSearchParams('b=2&a=1')", 1],
  [
    "new trace ids and retry counts",
    "headers: { traceparent: '1', 'x-stainless-retry-count': '0' }",
    "headers: { traceparent: '2', 'x-stainless-retry-count': '1' }",
    1,
  ],
  [
    "a random idempotency key",
    "headers: { 'idempotency-key': crypto.randomUUID() }",
    "headers: { 'Idempotency-Key': 'k-' + crypto.randomUUID() }",
    1,
  ],
  [
    "another order's idempotency key",
    "headers: { 'idempotency-key': 'order-1' }",
    "headers: { 'idempotency-key': 'order-2' }",
    2,
  ],
  [
    "another month's idempotency key",
    "headers: { 'idempotency-key': 'rent-2026-01-01' }",
    "headers: { 'idempotency-key': 'rent-2026-02-01' }",
    2,
  ],
  ["ids that round to one number", `body: '[9007199254740993]'`, `body: '[9007199254740992]'`, 2],
  ["a list in another order", `body: '[1,2]'`, `body: '[2,1]'`, 2],
])("a POST with %s", async (_name, first, second, sent) => {
  const { server, run } = await setUp();
  for (const init of [first, second])
    expect((await run({ a: `await fetch(url, { method: "POST", ${init} })` })).ok).toBe(true);
  expect(server.log).toHaveLength(sent);
});

test("a lost POST with an idempotency key is sent again under the stored key", async () => {
  const keys = [];
  const server = await serve((request, response) =>
    keys.push(request.headers["idempotency-key"]) < 3 ? request.socket.destroy() : response.end(),
  );
  const session = await open({ allow: { net: [server.host] } });
  const send = `fetch("${server.url}", { method: "POST", headers: { "idempotency-key": crypto.randomUUID() } })`;
  expect((await session.run({ a: `await ${send}.catch(() => ${send})` })).ok).toBe(false);
  await session.restart();
  expect((await session.run({ b: `await ${send}` })).ok).toBe(true);
  expect(keys).toEqual([keys[0], keys[0], keys[0]]);
});

test("a settled POST is answered with the body that the person gave", async () => {
  const { server, session, run } = await setUp();
  const a = `(await (await fetch(url + "/504", { method: "POST" })).json()).id`;
  await run({ a });
  expect(codesIn(await run({ a }))).toEqual(["outcome-unknown"]);
  await session.workspace.settle((await session.workspace.calls())[0].id, { done: true, result: { id: 7 } });
  expect([stepOf(await run({ a }), "a").value, server.log.length]).toEqual(["7", 1]);
});

test("netEffects gives the effect of the longest prefix that fits", async () => {
  const { server, session, run } = await setUp();
  await session.restart({ netEffects: { [server.host]: "once", [`${server.url}/search`]: "read" } });
  await run({
    a: `for (const path of ["/search/a", "/searches"]) await fetch(url + path, { method: "POST" }); await fetch(url)`,
  });
  expect((await session.workspace.calls()).map(({ effect }) => effect)).toEqual(["read", "once", "read"]);
});

describe("guards", () => {
  test.each([
    "await fetch(other)",
    "await fetch(url + '/302?to=' + other)",
    "await fetch(url + '/302?to=' + encodeURIComponent('/307?to=' + other))",
    "await fetch(url + '/307?to=' + other, { method: 'POST', body: 'secret' })",
  ])("%s is refused until it is granted, and again after", async (call) => {
    const { server, other, session, run } = await setUp();
    const steps = {
      a: `try { ${call}; console.log("reached") } catch (error) { console.log(error.code, error.message) }`,
    };
    const refusal = new RegExp(`^not-granted .*--allow-net ${other.host}\n$`);
    expect(stepOf(await run(steps), "a").stdout).toMatch(refusal);
    expect(ranIn(await run(steps))).toEqual([]);
    expect(other.log).toEqual([]);
    await session.restart({ allow: { net: [server.host, other.host] } });
    expect(stepOf(await run(steps), "a").stdout).toBe("reached\n");
    await session.restart({ allow: { net: [server.host] } });
    expect(stepOf(await run(steps), "a").stdout).toMatch(refusal);
    expect(other.log).toHaveLength(1);
  });

  test("a URL is no way to a file, and a response over the limit is cut off", async () => {
    const { session, run } = await setUp();
    const file = `file://${session.root}/.esg/test.db`;
    const report = await run({
      a: `await fetch("${file}")`,
      b: `await fetch(url + "/302?to=${file}")`,
      c: `await fetch(url + "/zip?${2 ** 26 + 1}")`,
    });
    const messages = report.steps.slice(1).map((step) => step.error?.message);
    expect(messages).toEqual([/only http/, /only http/, /limit of 64 MB/].map((text) => expect.stringMatching(text)));
  });
});
