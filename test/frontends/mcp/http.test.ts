import { once } from "node:events";
import { request } from "node:http";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { expect, test } from "vitest";
import { eventually, makeFolder } from "../../support/cli.ts";
import { connectBy } from "../../support/mcp-client.ts";
import { doneIn, SHOP } from "../../support/shop.ts";

const TOKEN = "0123456789abcdef0123";
const authorization = `Bearer ${TOKEN}`;

async function listen(args = [], tools = SHOP) {
  const { root, start } = makeFolder({ "tools.mjs": tools });
  const server = start(["mcp", "--http", "0", "--tools", "tools.mjs", ...args], { env: { ESG_MCP_TOKEN: TOKEN } });
  const url = new URL(await eventually(() => /Listening at (\S+)/.exec(server.seen.stderr)[1]));
  const connect = (options) =>
    connectBy(new StreamableHTTPClientTransport(url, { requestInit: { headers: { authorization } } }), options);
  return { ...server, root, url, connect };
}

test.each([
  { era: "legacy", mode: "legacy" },
  { era: "modern", mode: { pin: "2026-07-28" } },
])("a $era client runs code, is asked, cancels, and shares no current workspace", async ({ mode }) => {
  const { connect, root, child, ended } = await listen();
  const asked = [];
  const elicit = ({ message }) => asked.push(message) && { action: "accept", content: { approve: true } };
  const [ann, bob] = [await connect({ mode, elicit }), await connect({ mode })];
  await ann.ok("execute_code", { code: 'const kept = 42; await tools.mail("ann"); await tools.pay(1)' });
  expect([asked, doneIn(root)]).toEqual([[expect.stringContaining("pay(1)")], ["mail ann", "pay 1"]]);

  expect(await bob.ok("open_workspace", { name: "other" })).toContain('Pass workspace: "other"');
  const stop = new AbortController();
  const options = { signal: stop.signal, onprogress: () => stop.abort() };
  await expect(ann.call("execute_code", { code: "for (;;);" }, options)).rejects.toThrow();
  expect(await ann.ok("inspect", { expression: "kept" })).toBe("42");

  await Promise.all([ann.client.close(), bob.client.close()]);
  child.kill("SIGTERM");
  expect((await ended).code).toBe(0);
});

test("a request needs the token, and a Host and Origin of this server", async () => {
  const { url } = await listen(["--allowed-host", "Esg.Example"]);
  const params = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "test", version: "1" } };
  const initialize = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params });
  const statusOf = async (given, body = initialize) => {
    const headers = { "content-type": "application/json", accept: "application/json, text/event-stream", ...given };
    const [response] = await once(request(url, { method: "POST", headers }).end(body), "response");
    return response.resume().statusCode;
  };
  expect(url.hostname).toBe("127.0.0.1");
  expect(await statusOf({})).toBe(401);
  expect(await statusOf({ authorization: `${authorization}x` })).toBe(401);
  expect(await statusOf({ authorization, origin: "https://other.example" })).toBe(403);
  expect(await statusOf({ authorization, origin: "null" })).toBe(403);
  expect(await statusOf({ authorization, host: "other.example" })).toBe(403);
  expect(await statusOf({ authorization, "mcp-session-id": "gone" })).toBe(404);
  expect(await statusOf({ authorization }, "{")).toBe(400);
  expect(await statusOf({ authorization, host: "esg.example", origin: "https://esg.example" })).toBe(200);
});

test("without a token the server does not start", async () => {
  const { code, stderr } = await makeFolder().esg("mcp", "--http", "0");
  expect([code, stderr]).toEqual([2, expect.stringContaining("ESG_MCP_TOKEN")]);
});

test("every signature can be reached from the first 2 KB of the instructions", async () => {
  const tools = `export default Object.fromEntries(Array.from({ length: 12 }, (_, n) =>
    ["job" + n, { description: "Does one of the jobs. ".repeat(5), run: () => n }]))`;
  const { client, ok } = await (await listen([], tools)).connect();
  expect(client.getInstructions().slice(0, 2_048)).toContain("search_tools with an empty query");
  expect((await ok("search_tools", { query: "" })).match(/job\d+\(|Hosts that/g)).toHaveLength(13);
  expect((await ok("search_tools", { query: "job11" })).match(/job\d+\(/g)).toEqual(["job11("]);
});
