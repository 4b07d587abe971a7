import { expect, test } from "vitest";
import { Workspace } from "../../../src/index.ts";
import { makeFolder, programOf } from "../../support/cli.ts";

test("a report shows each state, and makes no call and no change", async () => {
  let calls = 0;
  await using workspace = await Workspace.open({ tools: { send: () => ++calls } });
  await workspace.load(
    programOf({ ok: "1", bad: "await tools.send(); const x = nope", held: "x", a: "const a = 1", b: "a" }),
  );
  await workspace.run();
  await workspace.set("a", "const a = await tools.send('<b>\u202e')");
  const status = await workspace.status();

  const page = await workspace.report({ title: "Mine" });
  expect(page.match(/(?<=<g class="node )\w+/g)).toEqual(["fresh", "failed", "blocked", "stale", "maybe"]);
  expect(page).toContain("<h1>Mine</h1>");
  expect(page).toContain("&lt;b&gt;\\u202e");
  expect([calls, await workspace.status()]).toEqual([1, status]);
});

test("every step that has run shows its time, however short", async () => {
  await using workspace = await Workspace.open();
  await workspace.load(`${"// %%\n1\n".repeat(20)}// %%\nconst x = nope\n// %% blocked\nx`);
  await workspace.run();
  await workspace.set("new", "2");
  const steps = (await workspace.report()).split("<article").slice(1);
  const isTimed = steps.filter((text) => text.includes("data-details")).map((text) => text.includes("Took"));
  expect(isTimed).toEqual([...Array(21).fill(true), false, false]);
});

test("a program that is too large to draw is still listed", async () => {
  await using workspace = await Workspace.open();
  await workspace.load("// %%\n1\n".repeat(1_001));
  const page = await workspace.report();
  expect(page).toContain("The graph is drawn for up to 1,000 steps");
  expect(page.match(/data-details="/g)).toHaveLength(1_001);
});

test("the command writes a page, and never over the program", async () => {
  const { esg, json, read } = makeFolder({ "a.js": "const a = 1" });
  expect(await json("report", "--file", "a.js")).toMatchObject({ path: expect.stringMatching(/esg-report\.html$/) });
  expect((await esg("report", "--file", "a.js", "-o", "-")).stdout).toBe(read("esg-report.html"));
  expect(await esg("report", "--file", "a.js", "-o", "a.js")).toMatchObject({ code: 2 });
  expect(read("a.js")).toBe("const a = 1");
});

test("output over the page's limit loses its middle, and no line is cut", async () => {
  await using workspace = await Workspace.open({ limits: { outputChars: 1_000_000 } });
  await workspace.exec('for (let n = 0; n < 30000; n++) console.log("line", n, "ends")');
  const [, output] = /<pre class="output">\n(.*?)<\/pre>/s.exec(await workspace.report());
  const others = output.split("\n").filter((line) => !/^line \d+ ends$/.test(line));
  expect(others).toEqual([expect.stringMatching(/^… [\d,]+ characters are not shown …$/), ""]);
  expect(output).toMatch(/^line 0 ends\n.*\nline 29999 ends\n$/s);
});

test.each([
  ["an edit", { a: "const rows = [1]", b: "rwos.length" }],
  ["a move", { b: "rows.length", a: "const rows = [1]" }],
])("what became of a patch that is %s follows the program", async (kind, steps) => {
  await using workspace = await Workspace.open();
  const verdict = async () => /<div class="patch"><p><span[^>]*>([^<]*)/.exec(await workspace.report())[1];
  await workspace.load(programOf(steps));
  await workspace.fix({ model: false });
  await workspace.set("unrelated", "1");
  expect(await verdict()).toBe("kept");
  await workspace.load(programOf(steps));
  expect(await verdict()).toBe("undone");
  await workspace.checkout(2);
  expect(await verdict()).toBe("kept");
  await workspace.remove("b");
  await workspace.set("b", "rows.length + 1", { after: "a" });
  expect(await verdict()).toBe(kind === "a move" ? "kept" : "applied, and edited since");
});

test("of very many calls, the one that acted and the one that waits are listed", async () => {
  const tools = { look: { effect: "read", run: (n) => n }, mail: () => 1, pay: { approval: true, run: () => 1 } };
  await using workspace = await Workspace.open({ tools });
  await workspace.load("for (let n = 0; n < 150; n++) await tools.look(n); await tools.mail(); await tools.pay()");
  await workspace.run();
  const page = await workspace.report();
  expect(page).toMatch(/151 calls made, 1 held.*tools\.look\(97\).*tools\.mail\(.*tools\.pay\(.*And 52 more calls/s);
});

test("an error is shown with its causes", async () => {
  await using workspace = await Workspace.open();
  await workspace.load('throw new Error("outer", { cause: new RangeError("inner", { cause: 7 }) })');
  await workspace.run();
  expect(await workspace.report()).toContain("outer\nCaused by RangeError: inner\nCaused by 7</div>");
});
