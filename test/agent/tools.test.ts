import { expect, test } from "vitest";
import { createTools } from "../../src/agent/index.ts";
import { open } from "../support/agent.ts";

async function setUp(program = "", options = {}) {
  const workspace = await open(options);
  await workspace.load(program);
  await workspace.run();
  const tools = Object.fromEntries(createTools(workspace).map(({ name, call }) => [name, call]));
  return { workspace, ...tools };
}

const PROGRAM = `// %% rows
const rows = [{ cost: 2 }, { cost: 3 }]
// %% total
const total = rows.reduce((sum, row) => sum + row.cost.valueOf(), 0)
// %% label
const label = "Total " + total
// %% other
const other = 1
`;

test("the set has nine tools, each with an object's schema", async () => {
  const tools = createTools(await open());
  expect(tools.map(({ name }) => name).join(" ")).toBe(
    "execute_code edit_step insert_step remove_step replay_step inspect status diagnose add_markdown search_tools",
  );
  expect(new Set(tools.map(({ parameters }) => parameters.type))).toEqual(new Set(["object"]));
  expect(tools[0].parameters.required).toEqual(["code"]);
});

test("replies say what ran, what changed, and what is blocked and why", async () => {
  const { workspace, edit_step, status, diagnose, insert_step, remove_step, inspect, add_markdown } =
    await setUp(PROGRAM);
  const broken = await edit_step({ id: "rows", code: "const rows = [{ price: 2 }]" });
  expect(broken.isError).toBe(true);
  expect(broken.text.split("\n")).toEqual([
    "Step total fails: TypeError: Cannot read properties of undefined (reading 'valueOf')",
    "Edited step rows. Ran 1, reused 1, failed 1, blocked 1.",
    "total failed",
    "  at line 1: const total = rows.reduce((sum, row) => sum + row.cost.valueOf(), 0)",
    "label did not run: blocked by total",
    "rows ran (edited)",
    "  rows = [ { price: 2 } ]",
  ]);
  expect((await status({})).text).toMatch(
    /^Steps: rows, total, label, other\ntotal \(failed\): TypeError.*\nlabel \(blocked\)/,
  );
  expect((await diagnose({})).text).toMatch(/^Step total fails.*price.*likeliest first:\n.*rows.*Blocked: label$/s);

  const mended = await insert_step({
    id: "costs",
    code: "for (const row of rows) row.cost = row.price",
    after: "rows",
  });
  expect(mended).toMatchObject({ isError: false, text: expect.stringContaining("label = 'Total 2'") });
  expect(await diagnose({})).toMatchObject({ isError: false, text: expect.stringContaining("No step fails") });
  expect((await inspect({})).text).toContain("// from rows, changed by costs");
  expect((await inspect({ expression: "rows", step: "rows" })).text).toBe("[ { price: 2 } ]");
  expect((await inspect({ step: "label" })).text).toMatch(/const label = .*label = 'Total 2'/s);
  expect((await inspect({ expression: "rows.pop(); nope" })).isError).toBe(true);
  expect(await workspace.get("rows")).toHaveLength(1);

  expect((await remove_step({ id: "other" })).text).toContain("Ran 0, reused 4");
  await add_markdown({ text: "Prices.", after: "rows" });
  expect(workspace.source()).toMatch(/Prices\.\n+\/\/ %% costs/);
});

test("dropped code can be diagnosed, and its payment carries over", async () => {
  let paid = 0;
  const tools = { pay: { effect: "once", run: () => ({ receipt: ++paid }) } };
  const { workspace, execute_code, diagnose } = await setUp(PROGRAM, { tools });
  const failed = await execute_code({ code: "const paid = await tools.pay(total)\nrows[0].costs.toFixed()" });
  expect(failed).toMatchObject({ isError: true, text: expect.stringMatching(/^TypeError.*not added.*at line 2/s) });
  expect((await diagnose({})).text).toMatch(/^Step step_5 fails.*costs.*did not add\.$/s);
  expect((await execute_code({ code: "const paid = await tools.pay(total)" })).text).toContain("{ receipt: 1 }");
  expect(paid).toBe(1);
  expect(workspace.steps()).toHaveLength(5);
});

test("replay_step refreshes a read, and never repeats a payment", async () => {
  let [reads, paid] = [0, 0];
  const tools = {
    read: { effect: "read", resource: "r", run: () => ++reads },
    pay: { effect: "once", run: () => ++paid },
  };
  const { replay_step } = await setUp(
    "// %% a\nawait tools.pay(); const n = await tools.read()\n// %% b\nconst m = n * 2",
    { tools },
  );
  expect((await replay_step({ id: "a" })).text).toContain("m = 4");
  expect(paid).toBe(1);
});

test("bad calls are error replies that change nothing", async () => {
  const tools = await setUp(PROGRAM);
  for (const [name, input, expected] of [
    ["edit_step", { id: "totl", code: "1" }, 'Did you mean "total"?'],
    ["remove_step", { id: "nope" }, "no step"],
    ["replay_step", { id: "nope" }, "no step"],
    ["inspect", { step: "nope" }, "no step"],
    ["diagnose", { id: "nope" }, "no step"],
    ["insert_step", { id: "rows", code: "1", after: null }, "Use edit_step"],
    ["insert_step", { id: "new", code: "1", after: "nope" }, "no step"],
    ["execute_code", { id: "rows", code: "1" }, "Use edit_step"],
    ["execute_code", { id: "a\nb", code: "1" }, "line break"],
    ["execute_code", { code: 1 }, "expected string"],
    ["execute_code", "{", "not JSON"],
    ["execute_code", { code: "const = 1" }, "SyntaxError"],
  ]) {
    expect(await tools[name](input), name).toEqual({ isError: true, text: expect.stringContaining(expected) });
  }
  expect((await tools.execute_code({ code: "1" }, { signal: AbortSignal.abort() })).isError).toBe(true);
  expect(tools.workspace.source()).toBe(PROGRAM);
});

test("replies stay short, whatever the program does", async () => {
  const many = Array.from({ length: 120 }, (_, n) => `// %% s${n}\nconst v${n} = "x".repeat(size); console.log(v${n})`);
  const { edit_step, execute_code, inspect, status } = await setUp(`// %% size\nconst size = 1\n${many.join("\n")}`);
  const replies = [
    await edit_step({ id: "size", code: "const size = 5000" }),
    await execute_code({ code: "console.log('first' + '😀'.repeat(1e5) + 'last'); Array(1e4).fill(v1)" }),
    await execute_code({ code: "throw new Error('e'.repeat(1e6))" }),
    await inspect({}),
    await inspect({ expression: "Array(90).fill(v1)" }),
    await edit_step({ id: "size", code: "const size = nope" }),
    await status({}),
  ];
  for (const { text } of replies) expect(text.length <= 12_000 && text.isWellFormed()).toBe(true);
  expect(replies[0].text).toMatch(/Ran 121,.*and 111 more$/s);
  expect(replies[1].text).toMatch(/first.*left out.*last/s);
});

test("calls made at the same time are served in order, each with its own report", async () => {
  const { execute_code, edit_step } = await setUp();
  const replies = await Promise.all([
    execute_code({ code: "const a = 1" }),
    edit_step({ id: "step_1", code: "const a = 2" }),
    edit_step({ id: "step_1", code: "const a = 3" }),
  ]);
  expect(replies.map(({ text }) => text.at(-1))).toEqual(["1", "2", "3"]);
});

test("a payment that dropped code leaves behind is warned of", async () => {
  const { execute_code } = await setUp("", { tools: { pay: { effect: "once", run: () => 1 } } });
  await execute_code({ code: "await tools.pay(5); nope" });
  expect((await execute_code({ code: "const other = 1" })).text).toMatch(/Warning: .*tools\.pay\(5\)/);
});
