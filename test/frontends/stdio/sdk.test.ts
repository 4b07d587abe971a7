/** The real Claude Agent SDK, with `esg-stdio` in the place of its own program. */
import { describe, expect, test } from "vitest";
import { calling, toolResults } from "../../support/stdio-client.ts";
import { sdkClient } from "./sdk-client.ts";

const PAY = 'await tools.mail("ann")';
const paying = calling("execute_code", { code: PAY });
const inserting = calling("insert_step", { id: "a", code: PAY, after: null });
const deny = async () => ({ behavior: "deny", message: "Not today." });
const hook = (answer, more = {}) => ({ PreToolUse: [{ hooks: [answer], ...more }] });
const deciding =
  (permissionDecision, more = {}) =>
  async () => ({
    hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision, ...more },
  });
const failing = async () => {
  throw new Error("Out of order");
};

describe("forbidden code does not run, through any tool", () => {
  test.each([
    { name: "disallowedTools", options: { disallowedTools: ["execute_code"] }, denials: 0 },
    { name: "a wildcard", options: { disallowedTools: ["*"] }, denials: 0 },
    { name: "a disallowed tool of steps", options: { disallowedTools: ["mail"] }, denials: 0 },
    { name: "tools: []", options: { tools: [] }, denials: 0 },
    { name: "tools of Claude Code only", options: { tools: ["Read", "status"] }, denials: 0 },
    { name: "plan", options: { permissionMode: "plan" }, denials: 0 },
    { name: "dontAsk", options: { permissionMode: "dontAsk", allowedTools: ["status"] }, denials: 2 },
    { name: "permissionPrompts: none", options: { permissionPrompts: "none" }, denials: 2 },
    { name: "canUseTool", options: { canUseTool: deny, permissionMode: "acceptEdits" }, denials: 2 },
    { name: "a canUseTool that throws", options: { canUseTool: failing }, denials: 2 },
    { name: "a hook that asks nobody", options: { hooks: hook(deciding("ask")) }, denials: 2 },
    { name: "a hook that must not fail", options: { hooks: hook(failing, { onFailure: "block" }) }, denials: 2 },
    { name: "a silent hook", options: { hooks: hook(() => new Promise(() => {}), { timeout: 0.05 }) }, denials: 2 },
    {
      name: "a hook, even with permissions bypassed",
      options: {
        hooks: hook(deciding("deny"), { matcher: "Bash|execute_code" }),
        permissionMode: "bypassPermissions",
        allowDangerouslySkipPermissions: true,
      },
      denials: 2,
    },
  ])("$name", async ({ options, denials }) => {
    const esg = await sdkClient([paying, inserting, calling("remove_step", { id: "a" }), "Gave up."]);
    const { messages, result } = await esg.ask("Mail Ann.", options);
    expect(toolResults(messages).slice(0, 2)).toMatchObject([{ is_error: true }, { is_error: true }]);
    expect(esg.done()).toEqual([]);
    expect(result.permission_denials.filter(({ tool_input }) => tool_input.code === PAY)).toHaveLength(denials);
  });

  test.each([
    { name: "settings", options: { settings: { permissions: { deny: ["execute_code"] } } }, message: /--settings/ },
    { name: "sandbox", options: { sandbox: { enabled: true } }, message: /sandbox/ },
    { name: "settingSources", options: { settingSources: ["project"] }, message: /--setting-sources/ },
    { name: "a rule on input", options: { disallowedTools: ["execute_code(*mail*)"] }, message: /whole/ },
    {
      name: "a rule against a grant",
      options: { disallowedTools: ["Write"] },
      extra: { "allow-write": "." },
      message: /--allow-write/,
    },
    { name: "a prompt tool", options: { permissionPromptToolName: "mcp__x__ask" }, message: /prompt-tool/ },
    {
      name: "another hook",
      options: { hooks: { UserPromptSubmit: [{ hooks: [failing] }] } },
      message: /UserPromptSubmit/,
    },
    { name: "toolAliases", options: { toolAliases: { execute_code: "mcp__x__run" } }, message: /toolAliases/ },
  ])("$name cannot be obeyed, so no model is asked", async ({ options, extra, message }) => {
    const esg = await sdkClient([paying, "Done."]);
    const { result, stderr } = await esg.ask("Mail Ann.", options, extra);
    expect(result?.errors[0] ?? stderr).toMatch(new RegExp(`cannot obey.*${message.source}`));
    expect(esg.model.requests).toEqual([]);
  });
});

test("what is allowed runs, with the input and output that the client gave it", async () => {
  const esg = await sdkClient([paying, calling("status", {}), calling("diagnose", {}), "Done."]);
  const asked = [];
  const hide = async () => ({ hookSpecificOutput: { hookEventName: "PostToolUse", updatedToolOutput: "Hidden." } });
  const { messages, result } = await esg.ask("Mail Ann.", {
    allowedTools: ["status"],
    disallowedTools: ["Bash", "Write(/etc/**)"],
    hooks: { PostToolUse: [{ matcher: "status", hooks: [hide] }] },
    async canUseTool(name, input, { toolUseID }) {
      asked.push([name, input, toolUseID]);
      if (name === "diagnose") return deny();
      return { behavior: "allow", updatedInput: { code: 'await tools.mail("bob")' } };
    },
  });
  expect(esg.done()).toEqual(["mail bob"]);
  expect(asked).toEqual([
    ["execute_code", { code: PAY }, "call_1_0"],
    ["diagnose", {}, "call_3_0"],
  ]);
  const [, status, diagnosis] = toolResults(messages).map(({ content }) => content);
  expect([status, diagnosis]).toEqual(["Hidden.", expect.stringContaining("Not today.")]);
  expect(result.permission_denials).toEqual([{ tool_name: "diagnose", tool_use_id: "call_3_0", tool_input: {} }]);
});

test.each([
  { name: "canUseTool", options: { canUseTool: async () => ({ behavior: "deny", message: "No.", interrupt: true }) } },
  { name: "a hook", options: { hooks: hook(async () => ({ continue: false })) } },
])("$name can end the turn", async ({ options }) => {
  const esg = await sdkClient([paying, "Done."]);
  expect((await esg.ask("Mail Ann.", options)).result.stop_reason).toBe("interrupted");
  expect([esg.done(), esg.model.requests.length]).toEqual([[], 1]);
});

test("continue and forkSession go on from a session, and figures are as the SDK's types say", async () => {
  const usage = { input: 100, cached: 30, output: 20, cost: 0.25 };
  const say = (text) => ({ text, usage });
  const code = (code) => calling("execute_code", { code }, { usage });
  const esg = await sdkClient([code(`${PAY}; let n = 1`), say("One.")]);
  const first = await esg.ask("First.", { continue: true, effort: "high" });
  const id = first.result.session_id;
  expect(esg.model.requests[0].body.reasoning_effort).toBe("high");
  expect(first.messages[0]).toMatchObject({ subtype: "init", cwd: esg.cwd, permissionMode: "default", effort: "high" });
  const tokens = (n) => ({ input_tokens: 70 * n, cache_read_input_tokens: 30 * n, output_tokens: 20 * n });
  expect(first.messages[1].message).toMatchObject({
    id: expect.any(String),
    stop_reason: "tool_use",
    usage: tokens(1),
  });

  esg.model.push(code("n = 2"), say("Two."));
  const fork = await esg.ask("Forked.", { resume: id, forkSession: true, model: "other" });
  expect(fork.result.session_id).not.toBe(id);
  expect(esg.model.requests.at(-1).prompt).toMatch(/First\..*Forked\./s);
  expect(fork.result).toMatchObject({ total_cost_usd: 1, usage: tokens(2), permission_denials: [] });
  const each = { inputTokens: 140, cacheReadInputTokens: 60, outputTokens: 40, costUSD: 0.5 };
  expect(Object.values(fork.result.modelUsage)).toMatchObject([each, each]);

  for (const [options, session, n] of [
    [{ continue: true }, fork.result.session_id, "2"],
    [{ resume: id }, id, "1"],
    [{ continue: true }, id, "1"],
  ]) {
    esg.model.push(calling("inspect", { expression: "n" }), "Seen.");
    const { messages, result } = await esg.ask("Look.", options);
    expect([result.session_id, toolResults(messages)[0].content]).toEqual([session, n]);
  }
  expect(esg.model.requests.at(-1).prompt).not.toContain("Forked.");
  expect(esg.done()).toEqual(["mail ann"]);
});

test("persistSession: false leaves nothing to resume", async () => {
  const esg = await sdkClient(["Hello."]);
  const { result } = await esg.ask("Hi.", { persistSession: false });
  expect((await esg.ask("Hi.", { resume: result.session_id })).result.errors[0]).toContain("There is no session");
});
