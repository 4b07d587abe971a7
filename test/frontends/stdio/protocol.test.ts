import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { CACHES } from "../../support/caches.ts";
import { folderWith } from "../../support/mcp-client.ts";
import { calling, EXECUTABLE, start, toolResults, until, userFrame } from "../../support/stdio-client.ts";

const TOOLS = `console.log("loading");
setInterval(() => {}, 1000);
export default { mark: (text) => void process.stdout.write("mark " + text + "\\n") };`;
const SPIN = calling("execute_code", { code: 'await tools.mark("spinning"); for (;;);' });
const withTools = (script) =>
  start(script, ["--tools", "tools.mjs", "--timeout", "600000"], { cwd: folderWith({ "tools.mjs": TOOLS }) });
const failure = (message, subtype = "error_during_execution") => ({
  subtype,
  is_error: true,
  result: expect.stringMatching(message),
});

test("turns share one program and one history, and each has its own figures", async () => {
  const usage = { input: 100, output: 20, cost: 0.25 };
  const input = { code: 'const n = 6 * 7; console.log("a\\u2028b")' };
  const esg = await start(
    [
      { text: "Adding.", toolCalls: [{ id: "call_a", name: "execute_code", arguments: input }], usage },
      { text: "It is 42.", usage },
      calling("inspect", { expression: "n + 1" }),
      calling("execute_code", "{not json"),
      "43",
    ],
    ["--model=small"],
  );
  const reply = await esg.control({ subtype: "initialize", systemPrompt: ["Be brief.", "Use metres."], hooks: {} });
  expect(reply).toMatchObject({
    request_id: "req_1",
    subtype: "success",
    response: { session_id: expect.any(String) },
  });

  const model = expect.stringContaining("small");
  expect((await esg.turn("What is 6 × 7?")).all).toMatchObject([
    {
      subtype: "init",
      session_id: reply.response.session_id,
      model,
      tools: expect.arrayContaining(["edit_step"]),
      mcp_servers: [],
    },
    {
      type: "assistant",
      parent_tool_use_id: null,
      message: {
        model,
        content: [
          { type: "text", text: "Adding." },
          { type: "tool_use", id: "call_a", name: "execute_code", input },
        ],
      },
    },
    {
      type: "user",
      message: {
        role: "user",
        content: [
          { type: "tool_result", tool_use_id: "call_a", content: expect.stringContaining("n = 42"), is_error: false },
        ],
      },
    },
    { type: "assistant", message: { content: [{ type: "text", text: "It is 42." }] } },
    {
      subtype: "success",
      is_error: false,
      result: "It is 42.",
      num_turns: 2,
      duration_ms: expect.any(Number),
      duration_api_ms: expect.any(Number),
      total_cost_usd: 0.5,
      cost_known: true,
      usage: { input_tokens: 200, output_tokens: 40 },
      stop_reason: "end_turn",
    },
  ]);
  expect(esg.model.requests[0].prompt).toContain("Be brief.\n\nUse metres.");

  const second = await esg.turn(["Add", "one."].map((text) => ({ type: "text", text })));
  expect(toolResults(second.all)).toMatchObject([{ content: "43" }, { is_error: true }]);
  expect(second.between[2].message.content[0].input).toEqual({});
  expect(second.result).toMatchObject({ num_turns: 3, usage: { input_tokens: 300 }, cost_known: false });
  expect(esg.model.requests[2].prompt).toMatch(/What is 6 × 7\?.*It is 42\..*Add\none\./s);
  expect(await esg.end()).toEqual([0, null]);
  expect(esg.stderr()).toBe("");
});

test("text is streamed when that is asked for, and unknown flags are ignored", async () => {
  const text = "A reply that is long enough to come in several pieces.";
  const flags = ["--betas", "x", "--api-key=hunter2", "--tools", "Read,status", "-p", "--include-partial-messages"];
  const esg = await start([text], flags);
  const { between } = await esg.turn("Talk.");
  const events = between.slice(0, -1).map(({ event }) => event);
  expect(events.length).toBeGreaterThan(1);
  for (const event of events) {
    expect(event).toMatchObject({ type: "content_block_delta", index: 0, delta: { type: "text_delta" } });
  }
  expect(events.map(({ delta }) => delta.text).join("")).toBe(text);
  expect(between.at(-1).message.content).toEqual([{ type: "text", text }]);
  expect(esg.stderr()).toBe("esg-stdio: Ignored --betas, --api-key, Read in --tools (esg has no such tool).\n");
});

test("a line that is no frame is skipped with a note, and a bad request is answered", async () => {
  const esg = await start(() => "Fine.");
  const skipped = [
    '{"type":"user","password":"hunter2"',
    "null",
    "7",
    `${"[".repeat(200_000)}${"]".repeat(200_000)}`,
    '{"type":"keep_alive"}',
    '{"type":"control_request","request":{"subtype":"interrupt"}}',
    JSON.stringify(userFrame("x".repeat(17 * 2 ** 20))),
  ];
  esg.child.stdin.write(`${skipped.join("\n")}\n\n \r\n`);
  for (const [request, message] of [
    [{ subtype: "rewind_files" }, /initialize, interrupt, set_model or set_permission_mode/],
    [undefined, /Expected a request/],
    [{ subtype: "set_model", model: 4 }, /^model: .*string/],
    [{ subtype: "set_permission_mode" }, /needs a mode/],
    [{ subtype: "set_permission_mode", mode: "dontask" }, /no permission mode "dontask"/],
    [{ subtype: "initialize", session_id: "a/b" }, /id must be/],
    [{ subtype: "initialize", input_payload: { messages: [{ role: "user" }] } }, /messages\[0\]\.content/],
  ]) {
    expect(await esg.control(request)).toMatchObject({ subtype: "error", error: expect.stringMatching(message) });
  }
  expect(esg.frames()).toHaveLength(7);
  await until(() =>
    expect(
      esg
        .stderr()
        .match(/(?<=Skipped line )\d+/g)
        ?.join(),
    ).toBe("1,2,3,4,5,6,7"),
  );
  expect(esg.stderr()).toContain("limit of 16 MB");
  expect(esg.stderr()).not.toContain("hunter2");

  for (const [frame, message] of [
    [{ type: "user" }, /Bad user frame\. message/],
    [userFrame(7), /a string or a list/],
    [userFrame([{ type: "image", source: {} }]), /Only text blocks/],
    [userFrame(" "), /message is empty/],
  ]) {
    esg.send(frame);
    expect((await esg.turn()).result).toMatchObject(failure(message));
  }
  for (const session_id of [null, "", "default", undefined]) {
    esg.child.stdin.write(`\ufeff${JSON.stringify({ ...userFrame("Hello"), session_id })} \r\n`);
    expect((await esg.turn()).result.result).toBe("Fine.");
  }
  expect(new Set(esg.frames().flatMap((frame) => frame.session_id ?? [])).size).toBe(1);
});

test("in mid-turn a control request is answered and a message waits; closing the input loses neither turn", async () => {
  const held = Promise.withResolvers();
  const esg = await start([() => held.promise, "One.", "Two."]);
  esg.send(userFrame("first"));
  await until(() => expect(esg.model.requests).toHaveLength(1));
  esg.send(userFrame("second"));
  expect((await esg.control({ subtype: "set_model", model: "large" })).subtype).toBe("success");
  expect(esg.frames().map(({ type }) => type)).toEqual(["system", "control_response"]);
  const closed = esg.end();
  held.resolve(calling("status", {}));
  expect(await closed).toEqual([0, null]);
  expect((await esg.turn()).result.result).toBe("One.");
  expect(await esg.turn()).toMatchObject({
    system: { model: expect.stringContaining("large") },
    result: { result: "Two." },
  });
  expect(esg.model.requests.map(({ body }) => body.model)).toEqual(["scripted", "large", "large"]);
  expect(esg.model.requests[1].prompt).not.toContain("second");
});

test("set_model without a model goes back, and plan mode lets nothing change", async () => {
  const add = calling("execute_code", { code: "const n = 1" });
  const esg = await start([add, calling("status", {}), "Planned.", add, "Done."]);
  await esg.control({ subtype: "set_model", model: "large" });
  expect((await esg.control({ subtype: "set_permission_mode", mode: "plan" })).subtype).toBe("success");
  expect(toolResults((await esg.turn("Plan.")).all)).toMatchObject([
    { is_error: true, content: expect.stringContaining("The tools are: inspect, status, diagnose") },
    { is_error: false, content: "The program has no steps." },
  ]);
  await esg.control({ subtype: "set_model", model: null });
  await esg.control({ subtype: "set_permission_mode", permission_mode: "acceptEdits" });
  expect(toolResults((await esg.turn("Go.")).all)).toMatchObject([{ is_error: false }]);
  expect(esg.model.requests.map(({ body }) => body.model).join()).toBe("large,large,large,scripted,scripted");
});

test("an interrupt stops a model call, a step, or a turn just sent, and the next turn goes on", async () => {
  const esg = await withTools([{ hang: true }, SPIN, calling("execute_code", { code: "1 + 1" }), "Alive."]);
  const interrupted = { ...failure(/interrupted/i), stop_reason: "interrupted" };
  expect((await esg.control({ subtype: "interrupt" })).subtype).toBe("success");

  esg.send(userFrame("Never mind."), { type: "control_request", request_id: 1, request: { subtype: "interrupt" } });
  expect((await esg.turn()).result).toMatchObject(interrupted);

  esg.send(userFrame("Hang."), userFrame("Spin."));
  await until(() => expect(esg.model.requests).toHaveLength(1));
  await esg.control({ subtype: "interrupt" });
  expect((await esg.turn()).result).toMatchObject(interrupted);

  await until(() => expect(esg.stderr()).toContain("mark spinning"));
  await esg.control({ subtype: "interrupt" });
  const spun = await esg.turn();
  expect(spun.result).toMatchObject(interrupted);
  expect(toolResults(spun.all)).toMatchObject([{ is_error: true }]);

  const after = await esg.turn("Again.");
  expect(toolResults(after.all)[0].content).toContain("value: 2");
  expect(after.result.result).toBe("Alive.");
  expect(await esg.end()).toEqual([0, null]);
});

test("a failed model call and --max-turns each end one turn only", async () => {
  const step = (n) => calling("execute_code", { code: `const n${n} = ${n}` });
  const refusal = { status: 400, error: { message: "No such thing" } };
  const esg = await start([refusal, step(1), step(2), step(3), "Done.", step(4), "Too."], ["--max-turns", "2"]);
  const { result } = await esg.turn("Fail.");
  expect(result).toMatchObject({ ...failure(/No such thing/), errors: [result.result] });
  expect((await esg.turn("Loop.")).result).toMatchObject({ ...failure(/2/, "error_max_turns"), num_turns: 2 });
  // An empty message goes on with the same task.
  expect((await esg.turn("")).result).toMatchObject({ result: "Done.", num_turns: 2, usage: { input_tokens: 200 } });
  expect((await esg.turn("More.")).result).toMatchObject({ result: "Too.", num_turns: 2 });
});

test("--max-budget-usd holds for all turns together", async () => {
  const usage = { cost: 0.4 };
  const look = calling("status", {}, { usage });
  const esg = await start([{ text: "One.", usage }, look, look, look], ["--max-budget-usd", "1"]);
  expect((await esg.turn("a")).result).toMatchObject({ subtype: "success", total_cost_usd: 0.4 });
  expect((await esg.turn("b")).result).toMatchObject({
    subtype: "error_max_budget_usd",
    total_cost_usd: expect.closeTo(1.2),
  });
  expect((await esg.turn("c")).result).toMatchObject({ subtype: "error_max_budget_usd", num_turns: 0 });
  expect(esg.model.requests).toHaveLength(3);
});

test("with a model that cannot be used a turn fails, until another is set", async () => {
  const esg = await start(["Hello."], ["--model", "openai:"]);
  expect((await esg.turn("Hi.")).result).toMatchObject(failure(/Name a model/));
  expect((await esg.control({ subtype: "set_model", model: "openai: " })).error).toContain("Name a model");
  await esg.control({ subtype: "set_model", model: "small" });
  expect((await esg.turn("Hi.")).result.result).toBe("Hello.");
});

test("messages past the limit of those waiting are refused in their turn", async () => {
  const esg = await start([{ hang: true }]);
  esg.send(userFrame("Hang."), ...Array(999).fill({ type: "user" }), userFrame("One too many."));
  await esg.control({ subtype: "interrupt" });
  await esg.end();
  const results = esg.frames().filter(({ type }) => type === "result");
  expect(results).toHaveLength(1001);
  expect(results.at(-1)).toMatchObject(failure(/Too many messages/));
});

test("SIGTERM gives every turn its result and ends the process", async () => {
  const esg = await withTools([SPIN]);
  esg.send(userFrame("Spin."), userFrame("Wait."));
  await until(() => expect(esg.stderr()).toContain("mark spinning"));
  esg.child.kill();
  expect(await esg.closed).toEqual([0, null]);
  for (const _ of [1, 2]) expect((await esg.turn()).result.stop_reason).toBe("interrupted");
});

test("it stops paying for turns when its client has gone", async () => {
  const esg = await start(() => ({ hang: true }));
  await esg.control({ subtype: "initialize" });
  esg.child.stdout.destroy();
  esg.send(userFrame("Hello?"));
  expect(await esg.closed).toEqual([0, null]);
});

test.each([
  { args: ["--max-turns", "--store=postgres://ann:hunter2@db/x"], message: /--max-turns.*ann:\*\*\*@.*whole number/ },
  { args: ["--max-budget-usd=-1"], message: /above 0/ },
  { args: ["--output-format", "text"], message: /stream-json/ },
  { args: ["--cwd", "nowhere"], message: /--cwd must be a folder/ },
])("$args is bad usage", ({ args, message }) => {
  const run = spawnSync(process.execPath, [EXECUTABLE, ...args], { cwd: folderWith(), env: CACHES, encoding: "utf8" });
  expect(run).toMatchObject({ status: 2, stdout: "", stderr: expect.stringMatching(message) });
});

test("a budget is not taken for kept when a price is unknown", async () => {
  const esg = await start(["One."], ["--max-budget-usd", "1"]);
  expect((await esg.turn("a")).result).toMatchObject({ subtype: "success", total_cost_usd: 0, cost_known: false });
  expect((await esg.turn("b")).result).toMatchObject(failure(/cannot be kept/, "error_max_budget_usd"));
});
