/** A crash is a store that takes no more commits. Real kills are in command.test.ts. */
import { expect, test } from "vitest";
import { z } from "zod";
import { AgentHarness, delegateTo, scriptedModel, workspaceTools } from "../../src/agent/index.ts";
import { OverlayStore } from "../../src/store/overlay.ts";
import { Session } from "../../src/workspace/session.ts";
import { withSession, workspaceOf } from "../../src/workspace/workspace.ts";
import { add, open, resultsIn, use } from "./support/setup.ts";

const touches = (batch, text: string) => [...(batch.documents.get("agent-logs")?.values() ?? [])].join().includes(text);

/** One store that outlives its processes. */
async function makeDisk(options = {}) {
  const disk = new OverlayStore(await withSession(await open(), ({ store }) => store));
  return async (crashes = (_batch) => false) => {
    let dead = false;
    const store = new Proxy(disk, {
      get: (_, name) => {
        if (name !== "commit") return disk[name]?.bind?.(disk);
        return async (batch) => {
          dead ||= crashes(batch);
          if (dead) throw new Error("crashed");
          return disk.commit(batch);
        };
      },
    });
    return workspaceOf(await Session.open(options, store));
  };
}

/** It answers by how far the conversation has come, as a model in a new process would. */
const byTurn = (replies) =>
  scriptedModel(({ messages }) => {
    const asked = messages.flatMap(({ toolCalls = [] }) => toolCalls.map(({ id }) => id));
    expect(messages.filter(({ role }) => role === "tool").map(({ callId }) => callId)).toEqual(asked);
    return replies[messages.filter(({ role }) => role === "assistant").length];
  });

test("a crash at any commit ends in the same program, with each payment made once", { timeout: 240_000 }, async () => {
  const calls = (...replies) => ({ toolCalls: replies.flatMap(({ toolCalls }) => toolCalls) });
  const replies = [
    calls(use("execute_code", { code: "const a = await tools.pay(1)" }), use("add_markdown", { text: "Paid." })),
    calls(use("insert_step", { id: "b", code: "const b = await tools.pay(2)", after: null })),
    calls(use("edit_step", { id: "b", code: "const b = 1 + await tools.pay(2)" }), use("remove_step", { id: "step_1" })),
    "Done.",
  ];
  let clean: string | undefined;
  let crashPoints = 0;
  for (let at = 0, crashed = true; crashed; at++) {
    const paid = [];
    const boot = await makeDisk({ tools: { pay: { effect: "once", run: (amount) => paid.push(amount) } } });
    // The one commit that is left out, a payment's outcome, cannot be known afterwards: see command.test.ts.
    let commits = 0;
    let stored = 0;
    crashed = at === 0;
    const crashes = () => {
      const isOutcome = stored < paid.length;
      stored = paid.length;
      crashed ||= !isOutcome && ++commits === at;
      return at > 0 && crashed;
    };
    {
      await using workspace = await boot(crashes);
      await new AgentHarness({ workspace, id: "job", model: byTurn(replies) }).run("Pay.");
    }
    await using workspace = await boot();
    const harness = new AgentHarness({ workspace, id: "job", model: byTurn(replies) });
    const result = await harness.run().catch(() => harness.run("Pay."));
    clean ??= workspace.source();
    expect({ at, paid, source: workspace.source() }).toEqual({ at, paid: [1, 2], source: clean });
    expect(result).toMatchObject({ status: "done", turnCount: 4 });
    expect(result.transcript.filter(({ isError }) => isError)).toEqual([]);
    crashPoints = at;
  }
  expect(clean).toMatch(/^\/\/ %% b\nconst b = 1 \+ await tools.pay\(2\)\n+\/\/ %% \[markdown\]\n\/\/ Paid.\n$/);
  expect(crashPoints).toBeGreaterThan(25);
});

test("a step that was added, then taken back by loading an older file, keeps its journal", async () => {
  const paid = [];
  const boot = await makeDisk({ tools: { pay: { effect: "once", run: (amount) => paid.push(amount) } } });
  const replies = [use("execute_code", { code: "await tools.pay(1)" }), "Done."];
  {
    await using workspace = await boot((batch) => touches(batch, '"tool-result"'));
    await new AgentHarness({ workspace, model: byTurn(replies) }).run("Pay.");
  }
  await using workspace = await boot();
  expect(workspace.steps()).toHaveLength(1);
  await workspace.load("");
  await workspace.run();
  expect((await new AgentHarness({ workspace, resume: true, model: byTurn(replies) }).run()).status).toBe("done");
  expect(workspace.steps()).toHaveLength(1);
  expect(paid).toEqual([1]);
});

test.each([
  { resumable: false, runs: 1 },
  { resumable: true, runs: 2 },
])("a tool that is cut short again and again runs $runs times (resumable: $resumable)", async ({ resumable, runs }) => {
  let ran = 0;
  const tools = [{ name: "send", description: "", input: z.object({}), resumable, run: () => `Sent ${++ran}.` }];
  const options = { id: "job", tools, model: byTurn([use("send"), "Done."]) };
  const boot = await makeDisk();
  for (let attempt = 0; attempt < runs; attempt++) {
    await using workspace = await boot((batch) => touches(batch, "Sent"));
    await new AgentHarness({ workspace, ...options }).run(attempt === 0 ? "Send." : undefined);
  }
  await using workspace = await boot();
  const result = await new AgentHarness({ workspace, ...options }).run();
  expect(resultsIn(result)).toEqual([expect.stringContaining("was interrupted")]);
  expect(ran).toBe(runs);
});

test("a new task after a crash finishes the call that had begun, and no other", async () => {
  const toolCalls = [add("a", "const a = 1"), add("b", "const b = 2")].flatMap((reply) => reply.toolCalls);
  const options = { id: "job", model: byTurn([{ toolCalls }, "Done."]) };
  const boot = await makeDisk();
  {
    await using workspace = await boot((batch) => touches(batch, '"tool-result"'));
    await new AgentHarness({ workspace, ...options }).run("Go.");
  }
  await using workspace = await boot();
  const result = await new AgentHarness({ workspace, ...options }).run("Never mind.");
  expect(resultsIn(result)).toEqual([expect.stringContaining("Added step a."), expect.stringContaining("Nothing was done")]);
  expect(workspace.steps().map(({ id }) => id)).toEqual(["a"]);
});

test("a delegate goes on where it was, and the latest conversation is its caller's", async () => {
  const helper = { model: byTurn([add("a", "const a = 1"), add("b", "const b = 2"), "Made both."]) };
  const tools = [...workspaceTools, delegateTo(helper, { name: "helper", description: "" })];
  const options = { tools, model: byTurn([use("helper", { task: "Make a and b." }), "Done."]) };
  const boot = await makeDisk();
  {
    await using workspace = await boot((batch) => touches(batch, "Added step b"));
    await new AgentHarness({ workspace, ...options }).run("Go.");
  }
  await using workspace = await boot();
  const result = await new AgentHarness({ workspace, resume: true, ...options }).run();
  expect(result).toMatchObject({ task: "Go.", status: "done" });
  expect(resultsIn(result)).toEqual(["Made both."]);
  expect(helper.model.requests).toHaveLength(3);
  expect(workspace.steps().map(({ id }) => id)).toEqual(["a", "b"]);
});
