import { expect, onTestFinished, test } from "vitest";
import { makeFolder, programOf } from "../../support/cli.ts";
import { NET, startBank, startService, TOOLS } from "../../support/cli-service.ts";
import { ctrl, startTerminal } from "../../support/terminal.ts";

async function setUp(steps: Record<string, string>) {
  const bank = await startBank();
  const folder = makeFolder({ "steps.js": programOf(steps), "tools.mjs": bank.tools });
  const onTerminal = (...args: string[]) => {
    const terminal = startTerminal(folder.root, args, { XDG_STATE_HOME: folder.state });
    onTestFinished(terminal.kill);
    return terminal;
  };
  return { ...folder, bank, onTerminal };
}

/** The arguments of the command that the output gives after this label. */
const advised = (stdout: string, label: string) => new RegExp(`${label}: esg (.*)`).exec(stdout)?.[1].split(" ") ?? [];

test("a held step waits, and its printed commands bring it to an end", async () => {
  const { esg, json, bank } = await setUp({ pay: "await tools.pay(5); const r = await tools.pay(60)", show: "r" });
  const held = await esg("run", "steps.js", ...TOOLS);
  expect(held.code).toBe(3);
  expect(held.stdout).toMatch(/^\? pay +waiting.*\n +made: tools\.pay\(5\)\n +held \w+: .*pay\(60\)/);
  expect(held.stdout).not.toMatch(/Error|esg fix|✗|failed/);
  expect((await esg("status")).stdout).toMatch(/^pay +waiting\n.*esg approve/s);
  expect(await esg("diagnose")).toMatchObject({ code: 3, stdout: expect.stringMatching(/^pay waits.*esg approve/s) });
  expect(await esg("fix")).toMatchObject({ code: 3, stdout: expect.stringContaining("esg approve") });
  expect((await json("calls")).map(({ state }) => state)).toEqual(["done", "held"]);

  const approval = advised(held.stdout, "To make it");
  expect((await esg(...approval, "typo")).code).toBe(2);
  expect((await esg("run")).code).toBe(3);
  const approved = await esg(...approval);
  expect([approved.code, bank.bodies]).toEqual([0, ["5"]]);
  expect((await esg("status")).stdout).toMatch(/^pay +stale .*decided/);
  const done = await esg(...advised(approved.stdout, "To go on"));
  expect(done.stdout).toMatch(/made: tools\.pay\(60\)\n +from the record \(.*\): tools\.pay\(5\)/);
  expect([done.code, bank.bodies]).toEqual([0, ["5", "60"]]);
  expect((await esg(...approval)).code).toBe(2);
});

test("of calls that are held together, one is denied and the others approved", async () => {
  const pay = "(await Promise.allSettled([60, 70, 80].map((n) => tools.pay(n)))).map((r) => r.reason?.message)";
  const { esg, json, bank } = await setUp({ pay });
  await esg("run", "steps.js", ...TOOLS);
  const { id } = (await json("calls")).find(({ description }) => description.includes("70"));
  expect((await esg("deny", id, "too", "much")).stdout).toMatch(/^Denied.*\nheld .*60.*\nheld .*80/);
  expect(await json("approve", "--all")).toHaveLength(2);
  expect(await esg("run")).toMatchObject({ code: 0, stdout: expect.stringContaining("too much") });
  expect(bank.bodies.toSorted()).toEqual(["60", "80"]);
});

test.each([
  [["--done", '"found it"'], "found it", ["x"]],
  [["--not-done"], "receipt 2", ["x", "x"]],
])("a lost reply is held until it is settled with %j", async (answer, printed, bodies) => {
  const service = await startService();
  const { esg, json } = makeFolder({ "steps.js": programOf({ send: `console.log(${service.post("x")})` }) });
  service.losesReplies = true;
  const lost = await esg("run", "steps.js", ...NET);
  expect(lost).toMatchObject({ code: 1, stdout: expect.stringMatching(/outcome unknown.*--not-done/s) });
  expect(lost.stdout).not.toContain("esg fix");
  service.losesReplies = false;
  expect(await esg("run")).toMatchObject({ code: 3, stdout: expect.stringContaining("--not-done") });
  const [{ id }] = await json("calls");
  expect((await esg("settle", id, "--done", "found it")).stderr).toContain("must be JSON");
  expect((await esg("settle", id)).code).toBe(2);
  await esg("settle", id, ...answer);
  expect((await esg("run")).stdout).toContain(printed);
  expect(service.bodies).toEqual(bodies);
});

test("only --again, replay or a new --run-id repeats an action", async () => {
  const service = await startService();
  const { esg, write } = makeFolder();
  const run = (body: string, ...args: string[]) => {
    write({ "steps.js": programOf({ set: service.post(body) }) });
    return esg("run", "steps.js", ...NET, ...args);
  };
  await run("1");
  await run("2");
  const held = await run("1");
  expect([held.code, service.bodies]).toEqual([3, ["1", "2"]]);
  await esg(...advised(held.stdout, "on purpose"));
  await esg("replay", "set");
  expect(service.bodies).toEqual(["1", "2", "1", "1"]);
  for (const id of ["mon", "mon", "tue"]) await run("1", "--run-id", id);
  expect(service.bodies).toHaveLength(6);
});

test("a recurring job that is held goes on under its own id", async () => {
  const { esg, bank } = await setUp({ pay: "await tools.pay(5); await tools.pay(60)" });
  await esg("run", "steps.js", ...TOOLS, "--run-id", "mon");
  const approved = await esg("approve", "--all");
  expect((await esg(...advised(approved.stdout, "To go on"))).code).toBe(0);
  expect(bank.bodies).toEqual(["5", "60"]);
});

test("--net-effect is remembered, and --refresh asks a read again", async () => {
  const service = await startService();
  const { esg, json } = makeFolder({ "steps.js": programOf({ query: service.post("q") }) });
  expect((await esg("run", "steps.js", "--net-effect", "127.0.0.1")).stderr).toContain("HOST=EFFECT");
  await esg("run", "steps.js", ...NET, "--net-effect", "127.0.0.1=read");
  await esg("run");
  expect((await esg("run", "--refresh")).stdout).toContain("receipt 2");
  expect((await json("calls")).map(({ effect }) => effect)).toEqual(["read"]);
});

test("an edit to a file that the tools module imports makes its reads stale, and repeats no action", async () => {
  const { esg, json, write, bank } = await setUp({
    pay: "await tools.pay(5)",
    rate: "await tools.shop.rate()",
    sdk: "await tools.sdk({})",
  });
  write({
    "rate.mjs": "export const rate = 1",
    "all.mjs": `import tools from "./tools.mjs"; import { rate } from "./rate.mjs";
      class Rate { effect = "read"; #unit = "%"; run() { return rate + this.#unit } }
      export default {
        ...tools,
        shop: { rate: new Rate() },
        sdk: { effect: "pure", inputSchema: { type: "object" }, execute: () => "sdk " + rate },
      }`,
  });
  expect((await esg("run", "steps.js", "--tools", "all.mjs")).stdout).toContain("'1%'");
  expect((await json("status")).upToDate).toBe(true);
  write({ "rate.mjs": "export const rate = 2" });
  expect((await esg("run")).stdout).toMatch(/'2%'.*'sdk 2'/s);
  expect(bank.bodies).toEqual(["5"]);
});

test("a payment below a failed check is no reason for status 3, and goes ahead after the mend", async () => {
  const steps = (check: string) => ({ check: `console.assert(${check})`, pay: "await tools.pay(5)" });
  const { esg, write, bank } = await setUp(steps("false"));
  expect(await esg("run", "steps.js", ...TOOLS)).toMatchObject({ code: 1, stdout: expect.stringMatching(/^\? pay/m) });
  expect((await esg("approve", "--all")).stdout).toBe("No call waits for approval.\n");
  write({ "steps.js": programOf(steps("true")) });
  expect([bank.bodies.length, (await esg("run")).code, bank.bodies]).toEqual([0, 0, ["5"]]);
});

test("a workspace with no file and no step is decided on by its name", async () => {
  const { esg, start, bank } = await setUp({});
  const where = ["--store", "s.db", "--name", "chat"];
  const enter = () => start(["repl", ...where, ...TOOLS], { input: "await tools.pay(60)\n" }).ended;
  expect((await enter()).code).toBe(3);
  const listed = await esg("calls", ...where);
  expect((await esg(...advised(listed.stdout, "To make it"))).code).toBe(0);
  expect([(await enter()).code, bank.bodies]).toEqual([0, ["60"]]);
});

test("on a terminal, run asks about each call, and what was typed ahead is no answer", async () => {
  const pay = "for (const n of [60, 70, 80]) await tools.pay(n).catch((error) => console.log(n, error.code))";
  const { onTerminal, bank } = await setUp({ pay });
  const run = onTerminal("run", "steps.js", ...TOOLS);
  run.send("yes\r");
  for (const [amount, answer] of [
    [60, "yes"],
    [70, "no"],
    [80, ""],
  ]) {
    await run.asks(`tools.pay(${amount})`);
    run.send(`${answer}\r`);
  }
  expect([await run.ended, bank.bodies]).toEqual([3, ["60"]]);

  const interrupted = onTerminal("run");
  await interrupted.asks("tools.pay(80)");
  interrupted.send(ctrl("c"));
  await interrupted.ended;

  const watch = onTerminal("run", "--watch");
  await watch.asks("tools.pay(80)");
  expect(bank.bodies).toEqual(["60"]);
  watch.send("y\r");
  await watch.shows("Watching");
  expect(watch.text()).toContain("70 denied");
  expect(bank.bodies).toEqual(["60", "80"]);
});
