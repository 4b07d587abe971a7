import { spawn } from "node:child_process";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { CACHES } from "../../support/caches.ts";
import { executable, makeFolder, programOf } from "../../support/cli.ts";
import { ctrl, KEYS, pasted, startTerminal } from "../../support/terminal.ts";

async function open(folder = makeFolder(), args: string[] = [], env = {}, size = {}) {
  const repl = startTerminal(folder.root, ["repl", ...args], { XDG_STATE_HOME: folder.state, ...env }, size);
  onTestFinished(repl.kill);
  await repl.ready();
  return repl;
}

const SHOP = programOf({
  load: "const rows = [{ price: 1 }, { price: 2 }]",
  tax: "rows[1].price *= 10",
  other: "const k = 7",
  total: "const total = rows.reduce((sum, row) => sum + row.price, 0); total",
});

test("entries are numbered, coloured, completed and remembered", async () => {
  const folder = makeFolder();
  const repl = await open(folder);
  const row = repl.cursorRow();
  expect(await repl.enter("const rows = [{ price: 1, priced: true }]")).toBe(
    "In [1]: const rows = [{ price: 1, priced: true }]",
  );
  const colours = [8, 14].map((column) => repl.terminal.buffer.active.getLine(row)?.getCell(column)?.getFgColor());
  expect(colours).toEqual([5, -1]);

  await repl.type("ro\t", "In [2]: rows");
  await repl.type("[0].p\t", "rows[0].price");
  await repl.type("\t", "price   priced\nIn [2]: rows[0].price");
  expect(await repl.enter("")).toBe("In [2]: rows[0].price\nOut[2]: 1");
  expect(await repl.enter("nope")).toBe("In [3]: nope\nReferenceError: nope is not defined");

  await repl.type("function f() {\r", "   ...:");
  await repl.type("return 1\r", "return 1\n   ...:");
  await repl.type("}", "In [3]: function f() {\n   ...:   return 1\n   ...: }");
  await repl.type(`${KEYS.up}${ctrl("e")}0`, "return 10\n   ...: }");
  await repl.enter(KEYS.down);
  expect(await repl.enter(pasted("if (f()) {\n\tconsole.log('a\\x1b[2J')\n}\nf()"))).toMatch(
    /\na\\u001b\[2J\nOut\[4\]: 10$/,
  );
  repl.send(ctrl("d"));
  expect(await repl.ended).toBe(0);
  expect(repl.terminal.modes.bracketedPasteMode).toBe(false);

  const again = await open(folder);
  await again.type(`fun${KEYS.up}`, "In [1]: function f() {\n   ...:   return 10\n   ...: }");
  await again.enter("", ctrl("c"));
  await again.type(`priced${ctrl("r")}`, "priced: true }]");
});

test("Ctrl-C stops a step and keeps the state", async () => {
  const repl = await open();
  await repl.enter("let n = 1");
  await repl.type("n = 2; console.log('spin' + 'ning'); for (;;);\r", "spinning");
  expect(await repl.enter("", ctrl("c"))).toContain("AbortError: The step was interrupted");
  expect(await repl.enter("n")).toBe("In [2]: n\nOut[2]: 1");
});

test("long, wide and tall entries are drawn in place", async () => {
  const repl = await open(makeFolder(), [], {}, { cols: 20, rows: 6 });
  const top = repl.cursorRow();
  await repl.type("'日本語日本語日本語'", "In [1]: '日本語日本\n語日本語'");
  await repl.type(KEYS.left + KEYS.backspace.repeat(7), "In [1]: '日本'");
  expect([repl.cursorRow(), repl.terminal.buffer.active.cursorX]).toEqual([top, 13]);
  await repl.type(`${ctrl("e")}${ctrl("u")}${pasted("1\n2\n3\n4\n5\n6\n7\n8")}`, "...: 8");
  await repl.enter("");
  expect(repl.text(top)).toBe(
    `In [1]: 1\n${[2, 3, 4, 5, 6, 7, 8].map((n) => `   ...: ${n}\n`).join("")}Out[1]: 8\nIn [2]:`,
  );
});

test("a program is stepped through, edited, undone and saved", async () => {
  const folder = makeFolder({ "shop.js": SHOP, "edit.sh": `printf 'new code? '; read -r code; echo "$code" > "$1"` });
  const repl = await open(folder, ["shop.js"], { EDITOR: "sh edit.sh" });
  await repl.type(".at lo\t", ".at load");
  expect(await repl.enter("")).toContain("load (1 of 4)\n  │ const rows");
  expect(await repl.enter("rows.pop().price")).toBe("At [load]: rows.pop().price\nOut: 2");
  await repl.enter(".next");
  expect(await repl.enter(".diff")).toBe("At [tax]: .diff\n~ rows[1].price: 2 → 20");
  await repl.enter(".back");
  expect(await repl.enter(".vars")).toMatch(/^.*\nconst rows = .*price: 2 .*from load$/);
  await repl.enter(".at");

  await repl.type(".edit tax\r", "new code?");
  const edited = await repl.enter("rows[1].price *= 100");
  expect(edited).toMatch(/tax +ran.*edited.*total +ran.*rows\[1\].price changed in tax\n +→ 201\n2 ran, 2 reused/s);
  expect(await repl.enter(".why total")).toContain("rows[1].price changed in tax\n  ← tax ran: edited");
  expect(await repl.enter(".undo")).toContain("4 reused");
  expect(await repl.enter(".insert load as more rows.push({ price: 5 })")).toContain("→ 26");
  expect(await repl.enter(".rm tax")).toContain("→ 8");
  expect(await repl.enter(".replay other")).toContain("1 ran, 3 reused");
  expect(await repl.enter(".graph")).toContain("← more: rows (mutated)");
  expect(await repl.enter(".steps")).toMatch(/✓ load.*\n.*✓ more.*\n.*✓ other.*\n.*✓ total/);
  expect(await repl.enter(".edit totl 1")).toContain('Did you mean "total"? .steps lists the steps.');
  expect(folder.read("shop.js")).toBe(SHOP);
  expect(await repl.enter(".save")).toContain("Saved 4 steps to shop.js.");
  expect(folder.read("shop.js")).toContain("// %% more\nrows.push({ price: 5 })\n");

  folder.write({ "shop.js": "// %% mine\n'edited elsewhere'\n" });
  await repl.enter("k + 1");
  expect(await repl.enter(".save")).toContain("was changed by something else");
  expect(await repl.enter(".save edit.sh")).toContain("already exists");
  expect(await repl.enter(".load")).toContain("→ 'edited elsewhere'");
  await repl.enter("1");
  repl.send(".exit\r");
  await repl.ended;
  await expect.poll(() => repl.text()).toMatch(/The changes are not in shop.js. "esg checkout \d+ --file shop.js"/);
});

test(".fix repairs the entry that failed, and drops one that it cannot", async () => {
  const tools =
    "export default { charge: { effect: 'once', run: () => (globalThis.paid = (globalThis.paid ?? 0) + 1) } }";
  const repl = await open(makeFolder({ "tools.mjs": tools }), ["--tools", "tools.mjs"]);
  await repl.enter("const prices = [1, 2]");
  await repl.enter("const count = pricess.length");
  expect(await repl.enter(".fix")).toContain("+const count = prices.length");
  expect(await repl.enter("count")).toBe("In [3]: count\nOut[3]: 2");
  await repl.enter("await tools.charge(5); throw new Error('no rule for this')");
  expect(await repl.enter(".fix")).toContain("OPENAI_API_KEY");
  expect(await repl.enter(".edit 4 await tools.charge(5)")).toContain("Out[4]: 1");
});

async function pipe(input: string, ...args: string[]) {
  const { root, state } = makeFolder({ "script.js": "const n = 1\n" });
  const child = spawn(process.execPath, [executable, "repl", ...args], {
    cwd: root,
    env: { ...CACHES, XDG_STATE_HOME: state },
  });
  child.stdin.end(input);
  const ended = new Promise((done) => child.on("close", done));
  const [stdout, stderr, code] = await Promise.all([text(child.stdout), text(child.stderr), ended]);
  return { stdout, stderr, code };
}

test("piped input is read as a script is written", async () => {
  const script = [
    "\uFEFF// %% make",
    "const n = [1,",
    "",
    "2]",
    "  .map((x) => x * 2)",
    "if (!n) 1",
    "else console.log(n)",
    ".edit make const n = {",
    "}",
    "n",
  ];
  const { stdout, ...rest } = await pipe(script.join("\r\n"));
  expect(stdout).toMatch(/^\[ 2, 4 \]\n✓ make .*edited\n✓ step_2 .*\n {4}\{\}\n2 ran.*\nOut\[3\]: \{\}\n$/);
  expect(rest).toEqual({ stderr: "", code: 0 });
});

test("in a split script, an entry may be several steps or a hoisted one", async () => {
  const { stdout } = await pipe(
    "function f() { return n }\nconst m = 2; console.log(f() + m)\nm",
    "--split",
    "script.js",
  );
  expect(stdout.match(/^ *3$/gm)).toHaveLength(1);
  expect(stdout).toMatch(/Out\[5\]: 2\n$/);
});

test("a pipe goes on after a failure, and the status tells of it", async () => {
  expect(await pipe("nope\n1\n[")).toMatchObject({
    stdout: expect.stringMatching(/ReferenceError.*\nOut\[1\]: 1\nSyntaxError/),
    code: 1,
  });
  const { stdout, code } = await pipe("1\n.stesp\n", "--json");
  expect(
    stdout
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line)),
  ).toMatchObject([
    { id: "step_1", value: "1" },
    { error: { code: "unknown-command", message: expect.stringContaining("Did you mean .steps?") } },
  ]);
  expect(code).toBe(2);
});
