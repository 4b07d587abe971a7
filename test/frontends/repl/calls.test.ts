import { expect, onTestFinished, test } from "vitest";
import { makeFolder, programOf } from "../../support/cli.ts";
import { startBank, TOOLS } from "../../support/cli-service.ts";
import { ctrl, startTerminal } from "../../support/terminal.ts";

async function setUp(program = "") {
  const bank = await startBank();
  const folder = makeFolder({ "tools.mjs": bank.tools, "steps.js": program });
  const open = () => {
    const repl = startTerminal(folder.root, ["repl", "steps.js", ...TOOLS], { XDG_STATE_HOME: folder.state });
    onTestFinished(repl.kill);
    return repl;
  };
  const pipe = (...entries: string[]) =>
    folder.start(["repl", "steps.js", ...TOOLS], { input: entries.join("\n") }).ended;
  return { bank, open, pipe };
}

const idIn = (text: string) => /held (\w+):/.exec(text)?.[1];

test("an entry is asked about, and one that is left for later is sent again by its decision", async () => {
  const { bank, open } = await setUp();
  const repl = open();
  await repl.ready();
  const answer = async (entry: string, call: string, ...keys: [string, string?]) => {
    repl.send(`${entry}\r`);
    await repl.asks(call);
    return repl.enter(...keys);
  };
  expect(await answer("await tools.pay(60)", "pay(60)", "yes")).toContain("made: tools.pay(60)");
  expect(await answer("await tools.pay(70)", "pay(70)", "no")).toMatch(/denied/);
  await answer("await tools.pay(75)", "pay(75)", "y", ctrl("c"));

  const held = await answer("const r = await tools.pay(80)", "pay(80)", "later");
  expect(held).not.toMatch(/Error|\.fix|esg /);
  await repl.enter("1 + 1");
  expect(await repl.enter(".calls")).toMatch(/held .*tools\.pay\(80\)/);
  expect(bank.bodies).toEqual(["60"]);
  expect(await repl.enter(`.approve ${idIn(held)}`)).toMatch(/Approved.*\nmade: tools\.pay\(80\)/);
  expect(await repl.enter("r")).toContain("'receipt 2'");

  const other = await answer("await tools.pay(90)", "pay(90)", "");
  expect(await repl.enter(`.settle ${idIn(other)} done { "by": "hand" }`)).toContain("{ by: 'hand' }");
  expect(bank.bodies).toEqual(["60", "80"]);
});

test("a held step of the program waits, and its approval runs what needs it", async () => {
  const { bank, pipe } = await setUp(programOf({ pay: "const r = await tools.pay(60)", show: "console.log(r)" }));
  const waiting = await pipe(".steps", "r");
  expect(waiting).toMatchObject({ code: 3, stdout: expect.stringMatching(/\? pay .*waiting.*\.calls shows/s) });
  const approved = await pipe(`.approve ${idIn(waiting.stdout)}`);
  expect(approved).toMatchObject({ code: 0, stdout: expect.stringContaining("receipt 1") });
  expect(bank.bodies).toEqual(["60"]);
});

test("an entry that repeats a step's call is made only by .again", async () => {
  const { bank, pipe } = await setUp();
  const { code, stdout } = await pipe("await tools.pay(5)", "await tools.pay(5)", ".calls", ".again");
  expect(stdout).toMatch(/on purpose: \.again.*Out\[2\]: 'receipt 2'/s);
  expect([code, bank.bodies]).toEqual([0, ["5", "5"]]);
});
