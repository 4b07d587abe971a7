import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, realpathSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { expect, onTestFinished, test } from "vitest";
import { toolsFromMcp, toolsFromOpenApi } from "../../src/tools/index.ts";
import { folder, open } from "../support/effects.ts";
import { call, service } from "../support/tools-service.ts";

const fileOf = (specifier) => fileURLToPath(new URL(`../../node_modules/${specifier}`, import.meta.url));

test("the filesystem server, over stdio, moves a file once", async () => {
  const shared = realpathSync(folder());
  const [source, destination] = [join(shared, "a.txt"), join(shared, "b.txt")];
  writeFileSync(source, "hello");
  const args = [fileOf("@modelcontextprotocol/server-filesystem/dist/index.js"), shared];
  await using files = await toolsFromMcp(
    { command: process.execPath, args },
    { overrides: { move_file: { effect: "once" } } },
  );
  const { workspace } = await open({ tools: { files } });
  const move = `await tools.files.move_file(${JSON.stringify({ source, destination })});`;
  expect((await workspace.exec(`${move} typo`)).status).toBe("failed");
  const read = `(await tools.files.read_text_file({ path: ${JSON.stringify(destination)} })).content`;
  const { value, calls } = await workspace.exec(move + read);
  expect([value, calls.map(({ how }) => how)]).toEqual(["'hello'", ["recorded", "made"]]);
  expect(await workspace.searchTools("files.read_text_file")).toMatch(
    /read: reads[\s\S]*Promise<\{ content: string \}>/,
  );
});

test("the everything server, over HTTP, by its URL and through a client", async () => {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  // The server has no setting for its address, and would listen on every interface.
  const onLoopback = `import { Server } from "node:net"; const { listen } = Server.prototype;
    Server.prototype.listen = function (port, done) { return listen.call(this, port, "127.0.0.1", done); };`;
  const script = fileOf("@modelcontextprotocol/server-everything/dist/index.js");
  const args = ["--import", `data:text/javascript,${encodeURIComponent(onLoopback)}`, script, "streamableHttp"];
  const server = spawn(process.execPath, args, { env: { PORT: String(port) }, stdio: ["ignore", "ignore", "pipe"] });
  onTestFinished(() => void server.kill("SIGKILL"));
  await new Promise((resolve) => server.stderr.on("data", (text) => /listening/.test(text) && resolve(undefined)));
  const url = `http://127.0.0.1:${port}/mcp`;

  const client = new Client({ name: "test", version: "1" });
  await client.connect(new StreamableHTTPClientTransport(new URL(url)));
  {
    await using borrowed = await toolsFromMcp(client);
    expect(await call(borrowed.echo, { message: "hi" })).toBe("Echo: hi");
  }
  expect((await client.listTools()).tools.length).toBeGreaterThan(5);
  await client.close();

  await using demo = await toolsFromMcp(
    { url },
    { overrides: { echo: { approval: true }, "get-sum": { effect: "action" } } },
  );
  const { workspace } = await open({ tools: { demo } });
  expect((await workspace.exec('await tools.demo["get-sum"]({ a: 2, b: 3 })')).value).toContain("5");
  expect((await workspace.exec('await tools.demo["get-sum"]({ a: "2" })')).error.code).toBe("tool-input");
  expect(
    (await workspace.exec('(await tools.demo["get-tiny-image"]()).some((part) => part.type === "image")')).value,
  ).toBe("true");
  expect((await workspace.exec('await tools.demo.echo({ message: "x" })')).error.code).toBe("needs-approval");
});

test("GitBook's OpenAPI document gives several hundred tools that can be checked, described and called", async () => {
  const { url, seen } = await service((_, response) =>
    response.setHeader("content-type", "application/json").end('{"id":"s"}'),
  );
  const read = (kind) => toolsFromOpenApi(readFileSync(fileOf(`@gitbook/api/spec/openapi.${kind}`)), { baseUrl: url });
  const gitbook = await read("json");
  expect(Object.keys(gitbook).length).toBeGreaterThan(300);
  expect(Object.keys(await read("yaml"))).toEqual(Object.keys(gitbook));
  const { workspace } = await open({ tools: { gitbook } });
  for (const [name, { input }] of Object.entries(gitbook)) {
    expect((await input["~standard"].validate({ noSuchArgument: 1 })).issues).not.toEqual([]);
    if (name.includes("Space")) expect(await workspace.searchTools(`gitbook.${name}`)).toContain(`${name}(args: {`);
  }
  expect((await workspace.describe()).length).toBeLessThan(12_000);
  const exec = (id) => workspace.exec(`(await tools.gitbook.getSpaceById({ spaceId: "${id}" })).id`);
  expect((await exec("a/b")).error.message).toContain("spaceId: must match pattern");
  expect((await exec("docs")).value).toBe("'s'");
  expect(seen).toMatchObject([{ method: "GET", url: "/spaces/docs" }]);
});
