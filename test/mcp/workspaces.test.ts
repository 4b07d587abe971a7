import { join } from "node:path";
import { expect, test } from "vitest";
import { connect, folderWith } from "./client.ts";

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

  const second = await connect([], { env: { ESG_STORE: store } });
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
