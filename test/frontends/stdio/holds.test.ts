import { join } from "node:path";
import { expect, test } from "vitest";
import { Workspace } from "../../../src/index.ts";
import { folderWith } from "../../support/mcp-client.ts";
import { doneIn, SHOP } from "../../support/shop.ts";
import { calling, start, toolResults } from "../../support/stdio-client.ts";
import { sdkClient } from "./sdk-client.ts";

const paying = (order) => calling("execute_code", { code: `await tools.pay(${order})` });

test("canUseTool approves and denies a step's call, also where permissions are bypassed", async () => {
  const esg = await sdkClient([paying(1), paying(2), "One is paid."]);
  const asked = [];
  const { messages, result } = await esg.ask("Pay.", {
    permissionMode: "bypassPermissions",
    allowDangerouslySkipPermissions: true,
    allowedTools: ["held_call"],
    async canUseTool(name, input) {
      asked.push([name, input.target, input.args, input.code]);
      return input.args === 1 ? { behavior: "allow", updatedInput: input } : { behavior: "deny", message: "Too much" };
    },
  });
  expect(asked).toEqual([1, 2].map((order) => ["held_call", "pay", order, "needs-approval"]));
  expect(toolResults(messages)[1]).toMatchObject({ is_error: true, content: expect.stringContaining("Too much") });
  expect(result).toMatchObject({ subtype: "success", permission_denials: [{ tool_name: "held_call" }] });
  expect(esg.done()).toEqual(["pay 1"]);
});

test("an answer with other arguments approves nothing, and a resumed session is held to its new restrictions", async () => {
  const esg = await sdkClient([paying(1), "Not allowed."]);
  const canUseTool = async (_, input) => ({ behavior: "allow", updatedInput: { ...input, args: 2 } });
  const { result } = await esg.ask("Pay.", { allowedTools: ["execute_code"], canUseTool });
  expect(result).toMatchObject({ stop_reason: "held", waiting: [{ target: "pay" }] });
  {
    await using workspace = await Workspace.open({ store: join(esg.cwd, ".esg/store.db"), name: result.session_id });
    await workspace.approve(result.waiting[0].id);
  }
  const fork = await esg.ask("", { resume: result.session_id, forkSession: true });
  expect(fork.stderr).toContain("would both make");
  const resumed = await esg.ask("", { resume: result.session_id, permissionMode: "dontAsk" });
  expect([resumed.result.permission_denials.length, esg.done()]).toEqual([1, []]);
});

test("with nobody to ask, the turn ends held, and the workspace is free for a person's decision", async () => {
  const cwd = folderWith({ "tools.mjs": SHOP });
  const esg = await start([paying(1), "Paid."], ["--tools", "tools.mjs"], { cwd });
  const { result } = await esg.turn("Pay.");
  expect(result).toMatchObject({ is_error: true, stop_reason: "held" });
  {
    await using workspace = await Workspace.open({ store: join(cwd, ".esg/store.db"), name: result.session_id });
    await workspace.approve(result.waiting[0].id);
  }
  expect((await esg.turn("")).result.result).toBe("Paid.");
  expect([doneIn(cwd), esg.model.requests.length]).toEqual([["pay 1"], 2]);
});
