import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { eventually, makeFolder } from "../../support/cli.ts";
import { service } from "../../support/tools-service.ts";
import { isAlive } from "../../support/workspace.ts";

const SERVER = pathToFileURL(join(import.meta.dirname, "../../tools/faulty-server.mjs"));
const SERVERS = {
  "servers.json": JSON.stringify({ mcpServers: { shop: { command: process.execPath, args: ["server.mjs", "log"] } } }),
  // It does not end with its input.
  "server.mjs": `import { appendFileSync } from "node:fs";
    appendFileSync("pids", process.pid + " "); setInterval(() => {}, 1000); await import("${SERVER}");`,
};
const livingIn = (read) => read("pids").trim().split(" ").map(Number).filter(isAlive);

test("--mcp-config is remembered, takes overrides, and leaves no server running", async () => {
  const long = `${"x".repeat(300)}end`;
  const { esg, json, read, start } = makeFolder({
    ...SERVERS,
    "a.js": `await tools.shop.run({ note: "${long}" })`,
    "rules.mjs": "export const overrides = { shop: { run: { approval: true } } }",
    "sub/empty.txt": "",
  });
  expect((await esg("run", "a.js", "--mcp-config", "servers.json", "--tools", "rules.mjs")).code).toBe(3);
  expect((await esg("calls")).stdout).toContain(long);
  await esg("approve", "--all");
  expect((await json("run")).steps[0].value).toBe("'plain words'");
  const status = await start(["status", "--json", "--file", "../a.js"], { cwd: "sub" }).ended;
  expect([JSON.parse(status.stdout).upToDate, read("log"), livingIn(read)]).toEqual([true, "run\n", []]);
});

test.each([0, 500])("a server is ended with an esg that is stopped by two signals, %i ms apart", async (pause) => {
  const { read, start } = makeFolder({ ...SERVERS, "a.js": "await tools.shop.hang({})" });
  const { child, ended } = start(["run", "a.js", "--mcp-config", "servers.json"]);
  await eventually(() => expect(read("log")).toBe("hang\n"));
  child.kill("SIGTERM");
  await setTimeout(pause);
  child.kill("SIGINT");
  await ended;
  await eventually(() => expect(livingIn(read)).toEqual([]));
});

const API = `openapi: 3.1.0
paths:
  /pets: { post: { operationId: add, responses: {} } }
`;

test("--openapi takes its address from the tools module, and --secret its value from the environment", async () => {
  const { url, seen } = await service((request, response) => response.end(request.headers.authorization));
  const { start, write, state } = makeFolder({
    "pets.yaml": API,
    "api.mjs": `export const openapi = { pets: { baseUrl: "${url}", headers: { authorization: process.env.KEY ?? "" } } }`,
    "a.js": `console.log(String(await tools.pets.add({})));
      await fetch("${url}", { headers: { authorization: process.env.KEY } })`,
  });
  const flags = ["--openapi", "pets=pets.yaml", "--tools", "api.mjs", "--allow-net", url, "--secret", `KEY=${url}`];
  const { stdout, code } = await start(["run", "a.js", ...flags], { env: { KEY: "sk-0123456789" } }).ended;
  expect([code, seen.map(({ headers }) => headers.authorization)]).toEqual([0, ["sk-0123456789", "sk-0123456789"]]);
  expect(stdout).toContain("esg-secret-KEY-placeholder");
  expect(() => execFileSync("grep", ["-r", "sk-0123456789", state])).toThrow();

  write({ "a.js": `await fetch("${url}/new", { headers: { authorization: process.env.KEY } })` });
  const unset = await start(["run"]).ended;
  expect([unset.stdout + unset.stderr, seen.length]).toEqual([expect.stringContaining("Set the variable KEY"), 2]);
});

test.each([
  [["--mcp-config", "none.json"], /There is no file .*none.json/],
  [["--mcp-config", "pets.yaml"], /pets.yaml: The MCP configuration is not valid JSON/],
  [["--openapi", "pets.yaml"], /Write NAME=FILE/],
  [["--openapi", "pets=pets.yaml"], /export const openapi/],
  [["--tools", "rules.mjs"], /overrides for "shop", which is not imported/],
  [["--secret", "ESG_NOT_SET=a.example"], /ESG_NOT_SET, which is not set/],
])("%s is refused", async (flags, message) => {
  const { esg } = makeFolder({ "a.js": "1", "pets.yaml": API, "rules.mjs": "export const overrides = { shop: {} }" });
  expect(await esg("run", "a.js", ...flags)).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
});
