/** `fetch` in a real workspace, against servers on loopback. */
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { serve } from "./driver.ts";
import { open, ranIn, stepOf } from "./harness.ts";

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

test("GET is a read and POST a write, and the resource is the origin", async () => {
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
  { path: "/400", sent: 1, warning: /^$/ },
  { path: "/503", sent: 2, warning: /^$/ },
  { path: "/drop", sent: 2, warning: /outcome of POST .*drop.* unknown/ },
])("a POST to $path is sent $sent times when its step runs again", async ({ path, sent, warning }) => {
  const { server, run } = await setUp();
  const steps = { a: `if (!(await fetch(url + "${path}", { method: "POST" })).ok) throw new Error("bad")` };
  expect((await run(steps)).warnings.join()).toMatch(warning);
  await run(steps);
  expect(server.log).toHaveLength(sent);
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
