import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { describe, expect, test, vi } from "vitest";
import { CACHES } from "../../support/caches.ts";
import { connect, ESG, folderWith } from "../../support/mcp-client.ts";

const until = (check) => vi.waitFor(check, { timeout: 30_000 });
const TOOLS = `console.log("loading");
setInterval(() => {}, 1000);
export default { mark: { description: "Leaves a mark", run: (text) => void console.log("mark " + text) } };`;

describe.each([
  { era: "legacy", mode: "legacy" },
  { era: "modern", mode: { pin: "2026-07-28" } },
])("a $era client", ({ era, mode }) => {
  test("builds, mends and reads a program in the default workspace", async () => {
    const { client, call, ok, read } = await connect([], { mode });
    const { tools } = await client.listTools();
    expect(tools.map(({ name }) => name).join(" ")).toBe(
      "execute_code edit_step insert_step remove_step replay_step inspect status diagnose add_markdown search_tools open_workspace list_workspaces",
    );
    expect(tools[0].inputSchema.required).toEqual(["code"]);
    const readOnly = tools.filter(({ annotations }) => annotations.readOnlyHint).map(({ name }) => name);
    expect(readOnly).toEqual(["inspect", "status", "diagnose", "search_tools", "list_workspaces"]);
    expect(client.getInstructions()).toContain("All steps share one namespace");

    expect(await ok("execute_code", { code: "6 * 7" })).toContain("value: 42");
    await ok("execute_code", { id: "load", code: "const rows = [1, 2]" });
    await ok("execute_code", { id: "total", code: "const total = rows.reduce((a, b) => a + b)" });
    const broken = await call("edit_step", { id: "load", code: "const rows = null" });
    expect(broken).toEqual({ isError: true, text: expect.stringContaining("Step total fails: TypeError") });
    expect(await ok("status")).toMatch(/total.*failed.*TypeError/);
    expect(await ok("diagnose")).toContain("Step load made rows, which is null");

    const progress = [];
    const onprogress = ({ message }) => progress.push(message);
    const mended = await call("edit_step", { id: "load", code: "const rows = [3, 4]" }, { onprogress });
    expect(mended.text).toContain("Ran 2, reused 1");
    expect(progress[0]).toBe("load (edited)");
    await ok("insert_step", { id: "more", code: "rows.push(5)", after: "load" });
    expect(await ok("inspect", { expression: "total" })).toBe("12");
    await ok("remove_step", { id: "more" });
    expect(await ok("replay_step", { id: "total" })).toContain("Ran 1, reused 2");
    await ok("add_markdown", { text: "The sum." });

    const { resources } = await client.listResources();
    expect(resources.map(({ uri, mimeType }) => [uri, mimeType])).toEqual([
      ["esg://workspaces/default/program", "text/javascript"],
      ["esg://workspaces/default/graph", "application/json"],
    ]);
    const graph = JSON.parse(await read("default/graph"));
    expect(graph.steps.map(({ id, state }) => `${id} ${state}`)).toEqual(["step_1 fresh", "load fresh", "total fresh"]);
    expect(graph.edges).toEqual([{ from: "load", to: "total", names: ["rows"], kind: "read" }]);

    const cwd = folderWith({ "steps.js": await read("default/program") });
    const env = { ...CACHES, XDG_STATE_HOME: cwd, HOME: cwd };
    const run = spawnSync(process.execPath, [ESG, "run", "steps.js", "--json"], { cwd, env, encoding: "utf8" });
    expect(JSON.parse(run.stdout).steps.at(-1).writes).toEqual([{ name: "total", preview: "7" }]);
  });

  test("cancels a running step and a waiting call, and is told of changes", async () => {
    const cwd = folderWith({ "tools.mjs": TOOLS });
    const { client, call, ok, read, stderr } = await connect(["--tools", "tools.mjs", "--timeout", "600000"], {
      cwd,
      mode,
    });
    const uri = "esg://workspaces/default/program";
    const updates = [];
    client.setNotificationHandler("notifications/resources/updated", ({ params }) => void updates.push(params.uri));
    await (era === "legacy" ? client.subscribeResource({ uri }) : client.listen({ resourceSubscriptions: [uri] }));
    await ok("execute_code", { code: "let n = 1" });
    await until(() => expect(updates).toEqual([uri]));

    const [running, waiting] = [new AbortController(), new AbortController()];
    const calls = Promise.allSettled([
      call("execute_code", { code: 'n = 2; await tools.mark("spinning"); for (;;);' }, { signal: running.signal }),
      call("remove_step", { id: "step_1" }, { signal: waiting.signal }),
    ]);
    await until(() => expect(stderr()).toContain("mark spinning"));
    waiting.abort();
    running.abort();
    expect((await calls).map(({ status }) => status)).toEqual(["rejected", "rejected"]);
    expect(await ok("inspect", { expression: "n" })).toBe("1");
    expect(await read("default/program")).not.toContain("spinning");
  });
});

test("bad calls are answered with what to do, and change nothing", async () => {
  const { client, call, ok, read } = await connect();
  await ok("execute_code", { id: "load", code: "const a = 1" });
  const program = await read("default/program");
  for (const [name, input, message] of [
    ["execute_code", {}, /code/],
    ["execute_code", { code: 5 }, /code.*string/s],
    ["execute_code", { code: "const = 1" }, /SyntaxError/],
    ["execute_code", { code: "1", id: "load" }, /Use edit_step/],
    ["execute_code", { code: "1", workspace: "defualt" }, /Did you mean "default"/],
    ["execute_code", { code: `//${"x".repeat(8_000_000)}` }, /limit is 8,000,000/],
    ["edit_step", { id: "laod", code: "1" }, /"load"/],
    ["open_workspace", { name: "" }, /1 to 200 characters/],
    ["open_workspace", { name: ".." }, /1 to 200 characters/],
  ]) {
    expect(await call(name, input)).toEqual({ isError: true, text: expect.stringMatching(message) });
  }
  await expect(client.callTool({ name: "shell", arguments: {} })).rejects.toThrow(/shell not found/);
  await expect(read("nowhere/program")).rejects.toThrow(/no workspace "nowhere"/);
  await expect(read("default/secrets")).rejects.toThrow(/not found/i);
  expect(await read("default/program")).toBe(program);
  expect((await ok("execute_code", { code: 'console.log("x".repeat(1e6))' })).length).toBeLessThanOrEqual(12_000);
});

test("grants come only from the command line", async () => {
  const cwd = folderWith({ "open.txt": "granted", "closed.txt": "private", "tools.mjs": TOOLS });
  const { client, call, ok } = await connect(["--allow-read", "open.txt", "--tools", "tools.mjs"], { cwd });
  expect(client.getInstructions()).toMatch(/Leaves a mark.*may read: "open.txt"/s);
  const allow = { read: ["."] };
  expect(await ok("open_workspace", { name: "wider", allow, root: cwd })).toContain('may read: "open.txt"');
  const reading = (file) => ({ code: `require("node:fs").readFileSync("${file}", "utf8")`, allow });
  expect(await ok("execute_code", reading("open.txt"))).toContain("granted");
  expect(await call("execute_code", reading("closed.txt"))).toEqual({
    isError: true,
    text: expect.stringContaining("--allow-read"),
  });
});

test.each([
  { way: "its input closes", stop: (child) => child.stdin.end() },
  { way: "it gets SIGTERM", stop: (child) => child.kill() },
])("it prints only messages, and ends in mid-step when $way", async ({ stop }) => {
  const cwd = folderWith({ "tools.mjs": TOOLS });
  const child = spawn(process.execPath, [ESG, "mcp", "--tools=tools.mjs", "--timeout=600000"], { cwd, env: CACHES });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) child[name].on("data", (chunk) => (output[name] += chunk));
  const send = (id, method, params) =>
    child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\r\n`);
  const closed = once(child, "close");
  try {
    child.stdin.write("not json\n");
    send(1, "initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "t", version: "1" } });
    send(2, "tools/call", { name: "execute_code", arguments: { code: 'await tools.mark("in"); for (;;);' } });
    await until(() => expect(output.stderr).toContain("mark in"));
    stop(child);
    expect(await closed).toEqual([0, null]);
  } finally {
    child.kill("SIGKILL");
  }
  expect(JSON.parse(output.stdout)).toMatchObject({ id: 1, result: { serverInfo: { name: "esg" } } });
});

test.each([
  { args: ["--allow-net", "example.com/path"], message: /is not a host/ },
  { args: ["--tools", "missing.mjs"], message: /no tools module/ },
  { args: ["--store", "mysql://ann:hunter2@db/x"], message: /ann:\*\*\*@db.* is not a store/ },
])("$args stops it at the start", ({ args, message }) => {
  const run = spawnSync(process.execPath, [ESG, "mcp", ...args], { cwd: folderWith(), env: CACHES, encoding: "utf8" });
  expect(run).toMatchObject({ status: 2, stdout: "", stderr: expect.stringMatching(message) });
});
