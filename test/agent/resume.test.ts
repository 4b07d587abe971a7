/** A crash is a store that takes no more commits. Real kills are in command.test.ts. */

import { expect, test } from "vitest";
import { z } from "zod";
import { AgentHarness, delegateTo, listConversations, scriptedModel, workspaceTools } from "../../src/agent/index.ts";
import { MemoryStore } from "../../src/store/memory.ts";
import { OverlayStore } from "../../src/store/overlay.ts";
import { Workspace } from "../../src/workspace/workspace.ts";
import { add, resultsIn, use } from "../support/agent.ts";

const touches = (batch, text: string) => [...(batch.documents.get("agent-logs")?.values() ?? [])].join().includes(text);

/** One store that outlives its processes. */
async function makeDisk(options = {}) {
  const disk = new OverlayStore(new MemoryStore());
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
    return await Workspace.openOn(store, options);
  };
}

/** It answers by how far the conversation has come, as a model in a new process would. */
const byTurn = (replies) =>
  scriptedModel(({ messages }) => {
    const asked = messages.flatMap(({ toolCalls = [] }) => toolCalls.map(({ id }) => id));
    expect(messages.filter(({ role }) => role === "tool").map(({ callId }) => callId)).toEqual(asked);
    return replies[messages.filter(({ role }) => role === "assistant").length];
  });

test("a crash ends in the same program, with each payment made once", { timeout: 600_000 }, async ({ annotate }) => {
  const calls = (...replies) => ({ toolCalls: replies.flatMap(({ toolCalls }) => toolCalls) });
  const replies = [
    calls(use("execute_code", { code: "const a = await tools.pay(1)" }), use("add_markdown", { text: "Paid." })),
    calls(use("insert_step", { id: "b", code: "const b = await tools.pay(2)", after: null })),
    calls(
      use("edit_step", { id: "b", code: "const b = 1 + await tools.pay(2)" }),
      use("remove_step", { id: "step_1" }),
    ),
    "Done.",
  ];
  /** Crashes at commit number `at`, if there is one, and then resumes. */
  async function survive(at: number) {
    const paid = [];
    const pay = { effect: "once", key: (amount) => amount, run: (amount) => paid.push(amount) };
    const boot = await makeDisk({ tools: { pay } });
    let commits = 0;
    let stored = 0;
    // The commit of a payment's outcome is passed over, since losing it makes the outcome unknown: see command.test.ts.
    const crashes = () => {
      const isOutcome = stored < paid.length;
      stored = paid.length;
      return !isOutcome && ++commits === at;
    };
    {
      await using workspace = await boot(crashes);
      const { reason } = await new AgentHarness({ workspace, id: "job", model: byTurn(replies) }).run("Pay.");
      expect(reason).toBe(at === 0 ? "done" : "error");
    }
    await using workspace = await boot();
    const harness = new AgentHarness({ workspace, id: "job", model: byTurn(replies) });
    const [stopped] = await listConversations(workspace);
    const { status, turnCount, transcript } = await harness.run(stopped?.task ? undefined : "Pay.");
    const errors = transcript.filter(({ isError }) => isError);
    return { commits, outcome: { paid, source: workspace.source(), status, turnCount, errors } };
  }

  const { commits, outcome } = await survive(0);
  expect(outcome).toMatchObject({ paid: [1, 2], status: "done", turnCount: 4, errors: [] });
  expect(outcome.source).toMatch(
    /^\/\/ %% b\nconst b = 1 \+ await tools.pay\(2\)\n+\/\/ %% \[markdown\]\n\/\/ Paid.\n$/,
  );
  // ESG_CRASH_STRIDE=1 crashes at every commit, which takes a minute or so.
  const stride = Number(process.env.ESG_CRASH_STRIDE ?? 17);
  for (let at = stride; at <= commits; at += stride) {
    expect((await survive(at)).outcome, `commit ${at} of ${commits}`).toEqual(outcome);
  }
  await annotate(`${commits} commits`);
});

test("a step that was added, then taken back by loading an older file, keeps its calls", async () => {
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
  expect(resultsIn(result)).toEqual([
    expect.stringContaining("Added step a."),
    expect.stringContaining("Nothing was done"),
  ]);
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
