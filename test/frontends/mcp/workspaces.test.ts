import { join } from "node:path";
import { expect, test } from "vitest";
import { Workspace } from "../../../src/index.ts";
import { connect, folderWith } from "../../support/mcp-client.ts";

test("workspaces are apart, and calls sent together are served in order", async () => {
  const { client, ok, read } = await connect();
  const name = "Q3 report/été 100%";
  await Promise.all([
    ok("execute_code", { code: 'const log = ["default"]' }),
    ok("open_workspace", { name }),
    ok("execute_code", { id: "a", code: "const log = [1]" }),
    ok("insert_step", { id: "b", code: "log.push(2)", after: "a" }),
    ok("execute_code", { code: "log.push(3)" }),
  ]);
  expect(await ok("inspect", { expression: "log" })).toBe("[ 1, 2, 3 ]");
  expect(await ok("inspect", { expression: "log", workspace: "default" })).toBe("[ 'default' ]");
  expect(await ok("list_workspaces")).toBe(`"${name}" (current)\n"default"`);
  expect(await ok("list_workspaces", { prefix: "x" })).toBe(`"${name}" (current)`);
  const path = `${encodeURIComponent(name)}/program`;
  expect((await client.listResources()).resources[0].uri).toBe(`esg://workspaces/${path}`);
  expect(await read(path)).toContain("log.push(3)");
});

test("a workspace in memory keeps its results when it is closed to make room", async () => {
  const { ok } = await connect();
  await ok("execute_code", { code: "const n = Math.random()" });
  const value = await ok("inspect", { expression: "n" });
  for (let index = 0; index < 9; index++) await ok("open_workspace", { name: `w${index}` });
  expect(await ok("open_workspace", { name: "default" })).toContain("Steps: step_1\nEvery step is ok.");
  expect(await ok("inspect", { expression: "n" })).toBe(value);
});

test("a store outlives the server, and an idle workspace is given up to another", async () => {
  const store = join(folderWith(), "store.db");
  const first = await connect(["--store", store, "--name", "sales"]);
  await first.ok("execute_code", { id: "load", code: "const rows = [1, 2]" });

  const second = await connect(["--workspace", "sales"], { env: { ESG_STORE: store } });
  expect(await second.ok("list_workspaces")).toBe('"default" (current)\n"sales"');
  const refused = await second.call("open_workspace", { name: "sales" });
  expect(refused).toEqual({ isError: true, text: expect.stringContaining("already open") });
  expect(await second.ok("list_workspaces")).toContain('"default" (current)');

  for (let index = 0; index < 8; index++) await first.ok("open_workspace", { name: `w${index}` });
  expect(await second.ok("open_workspace", { name: "sales" })).toContain("const rows = [ 1, 2 ] // from load");
  await second.client.close();
  const reply = await first.ok("insert_step", { workspace: "sales", id: "n", code: "rows.length", after: "load" });
  expect(reply).toContain("Ran 1, reused 1");
});

test("servers that share a store reach only their own workspaces, and those that they are given", async () => {
  const store = join(folderWith(), "store.db");
  for (const name of ["ann", "report", "bob/steps.js"]) {
    await using stored = await Workspace.open({ store, name });
    await stored.set("old", `const secret = "of ${name}"`);
  }
  const ann = await connect(["--store", store, "--name", "ann", "--workspace", "report"]);
  expect(await ann.read("ann/program")).toContain("of ann");
  expect(await ann.ok("open_workspace", { name: "report" })).toContain("Steps: old");
  for (const name of ["draft", ":a%3A"]) {
    await ann.ok("open_workspace", { name });
    await ann.ok("add_markdown", { text: "A secret." });
  }
  await ann.client.close();

  for (const own of ["bob", "ann:"]) {
    const other = await connect(["--store", store, "--name", own]);
    expect(await other.ok("list_workspaces")).toBe(`"${own}" (current)`);
    expect((await other.client.listResources()).resources).toHaveLength(2);
    for (const name of ["ann", "report", "ann::draft", "bob/steps.js"]) {
      expect((await other.call("status", { workspace: name })).text).toContain(`Did you mean "${own}"?`);
      await expect(other.read(`${encodeURIComponent(name)}/program`)).rejects.toThrow(/no workspace/);
      expect((await other.call("open_workspace", { name })).text).toContain("may not use the name");
    }
    expect(other.stderr()).toContain('--workspace "report"');
    expect(await other.ok("open_workspace", { name: "draft" })).toContain("no steps");
    expect(await other.read("draft/program")).toBe("");
  }

  const again = await connect(["--store", store, "--name", "ann"]);
  expect(await again.ok("list_workspaces")).toBe('"ann" (current)\n":a%3A"\n"draft"');
  expect(await again.read("draft/program")).toContain("A secret.");
});
