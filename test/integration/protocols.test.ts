import { afterAll, beforeAll, expect, test } from "vitest";
import { connect } from "../support/mcp-client.ts";
import { calling, start, toolResults } from "../support/stdio-client.ts";
import { type Postgres, startPostgres } from "./support/postgres.ts";

let postgres: Postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres?.stop());

test("a session in DATABASE_URL goes on from another folder, and MCP can read its program", async () => {
  const url = await postgres.createDatabase();
  const env = { DATABASE_URL: url };
  const first = await start([calling("execute_code", { code: "const n = 42" }), "Kept."], [], { env });
  const id = (await first.turn("Keep 42.")).result.session_id;
  await first.end();

  const second = await start([calling("inspect", { expression: "n" }), "42."], ["--resume", id], { env });
  expect(toolResults((await second.turn("What was it?")).all)).toMatchObject([{ content: "42" }]);
  expect(second.model.requests[0].prompt).toContain("Keep 42.");
  await second.end();

  const lost = await start([], ["--resume", "nothing"], { env });
  expect((await lost.turn("Hi.")).result.result).toMatch(/no session nothing in postgres:\/\/esg:\*\*\*@/);
  for (const esg of [first, second, lost]) {
    expect(JSON.stringify(esg.frames()) + esg.stderr()).not.toContain(postgres.password);
  }

  const mcp = await connect(["--store", url, "--workspace", id]);
  expect(await mcp.ok("list_workspaces")).toBe(`"default" (current)\n"${id}"`);
  expect(await mcp.read(`${id}/program`)).toContain("const n = 42");
});
