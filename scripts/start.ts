/** `npm start` gives a tour of esg on scratch copies of two examples. `npm start -- ARGS` is `esg ARGS`. */
import { type StdioOptions, spawnSync } from "node:child_process";
import { copyFileSync, cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { styleText } from "node:util";

const root = join(import.meta.dirname, "..");
const executable = join(root, "dist/esg.js");
const FILE = "deliveries.js";

function tour(folder: string): void {
  // Nothing of the user's is read or left behind: no store, no remembered options, no model.
  const inherited = Object.entries(process.env).filter(([name]) => !/^(ESG|OPENAI|ANTHROPIC)_/.test(name));
  const env = { ...Object.fromEntries(inherited), XDG_STATE_HOME: join(folder, "state") };

  const say = (text: string): void => console.log(`\n${styleText("bold", text)}`);
  const esg = (args: string[], expected = 0): void => {
    console.log(styleText("cyan", `$ esg ${args.join(" ")}`));
    // With no input, esg asks nothing, and leaves a held call for the tour's next command.
    const stdio: StdioOptions = ["ignore", "inherit", "inherit"];
    const { status } = spawnSync(process.execPath, [executable, ...args], { cwd: folder, env, stdio });
    if (status !== expected) throw new Error(`The tour stopped: esg ${args[0]} ended with status ${status}.`);
  };
  const edit = (before: string, after: string, file = FILE): void => {
    const path = join(folder, file);
    const text = readFileSync(path, "utf8");
    const line = text.split("\n").find((each) => each.includes(before));
    if (line === undefined) throw new Error(`The tour stopped: ${file} does not contain ${before}.`);
    writeFileSync(path, text.replace(before, after));
    console.log(`${styleText("red", `- ${line}`)}\n${styleText("green", `+ ${line.replace(before, after)}`)}`);
  };

  copyFileSync(join(root, "examples/deliveries", FILE), join(folder, FILE));
  say(`1. Run a scratch copy of examples/deliveries/${FILE}, which plans a delivery round and prices it.`);
  esg(["run", FILE]);

  say("2. Change the price of fuel, in the first step. A new process replays only what depends on it.");
  edit("fuelPerKm: 0.21", "fuelPerKm: 0.35");
  esg(["run"]);

  say("3. Make a mistake. The step fails and is rolled back, and what needs it is blocked.");
  edit("total = costs.reduce", "total = csots.reduce");
  esg(["run", "--quiet"], 1);

  say("4. Repair it. This mend is unambiguous, so it takes no model and no key.");
  esg(["fix"]);

  say("5. Check the stored results against a run from scratch.");
  esg(["verify"]);

  cpSync(join(root, "examples/payouts"), folder, { recursive: true });
  say("6. Pay the drivers, with examples/payouts. The large payment needs approval, so its step waits.");
  esg(["run", "payouts.js", "--tools", "tools.mjs"], 3);

  say("7. Approve it, and rewrite the loop meanwhile. The first two payments come from the record.");
  esg(["approve", "--all"]);
  edit(
    "for (const payment of owed) receipts.push(await tools.pay(payment));",
    "receipts.push(...(await Promise.all(owed.toReversed().map((each) => tools.pay(each)))));",
    "payouts.js",
  );
  esg(["run"]);

  say("8. The ledger has every call that was made outside: one for each driver.");
  esg(["calls"]);

  console.log('\nNext: "npm start -- run FILE" runs a program of yours, and "npm start -- --help" lists the commands.');
}

if (process.argv.length > 2) {
  // npm moves to the package's folder, and keeps the user's in INIT_CWD.
  process.chdir(process.env.INIT_CWD ?? ".");
  await import(pathToFileURL(executable).href);
} else {
  const folder = mkdtempSync(join(tmpdir(), "esg-tour-"));
  // Ctrl-C then ends only the running command, and the scratch copy is still removed.
  process.on("SIGINT", () => {});
  try {
    tour(folder);
  } catch (error) {
    console.error((error as Error).message);
    process.exitCode = 1;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
