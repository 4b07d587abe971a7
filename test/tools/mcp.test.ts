import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { toolsFromMcp, toolsFromMcpConfig } from "../../src/tools/index.ts";
import { folder, open } from "../support/effects.ts";
import { call, service } from "../support/tools-service.ts";

const command = process.execPath;
const script = join(import.meta.dirname, "faulty-server.mjs");

test("every page of tools is listed, results are data, and the host's variables stay behind", async () => {
  vi.stubEnv("HOST_SECRET", "s3cret");
  onTestFinished(() => void vi.unstubAllEnvs());
  const overrides = { run: { key: () => 1 } };
  const tools = await toolsFromMcp({ command, args: [script], env: { GIVEN: "yes" } }, { overrides });
  {
    await using _ = tools;
    expect(Object.keys(tools)).toHaveLength(7);
    expect([tools.env.effect, tools.die.effect, tools.run.effect]).toEqual(["read", "action", "once"]);
    const env = await call(tools.env);
    expect([env.GIVEN, env.HOST_SECRET]).toEqual(["yes", undefined]);
    expect(await call(tools.run)).toBe("plain words");
    expect(await call(tools.bigId)).toEqual({ id: "12345678901234567890" });
    expect(await call(tools.offSchema)).toEqual({ n: "text" });
  }
  await expect(call(tools.run)).rejects.toThrow("was closed");
});

test("a call during which the server dies or hangs is unknown, and is not sent again", async () => {
  const log = join(folder(), "calls");
  await using faulty = await toolsFromMcp({ command, args: [script, log] });
  const { workspace } = await open({ tools: { faulty }, limits: { timeoutMs: 3_000 } });
  const exec = (name) => workspace.exec(`await tools.faulty.${name}()`);
  expect((await exec("refuse")).error.message).toContain("no such order");
  expect((await exec("die")).error.message).toContain("may or may not");
  expect((await exec("die")).error.code).toBe("outcome-unknown");
  expect(await call(faulty.run)).toBe("plain words");
  expect((await exec("hang")).status).toBe("failed");
  expect((await exec("hang")).error.code).toBe("outcome-unknown");
  expect((await workspace.calls()).map(({ state }) => state)).toEqual(["failed", "unknown", "unknown"]);
  expect(readFileSync(log, "utf8")).toBe("refuse\ndie\nrun\nhang\n");
});

test.each([
  [{ command: join(import.meta.dirname, "missing") }, {}, /ENOENT/],
  [{ command, args: ["-e", "console.error('no token'); process.exit(1)"] }, {}, /It printed:\nno token/],
  [{ command, args: ["-e", "process.stdin.resume()"] }, { startTimeoutMs: 200 }, /within 200 ms/],
  [{ command, args: [script] }, { overrides: { dei: { effect: "once" } } }, /Did you mean "die"/],
  [{ command, overrides: {} }, {}, /no option "overrides"/],
  [{}, {}, /Give an MCP server/],
])("a server that cannot be used is refused: %#", async (server, options, message) => {
  await expect(toolsFromMcp(server, options)).rejects.toThrow(message);
});

test("a URL that is no MCP server is refused, without its query", async () => {
  const { url, seen } = await service((_, response) => response.writeHead(404).end());
  const error = await toolsFromMcp({ url: `${url}/?token=abc`, headers: { "x-key": "k" } }).catch((thrown) => thrown);
  expect([error.code, error.message.includes("abc"), seen[0].headers["x-key"]]).toEqual([
    "mcp-unavailable",
    false,
    "k",
  ]);
});

test("a configuration is read as editors save it", async () => {
  const server = {
    command,
    args: [script],
    env: { A: `\${A}`, B: `\${B:-b}`, N: 1 },
    disabledTools: ["die"],
    timeout: 5,
  };
  const text = `\uFEFF{\r\n// mine\r\n"mcpServers": { "one": ${JSON.stringify(server)}, "off": { "disabled": true }, },\r\n}`;
  await using servers = await toolsFromMcpConfig(Buffer.from(text, "utf16le"), { env: { A: "a" } });
  expect([Object.keys(servers), "die" in servers.one]).toEqual([["one"], false]);
  expect(await call(servers.one.env)).toMatchObject({ A: "a", B: "b", N: "1" });
});

test.each([
  ['{\n"mcpServers": {', /not valid JSON.*line 2/],
  ["[]", /lists no servers/],
  ['{ "servers": { "a": {} } }', /"a" neither a command nor a url/],
  ['{ "mcpServers": { "a": { "command": "x", "args": "y" } } }', /bad server "a": args/],
  [`{ "mcpServers": { "a": { "command": "\${UNSET}" } } }`, /variable UNSET/],
  ['{ "mcpServers": { "a": { "command": "./no-such-server" } } }', /server "a".*ENOENT/],
])("the configuration %s is refused", async (text, message) => {
  await expect(toolsFromMcpConfig(text, { env: {} })).rejects.toThrow(message);
});
