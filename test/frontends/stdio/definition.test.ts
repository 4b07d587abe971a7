import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folderWith } from "../../support/mcp-client.ts";
import { calling, start, toolResults, until, userFrame } from "../../support/stdio-client.ts";

const tool = (name, script, more = {}) => ({ name, runtime: { script }, ...more });
const initialize = (esg, agent_definition) => esg.control({ subtype: "initialize", agent_definition });
const offered = ({ body }) => body.tools.map((each) => each.function.name).slice(10);

test("scripts run in the sandbox, with the grants of the command line", async () => {
  const cwd = folderWith({ "closed.txt": "private" });
  const input_schema = { type: "object", properties: { a: { type: "number" } }, required: ["a"] };
  const text = '"); throw 1 // \\ ${x} `\n// %% y';
  const cases = [
    ["double", { a: 21 }, false, '{"twice":42}'],
    ["double", { a: "21" }, true, expect.stringMatching(/Bad arguments for double.*number/s)],
    ["note", { text }, false, text],
    ["note", { text: "!" }, false, "!"],
    ["peek", { path: "closed.txt" }, true, expect.stringContaining("--allow-read")],
    ["peek", {}, false, "undefined\n"],
    ["status", {}, false, "The program has no steps."],
  ];
  const toolCalls = cases.map(([name, input]) => ({ name, arguments: input }));
  const esg = await start([{ toolCalls }, "Done."], ["--allow-write", "notes.txt"], { cwd });
  const reply = await initialize(esg, {
    model: "defined",
    prompt: "You double things.",
    tool_definitions: [
      tool("double", "const double = async ({ a }: { a: number }) => ({ twice: a * 2 })", { input_schema }),
      tool(
        "note",
        'import fs from "node:fs"\nfunction note({ text }) { fs.appendFileSync("notes.txt", text); return text }',
      ),
      tool(
        "peek",
        'function peek({ path }) { if (path) return require("fs").readFileSync(path, "utf8"); console.log(process.env.OPENAI_API_KEY) }',
      ),
    ],
  });
  expect(reply.subtype, reply.error).toBe("success");
  const { all, system } = await esg.turn("Go.");
  expect(system.tools.slice(10)).toEqual(["double", "note", "peek"]);
  expect(toolResults(all)).toMatchObject(cases.map(([, , is_error, content]) => ({ is_error, content })));
  expect(readFileSync(join(cwd, "notes.txt"), "utf8")).toBe(`${text}!`);
  const [request] = esg.model.requests;
  expect(request.body.model).toBe("defined");
  expect(request.prompt).toContain("You double things.");
  expect(request.body.tools[10].function.parameters).toEqual(input_schema);
});

const TEAM = {
  tool_definitions: [
    tool("rate", "function rate() { return 0.2 }"),
    tool("spin", "async function spin() { await tools.mark(); for (;;); }"),
  ],
  nodes: [
    {
      id: "tax",
      type: "Specialist",
      config: { name: "Tax Expert", description: "Knows rates.", system_prompt: "You know tax.", model: "small" },
    },
    {
      id: "lead",
      type: "Orchestrator",
      config: { system_prompt: "You lead.", model: { provider: "openai", model_name: "large" }, tools: [] },
    },
  ],
  edges: [{ source: "lead", target: "tax" }],
};

test("a specialist works on the same program, under its parent's call, and its cost counts", async () => {
  const usage = { cost: 0.25 };
  const esg = await start([
    { toolCalls: [{ id: "call_tax", name: "delegate_to_tax_expert", arguments: { task: "Find the tax." } }], usage },
    calling("rate", {}, { usage }),
    calling("execute_code", { code: "const tax = 20" }, { usage }),
    { text: "It is in tax.", usage },
    calling("inspect", { expression: "tax" }, { usage }),
    { text: "20.", usage },
  ]);
  await initialize(esg, TEAM);
  const { between, result } = await esg.turn("What is the tax?");
  expect(between.map((frame) => frame.parent_tool_use_id)).toEqual([
    null,
    ...Array(5).fill("call_tax"),
    null,
    null,
    null,
    null,
  ]);
  expect(toolResults(between).map(({ content }) => content)).toEqual([
    "0.2",
    expect.stringContaining("tax = 20"),
    expect.stringContaining("It is in tax."),
    "20",
  ]);
  expect(result).toMatchObject({ result: "20.", total_cost_usd: 1.5, usage: { input_tokens: 300 } });
  expect(Object.values(result.modelUsage).map(({ inputTokens }) => inputTokens)).toEqual([300, 300]);
  const [lead, specialist] = esg.model.requests;
  expect([lead.body.model, offered(lead)]).toEqual(["large", ["delegate_to_tax_expert"]]);
  expect([specialist.body.model, offered(specialist)]).toEqual(["small", ["rate", "spin"]]);
  expect(specialist.prompt).toMatch(/You know tax\..*Find the tax\./s);
  expect(specialist.prompt).not.toContain("You lead.");
});

test("an interrupt reaches a specialist's script", async () => {
  const cwd = folderWith({ "tools.mjs": 'export const mark = () => console.log("spinning")' });
  const script = [calling("delegate_to_tax_expert", { task: "Spin." }), calling("spin", {}), "Back."];
  const esg = await start(script, ["--tools", "tools.mjs", "--timeout", "600000"], { cwd });
  await initialize(esg, TEAM);
  esg.send(userFrame("Go."));
  await until(() => expect(esg.stderr()).toContain("spinning"));
  await esg.control({ subtype: "interrupt" });
  expect((await esg.turn()).result.stop_reason).toBe("interrupted");
  expect((await esg.turn("Stop that.")).result.result).toBe("Back.");
});

test("a bad definition is refused whole", async () => {
  const esg = await start(["Fine."]);
  const f = tool("f", "function f() {}");
  for (const [definition, message] of [
    ["lead", /agent_definition: .*object/],
    [{ model: { provider: "openai" } }, /agent_definition\.model/],
    [{ tool_definitions: [tool("f", "def f(x):\n  return x")] }, /"f" is not JavaScript or TypeScript\. Line 1/],
    [{ tool_definitions: [tool("f", "function g() {}")] }, /function f\(input\)/],
    [{ tool_definitions: [tool("f()", "")] }, /tool_definitions\[0\]\.name/],
    [{ tool_definitions: [{ name: "f" }] }, /runtime: Expected \{ script \}/],
    [{ tool_definitions: [{ ...f, input_schema: { type: "object", $ref: "#/$defs/none" } }] }, /input_schema/],
    [{ tool_definitions: [f, f] }, /Two tools would be named "f"/],
    [{ tool_definitions: [tool("status", "function status() {}")] }, /Two tools/],
    [{ tool_definitions: Array(81).fill(f) }, /80/],
    [{ nodes: [{ config: { tools: ["g"] } }] }, /no tool "g"/],
    [{ nodes: [{ type: "orchestrator" }, { type: "orchestrator" }] }, /Only one/],
    [{ nodes: [{ type: "specialist" }] }, /needs an id/],
  ]) {
    expect(await initialize(esg, definition)).toMatchObject({
      subtype: "error",
      error: expect.stringMatching(message),
    });
  }
  const { system, result } = await esg.turn("Hi.");
  expect([system.tools.length, result.result]).toEqual([10, "Fine."]);
});

test("plan mode also binds a specialist that is already at work", async () => {
  const held = Promise.withResolvers();
  const esg = await start([calling("delegate_to_tax_expert", { task: "Go." }), () => held.promise, "No.", "No."]);
  await initialize(esg, TEAM);
  esg.send(userFrame("Go."));
  await until(() => expect(esg.model.requests).toHaveLength(2));
  await esg.control({ subtype: "set_permission_mode", mode: "plan" });
  held.resolve(calling("rate", {}));
  const [refused] = toolResults((await esg.turn()).all);
  expect(refused).toMatchObject({ is_error: true, content: expect.stringContaining("plan mode") });
});
