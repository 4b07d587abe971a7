import { afterAll, beforeEach, expect, test, vi } from "vitest";
import { startService } from "../support/jupyter-service.ts";
import { PATIENCE, startLab } from "./support/lab.ts";
import { openNotebook } from "./support/lab-notebook.ts";

vi.setConfig({ testTimeout: 300_000 });
const service = await startService();
const lab = await startLab(service);
afterAll(async () => {
  await lab.close();
  service.close();
  expect(lab.outside).toEqual([]);
});
beforeEach(() => {
  service.paid.length = 0;
});

const shown = (notebook, at) => expect.poll(() => notebook.output(at), PATIENCE);

test("Restart Kernel and Run All repeats no call and no append", async () => {
  const notebook = await openNotebook(lab, [
    "const receipt = await tools.pay(5)",
    "await tools.send('mail')",
    "require('fs').appendFileSync('out/log.txt', receipt + '\\n')",
    "receipt",
  ]);
  await notebook.runAll();
  await notebook.restartAndRunAll();
  await shown(notebook, 3).toContain("receipt 1");
  await notebook.type(0, "const receipt = (await tools.pay(5)).toUpperCase()");
  await notebook.restartAndRunAll();
  await shown(notebook, 3).toContain("RECEIPT 1");
  expect([service.paid, lab.read("out/log.txt")]).toEqual([["5", "mail"], "RECEIPT 1\n"]);
});

test("a new notebook that is named at its first save is still found, and a restart repeats no call", async () => {
  const notebook = await openNotebook(lab);
  await notebook.type(0, "const xs = [await tools.pay(7)]");
  await notebook.insertBelow(0, "xs");
  await notebook.runAll();
  await notebook.insertBelow(0, "xs.push('inserted')");
  await notebook.saveAs("named.ipynb");
  await expect.poll(() => lab.read("named.ipynb"), PATIENCE).toContain("xs.push");
  await notebook.run(1);
  await shown(notebook, 2).toContain("[ 'receipt 1', 'inserted' ]");
  await notebook.restartAndRunAll();
  await shown(notebook, 2).toContain("[ 'receipt 1', 'inserted' ]");
  expect(service.paid).toEqual(["7"]);
});

test("Run All gives a top-to-bottom run after a cell is pasted, inserted, moved or merged, with nothing saved", async () => {
  const notebook = await openNotebook(lab, ["const xs = [1]", "xs.push(2)", "xs"]);
  await notebook.runAll();
  await notebook.select(1);
  await notebook.command("notebook:cut-cell");
  await notebook.command("notebook:paste-cell-above");
  await notebook.runAll();
  await shown(notebook, 2).toContain("[ 1, 2 ]");

  await notebook.insertBelow(0, "xs.push(3)");
  await notebook.runAll();
  await shown(notebook, 3).toContain("[ 1, 3, 2 ]");

  await notebook.select(2);
  await notebook.command("notebook:move-cell-up");
  await notebook.runAll();
  await shown(notebook, 3).toContain("[ 1, 2, 3 ]");

  await notebook.select(1);
  await notebook.command("notebook:merge-cell-below");
  await notebook.runAll();
  await shown(notebook, 2).toContain("[ 1, 2, 3 ]");
});

test("after a reload, new values are shown, and cells that the page no longer has are gone", async () => {
  const notebook = await openNotebook(lab, ["const rows = [{ n: 1 }]", "rows.push({ n: 20 })", "rows"]);
  await notebook.runAll();
  await notebook.select(1);
  await notebook.command("notebook:delete-cell");
  await notebook.save();
  await notebook.reload();
  await notebook.type(0, "const rows = [{ n: 4242 }]");
  await notebook.run(0);
  await expect.poll(() => notebook.cell(0).locator("td").allInnerTexts(), PATIENCE).toEqual(["4242"]);

  await notebook.insertBelow(0, "rows.push({ n: 30 })");
  await notebook.runAll();
  await expect.poll(() => notebook.cell(2).locator("td").allInnerTexts(), PATIENCE).toEqual(["4242", "30"]);
  await notebook.reload();
  await notebook.runAll();
  await expect.poll(() => notebook.cell(1).locator("td").allInnerTexts(), PATIENCE).toEqual(["1"]);
});

test("after an interrupt, a cell is told the value from before the loop, and how to go on with it", async () => {
  const loop =
    "// %% loop\nconsole.log('looping'); await new Promise((go) => setTimeout(go, 1)); while (i < n) total += 1";
  const notebook = await openNotebook(lab, ["let total = 7, i = 0, n = 1", loop, "total", "%remove loop"]);
  await notebook.run(0);
  await notebook.select(1);
  await notebook.begin("notebook:run-cell");
  await shown(notebook, 1).toContain("looping");
  await notebook.command("notebook:interrupt-kernel");
  await notebook.untilIdle();
  await notebook.run(2);
  await shown(notebook, 2).toMatch(/total was 7.*%remove loop/s);
  await notebook.run(3);
  await notebook.run(2);
  await shown(notebook, 2).toMatch(/^\s*7\s*$/);
});

test("Tab completes a name that a failed cell has changed", async () => {
  const notebook = await openNotebook(lab, ["const user = { age: 3, nickname: 'x' }", "user.age = 4; user.nope.x", ""]);
  await notebook.runAll();
  await shown(notebook, 1).toContain("TypeError");
  await notebook.type(2, "user");
  await lab.page.keyboard.type(".");
  await lab.page.locator(".jp-mod-completer-enabled").waitFor();
  await lab.page.keyboard.press("Tab");
  await expect
    .poll(() => lab.page.locator(".jp-Completer-match:visible").allInnerTexts(), PATIENCE)
    .toEqual(expect.arrayContaining(["age", "nickname"]));
  await lab.page.keyboard.press("Escape");
});

test("an error in another cell's function quotes the line that threw, and its cause", async () => {
  const parse =
    "function parse(text) {\n  try { return JSON.parse(text) }\n  catch (cause) { throw new Error('Bad order', { cause }) }\n}";
  const notebook = await openNotebook(lab, [parse, "parse('{')"]);
  await notebook.runAll();
  await shown(notebook, 1).toMatch(/3 \|\s+catch \(cause\) \{ throw new Error.*Caused by: SyntaxError/s);
});

test("Run All stops at a call that waits, and goes on after %approve", async () => {
  const notebook = await openNotebook(lab, ["const receipt = await tools.refund(9)", "receipt", ""]);
  await notebook.runAll();
  await shown(notebook, 0).toContain("Waiting");
  await notebook.type(2, /%approve \S+/.exec(await notebook.output(0))[0]);
  await notebook.run(2);
  expect(service.paid).toEqual([]);
  await notebook.restartAndRunAll();
  await shown(notebook, 0).toContain("made: tools.refund(9)");
  await notebook.restartAndRunAll();
  await shown(notebook, 0).toContain("from the record");
  await shown(notebook, 1).toContain("receipt 1");
  expect(service.paid).toEqual(["9"]);
});
