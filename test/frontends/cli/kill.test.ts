import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { eventually, makeFolder, programOf } from "../../support/cli.ts";
import { childrenOf, descendantsOf, isAlive, printedIn } from "../../support/workspace.ts";

const KILLS = Number(process.env.ESG_KILL_RUNS ?? 4);
const FLAGS = ["steps.js", "--tools", "tools.mjs", "--allow-read", ".", "--allow-write", "."];
const TOOLS = `import { appendFileSync } from "node:fs";
export default { charge: { effect: "once", run: async (amount) => { appendFileSync("charges.txt", amount + ";"); await new Promise((done) => setTimeout(done, 15)); return "paid" } } };`;
const steps = {
  load: 'import fs from "node:fs"; const rows = Array.from({ length: 20000 }, (_, id) => ({ id, amount: id % 7 }))',
  clean: "for (const row of rows) row.amount *= 2",
  ids: "const ids = (function* () { for (let id = 1; ; id++) yield id })()",
  total:
    "await new Promise((done) => setTimeout(done, 40)); const total = rows.reduce((sum, row) => sum + row.amount, 0)",
  pay: "const receipt = await tools.charge(total); ids.next()",
  log: 'fs.appendFileSync("log.txt", receipt + ";")',
  print: "console.log(total, receipt, ids.next().value)",
};
const WHOLE = programOf(steps);
const MISSPELT = programOf({ ...steps, print: steps.print.replace("receipt", "reciept") });
const commands = { run: [WHOLE, ["run", ...FLAGS]], fix: [MISSPELT, ["fix", "--file", ...FLAGS]] };

/** Runs a command, and kills it or its sandbox after `delay` ms. */
async function interrupt(command, victim?, delay?) {
  const [text, args] = commands[command];
  const folder = makeFolder({ "steps.js": text, "tools.mjs": TOOLS });
  const began = performance.now();
  const { child, ended } = folder.start(args);
  await (victim ? Promise.race([ended, sleep(delay)]) : ended);
  let sandboxes = childrenOf(child.pid);
  while (victim === "sandbox" && sandboxes.length === 0 && child.exitCode === null)
    sandboxes = await sleep(5).then(() => childrenOf(child.pid));
  const family = descendantsOf(child.pid);
  const hit =
    victim === "cli" ? child.kill("SIGKILL") : sandboxes.filter(isAlive).some((pid) => process.kill(pid, "SIGKILL"));
  const { stdout, code } = await ended;
  return { folder, stdout, code, hit, sandboxes: [...sandboxes, ...family], duration: performance.now() - began };
}

test.each(["cli", "sandbox"])(
  "killing the %s at random moments loses nothing",
  { timeout: 120_000 + KILLS * 30_000 },
  async (victim) => {
    const spans = { run: (await interrupt("run")).duration, fix: (await interrupt("fix")).duration };
    const tally = { hits: 0, kept: 0, unknown: 0 };
    // In thousandths of a whole run. Before these, Node is still starting.
    const shares = await fc.sample(fc.noBias(fc.integer({ min: 300, max: 1000 })), {
      seed: victim.length + KILLS,
      numRuns: 5 * KILLS,
    });
    for (const [at, share] of shares.entries()) {
      // A process may end before its moment comes.
      if (tally.hits === KILLS) break;
      const command = at % 2 === 0 ? "run" : "fix";
      const { folder, stdout, code, hit, sandboxes } = await interrupt(
        command,
        victim,
        (spans[command] * share) / 1000,
      );
      await eventually(() => expect(sandboxes.filter(isAlive)).toEqual([]));
      expect([commands[command][0], WHOLE]).toContain(folder.read("steps.js"));
      const charges = () => (existsSync(join(folder.root, "charges.txt")) ? folder.read("charges.txt") : "");

      folder.write({ "steps.js": WHOLE });
      const report = await folder.json("run", ...FLAGS);
      expect(["", "119994;"]).toContain(charges());
      const finished = report.steps.filter(({ id }) => new RegExp(`^✓ ${id} +ran `, "m").test(stdout));
      expect(finished.filter(({ ran, reason }) => ran && !reason.startsWith("rebuilt"))).toEqual([]);
      if (report.ok)
        expect([printedIn(report), folder.read("log.txt"), charges()]).toEqual(["119994 paid 2\n", "paid;", "119994;"]);
      else {
        // Only a kill of the process that makes the call can leave its outcome unknown.
        expect([victim, code]).toEqual(["cli", null]);
        expect(report.steps.find(({ error }) => error).error).toMatchObject({
          code: "once-refused",
          message: expect.stringMatching(/tools\.charge.* outcome is unknown/),
        });
        tally.unknown++;
      }
      tally.hits += Number(hit);
      tally.kept += finished.length;
    }
    if (process.env.ESG_KILL_RUNS) console.log(victim, tally);
    expect(tally.hits).toBe(KILLS);
    if (victim === "sandbox") expect(tally.kept).toBeGreaterThan(0);
  },
);

test("a sandbox that is busy for ever ends with its parent", async () => {
  const folder = makeFolder({ "steps.js": programOf({ warm: "1", busy: "for (;;) await 0" }) });
  const { child, seen } = folder.start(["run", "steps.js"]);
  await eventually(() => expect(seen.stderr).toContain("busy is running"));
  const sandboxes = childrenOf(child.pid);
  const family = descendantsOf(child.pid);
  child.kill("SIGKILL");
  expect(sandboxes).toHaveLength(1);
  await eventually(() => expect(family.filter(isAlive)).toEqual([]));
});
