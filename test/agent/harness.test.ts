import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import {
  AgentHarness,
  createAgent,
  defineTool,
  delegateTo,
  listCheckpoints,
  listConversations,
  readCheckpoint,
  runAgent,
  scriptedModel,
  workspaceTools,
} from "../../src/agent/index.ts";
import { MemoryStore } from "../../src/store/memory.ts";
import { Workspace } from "../../src/workspace/workspace.ts";
import { add, ofType, open, resultsIn, use } from "../support/agent.ts";
import { makeProject } from "../support/project.ts";

async function setUp(script, options = {}) {
  const workspace = options.workspace ?? (await open());
  const model = scriptedModel(script);
  return { workspace, model, harness: new AgentHarness({ workspace, model, ...options }) };
}

const counting = (extra = {}) => {
  let n = 0;
  return () => ({ ...use("add_markdown", { text: `Note ${++n}` }), ...extra });
};
const never = () => new Promise(() => {});

describe("stops", () => {
  test("done needs every step to be ok", async () => {
    const { harness, model } = await setUp([
      add("a", "const a = 1"),
      add("b", "const b = a.toFixed()"),
      use("edit_step", { id: "a", code: "const a = null" }),
      "Finished.",
      use("remove_step", { id: "b" }),
      "Now finished.",
    ]);
    expect(await harness.run("Go.")).toMatchObject({
      status: "done",
      reason: "done",
      turnCount: 6,
      text: "Now finished.",
    });
    expect(model.requests[4].messages.at(-1).text).toMatch(/Step b fails: TypeError.*not done/s);
  });

  test("done brings a loaded program up to date, unless the agent can only look", async () => {
    const { workspace, harness, model } = await setUp(["Nothing to add."]);
    await workspace.load("// %% a\nconst a = 1");
    await harness.run("Go.");
    expect(model.requests[0].system).toContain("// %% a\nconst a = 1");
    expect((await workspace.status()).upToDate).toBe(true);
    await workspace.set("a", "nope");
    const reader = { model: scriptedModel(["It is broken."]), tools: workspaceTools.filter((tool) => tool.readOnly) };
    expect((await runAgent(reader, "Look.", { workspace })).status).toBe("done");
  });

  test("maxTurns holds for the task, however often it is resumed", async () => {
    const { harness, model } = await setUp(counting(), { maxTurns: 3 });
    expect(await harness.run("Go.")).toMatchObject({ status: "failed", reason: "max-turns", turnCount: 3 });
    expect(await harness.run()).toMatchObject({ reason: "max-turns", turnCount: 3 });
    harness.configure({ maxTurns: 4 });
    expect(await harness.run()).toMatchObject({ reason: "max-turns", turnCount: 4, config: { maxTurns: 4 } });
    expect(await harness.run("Another task.")).toMatchObject({ turnCount: 4, task: "Another task." });
    expect(model.requests).toHaveLength(8);
  });

  test("an answer in the last allowed turn is done", async () => {
    const { harness } = await setUp(["42"], { maxTurns: 1 });
    expect((await harness.run("Go.")).reason).toBe("done");
  });

  test("the cost budget", async () => {
    const { harness } = await setUp(counting({ costUsd: 0.25, inputTokens: 7, outputTokens: 2 }), { maxCostUsd: 0.6 });
    const spent = { turnCount: 3, costUsd: 0.75, inputTokens: 21, outputTokens: 6 };
    expect(await harness.run("Go.")).toMatchObject({ status: "failed", reason: "cost-budget", ...spent });
  });

  test("a cost budget with an unknown price", async () => {
    const { harness } = await setUp(counting({ costUsd: null }), { maxCostUsd: 5 });
    const result = await harness.run("Go.");
    expect(result).toMatchObject({ reason: "cost-budget", turnCount: 1, costUsd: null });
    expect(result.message).toContain("not known");
  });

  test("the time budget ends a model that ignores its signal, and stays spent", async () => {
    const { harness, model } = await setUp(never, { maxDurationMs: 200 });
    expect(await harness.run("Go.")).toMatchObject({ status: "failed", reason: "time-budget" });
    const asked = model.requests.length;
    harness.configure({ maxDurationMs: 100 });
    expect((await harness.run()).reason).toBe("time-budget");
    expect(model.requests).toHaveLength(asked);
  });

  const edit = (code) => use("edit_step", { id: "a", code });
  test.each([
    { name: "the same error from other code", next: (n) => add(`try${n}`, `missing + ${n}`), turnCount: 4 },
    { name: "the same look", next: () => use("status"), turnCount: 4 },
    { name: "two edits by turns", next: (n) => edit(`const a = nope${n % 2}`), turnCount: 5 },
    { name: "claiming to be done", next: (n) => (n === 1 ? edit("nope") : "Done."), turnCount: 5 },
  ])("a stall: $name", async ({ next, turnCount }) => {
    let n = 0;
    const { workspace, harness } = await setUp(() => next(++n));
    await workspace.exec("const a = 1", { id: "a" });
    expect(await harness.run("Go.")).toMatchObject({ status: "stalled", reason: "stalled", turnCount });
  });

  test("looking at one thing after another is no stall", async () => {
    const looks = [1, 2, 3, 4, 5, 6].map((n) => use("inspect", { expression: `${n} > 0` }));
    expect((await (await setUp([...looks, "Done."])).harness.run("Go.")).status).toBe("done");
  });

  test("an interrupt stops the running step, and answers the calls after it", async () => {
    const calls = [add("spin", "for (;;);"), add("later", "const later = 1")].flatMap((reply) => reply.toolCalls);
    const { workspace, harness } = await setUp([{ toolCalls: calls }, "Sorry."], {
      workspace: await open({ limits: { timeoutMs: 600_000 } }),
    });
    const controller = new AbortController();
    const onEvent = ({ event }) => event?.type === "step-start" && setTimeout(() => controller.abort(), 100);
    const result = await harness.run("Go.", { signal: controller.signal, onEvent });
    expect(result).toMatchObject({ status: "failed", reason: "interrupted" });
    expect(resultsIn(result)).toEqual([
      expect.stringMatching(/interrupt/i),
      expect.stringContaining("Nothing was done"),
    ]);
    expect(workspace.steps()).toEqual([]);
    expect(await harness.run()).toMatchObject({ status: "done", turnCount: 2 });
  });

  test("an interrupt does not wait for a tool that ignores it", async () => {
    const run = () => {
      harness.interrupt();
      return never();
    };
    const { harness } = await setUp([use("hang")], {
      tools: [{ name: "hang", description: "", input: z.object({}), run }],
    });
    const result = await harness.run("Go.");
    expect(result.reason).toBe("interrupted");
    expect(resultsIn(result)[0]).toContain("may have been done");
  });

  test("a signal that is already aborted, and leaving a stream, interrupt", async () => {
    const { harness, model } = await setUp(never);
    expect((await harness.run("Go.", { signal: AbortSignal.abort() })).reason).toBe("interrupted");
    expect(model.requests).toEqual([]);
    for await (const event of harness.runStream("Again.")) {
      expect(harness.result.status).toBe("running");
      if (event.type === "user") break;
    }
    expect(harness.result.reason).toBe("interrupted");
  });

  test("errors of the model, a stage, a listener and the store are results", async () => {
    const fail = () => {
      throw new Error("Broken.");
    };
    const error = { status: "failed", reason: "error" };
    expect(await (await setUp([])).harness.run("Go.")).toMatchObject({ ...error, errorCode: "script-ended" });
    const staged = await (await setUp([use("status")], { stages: [{ beforeTool: fail }] })).harness.run("Go.");
    expect(staged).toMatchObject({ ...error, message: "Broken." });
    expect(resultsIn(staged)).toHaveLength(1);
    expect(await (await setUp(["Hi."])).harness.run("Go.", { onEvent: fail })).toMatchObject(error);
    const { workspace, harness } = await setUp([() => workspace.close().then(() => "Done.")]);
    expect(await harness.run("Go.")).toMatchObject({ ...error, errorCode: "closed" });
  });
});

describe("stages and tools", () => {
  test("stages run in order, and can refuse a call, steer and stop", async () => {
    const seen = [];
    const stage = {
      beforeModel: ({ number }) => void seen.push(`before ${number}`),
      beforeTool: ({ name }) => (name === "add_markdown" ? "No prose." : undefined),
      afterTurn({ number, steer, stop }) {
        seen.push(`after ${number}`);
        if (number === 2) steer("Not yet.");
        if (number === 3) stop("Enough.");
      },
    };
    const { workspace, harness, model } = await setUp([use("add_markdown", { text: "x" }), "Done.", "Done!"], {
      stages: [stage],
    });
    const result = await harness.run("Go.");
    expect(result).toMatchObject({ status: "failed", reason: "stopped", message: "Enough." });
    expect(seen).toEqual(["before 1", "after 1", "before 2", "after 2", "before 3", "after 3"]);
    expect(resultsIn(result)).toEqual(["No prose."]);
    expect(workspace.source()).toBe("");
    expect(model.requests[2].messages.at(-1)).toEqual({ role: "user", text: "Not yet." });
  });

  test("steer() in mid-turn comes after the turn's results", async () => {
    const steerNow = () => {
      harness.steer("In euros.");
      return use("status");
    };
    const { harness, model } = await setUp([steerNow, "Done."]);
    await harness.run("Go.");
    expect(model.requests[1].messages.map(({ role }) => role)).toEqual(["user", "assistant", "tool", "user"]);
  });

  test("a tool of the user's own is checked and bounded, and may throw", async () => {
    const repeat = defineTool({
      name: "repeat",
      description: "Repeats x",
      input: z.object({ times: z.number() }),
      run: ({ times }) => "x".repeat(times),
    });
    const calls = [2, 1e6, -1, "2"].map((times) => use("repeat", { times }));
    const { harness } = await setUp([...calls, "Done."], { tools: [...workspaceTools, repeat] });
    const [two, many, negative, text] = resultsIn(await harness.run("Go."));
    expect(two).toBe("xx");
    expect(many.length).toBeLessThanOrEqual(12_000);
    expect(negative).toContain("Invalid count");
    expect(text).toContain("expected number");
  });

  test("a delegate works on the same program, and spends the same budget", async () => {
    const helper = createAgent({ model: scriptedModel([{ ...add("a", "const a = 1"), costUsd: 0.5 }, "Made a."]) });
    const tools = [...workspaceTools, delegateTo(helper, { name: "helper", description: "Writes steps" })];
    const { workspace, harness } = await setUp(
      [use("helper", { task: "Make a." }), add("b", "const b = a + 1"), "Done."],
      { tools },
    );
    const events = await Array.fromAsync(harness.runStream("Go."));
    const { result } = events.at(-1);
    expect(result).toMatchObject({ status: "done", turnCount: 3, costUsd: 0.5 });
    expect(resultsIn(result)[0]).toBe("Made a.");
    expect(ofType(events, "progress").find(({ event }) => event.type === "assistant").callId).toBe("call_1_0");
    expect(await workspace.get("b")).toBe(2);

    const spender = scriptedModel(counting({ costUsd: 1 }));
    const middle = {
      model: scriptedModel([use("inner", { task: "Spend." })]),
      tools: [delegateTo({ model: spender }, { name: "inner", description: "" })],
    };
    const outer = await setUp([use("middle", { task: "Go." })], {
      tools: [delegateTo(middle, { name: "middle", description: "" })],
      maxCostUsd: 2,
    });
    expect(await outer.harness.run("Go.")).toMatchObject({ reason: "cost-budget", costUsd: 2 });
    expect(spender.requests).toHaveLength(2);
  });

  test("a turn that is itself too long has its results cut", async () => {
    const toolCalls = [1, 2, 3, 4, 5, 6].flatMap((n) => add(`s${n}`, "console.log('y'.repeat(9000))").toolCalls);
    const { harness, model } = await setUp([{ toolCalls }, "Done."], { contextTokens: 5000 });
    await harness.run("Go.");
    const { system, messages, tools } = model.requests[1];
    expect(JSON.stringify({ system, messages, tools }).length).toBeLessThan(5000 * 3.4);
    expect(messages.filter(({ role }) => role === "tool")).toHaveLength(6);
  });
});

describe("records", () => {
  test("the transcript file grows as things happen", async () => {
    const transcriptFile = join(makeProject(), "logs", "run.jsonl");
    const read = () =>
      readFileSync(transcriptFile, "utf8")
        .trimEnd()
        .split("\n")
        .map((line) => JSON.parse(line));
    const { harness } = await setUp(
      [
        use("status"),
        () =>
          read()
            .map(({ type }) => type)
            .join(),
      ],
      { transcriptFile },
    );
    const result = await harness.run("Go.");
    expect(result.text).toBe("start,user,assistant,tool-result");
    expect(read()).toEqual(result.transcript);
  });

  test("checkpoints give the program and transcript of each turn, in another process's store", async () => {
    const store = join(makeProject(), "store.db");
    const script = [
      add("a", "const a = 1"),
      add("b", "const b = '😀'"),
      use("edit_step", { id: "b", code: "const b = '😁'" }),
      "Done.",
    ];
    const programs = [];
    const stages = [{ afterTurn: ({ workspace }) => void programs.push(workspace.source()) }];
    const first = await setUp(script, { workspace: await open({ store }), id: "job-1", stages });
    await first.harness.run("Go.");
    await first.workspace.close();

    const workspace = await open({ store });
    expect(await listConversations(workspace)).toMatchObject([
      { id: "job-1", task: "Go.", status: "done", turnCount: 4 },
    ]);
    expect((await listCheckpoints(workspace)).map(({ tools }) => tools)).toEqual([
      ["execute_code"],
      ["execute_code"],
      ["edit_step"],
      [],
    ]);
    for (const turn of [1, 2, 3, 4]) {
      const { program, transcript } = await readCheckpoint(workspace, "job-1", turn);
      expect(program).toBe(programs[turn - 1]);
      expect(ofType(transcript, "assistant")).toHaveLength(turn);
    }
    await expect(readCheckpoint(workspace, "job-1", 9)).rejects.toThrow("1 to 4");
    await expect(listCheckpoints(workspace, "job")).rejects.toMatchObject({ code: "unknown-conversation" });
    await workspace.gc();
    const again = await setUp([], { workspace, resume: true });
    expect(await again.harness.run()).toMatchObject({ id: "job-1", status: "done", text: "Done.", turnCount: 4 });
  });

  test("a late turn stores no more than an early one", async () => {
    let n = 0;
    const store = new MemoryStore();
    await using workspace = await Workspace.openOn(store);
    const { harness } = await setUp(() => use("add_markdown", { text: `${++n} `.repeat(300) }), {
      workspace,
      maxTurns: 60,
    });
    const written = [];
    const commit = store.commit.bind(store);
    store.commit = (batch) => {
      for (const [name, documents] of batch.documents) {
        if (name.startsWith("agent")) written[n] = (written[n] ?? 0) + [...documents.values()].join("").length;
      }
      return commit(batch);
    };
    await harness.run("Go.");
    expect(written[59]).toBeLessThan(written[10] * 1.05);
    expect(written[59]).toBeLessThan(6000);
  });

  test("two harnesses take turns on one conversation, and never overlap", async () => {
    const { promise: held, resolve: release } = Promise.withResolvers();
    const one = await setUp([() => held, "Three."], { id: "chat" });
    const two = await setUp(["Two."], { id: "chat", workspace: one.workspace });
    const running = one.harness.run("1");
    for (const { harness } of [one, two]) await expect(harness.run("x")).rejects.toMatchObject({ code: "agent-busy" });
    await expect(Array.fromAsync(one.harness.runStream("x"))).rejects.toMatchObject({ code: "agent-busy" });
    release("One.");
    await running;
    await two.harness.run("2");
    await one.harness.run("3");
    expect(one.model.requests[1].messages.map(({ text }) => text)).toEqual(["1", "One.", "2", "Two.", "3"]);
  });
});

test.each([
  [{ workspace: undefined }, "needs a workspace"],
  [{ maxTurns: 0 }, "maxTurns must be a whole number"],
  [{ maxCostUsd: "1" }, "maxCostUsd must be a number"],
  [{ maxDurationMs: 2 ** 40 }, "maxDurationMs"],
  [{ effort: "most" }, "low, medium, high, xhigh or max"],
  [{ model: () => "" }, "reply method"],
  [{ id: "../x" }, "conversation's id"],
  [{ stages: [() => {}] }, "list of objects"],
  [{ tools: [...workspaceTools, workspaceTools[0]] }, "Two tools"],
  [{ tools: [{ name: "a b" }] }, "tool name"],
  [{ tools: [{ name: "a", input: z.string(), run() {} }] }, "z.object"],
])("bad options are refused at once: %#", async (options, message) => {
  await expect(setUp([], options)).rejects.toThrow(message);
});

test("a run that cannot begin rejects, and stores nothing", async () => {
  const { workspace, harness } = await setUp([]);
  await expect(harness.run(" ")).rejects.toThrow("empty");
  await expect(harness.run()).rejects.toThrow("no task");
  await expect(Array.fromAsync(harness.runStream())).rejects.toThrow("no task");
  await expect((await setUp([], { workspace, resume: true })).harness.run()).rejects.toThrow("no conversation");
  await expect((await setUp([], { workspace, transcriptFile: makeProject() })).harness.run("Go.")).rejects.toThrow(
    "transcript",
  );
  expect(await listConversations(workspace)).toEqual([]);
});
