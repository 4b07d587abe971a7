import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folder } from "../support/effects.ts";

/** A user's own script, whose tools can kill it: `die` at once, and `charge` after it has charged. */
const SCRIPT = `
import { appendFileSync } from "node:fs";
import { Workspace } from ${JSON.stringify(new URL("../../dist/index.js", import.meta.url).href)};
const { source, dieIn, force } = JSON.parse(process.argv[2]);
const dieIf = (name) => name === dieIn && process.kill(process.pid, "SIGKILL");
const tools = {
  charge: { effect: "once", run(_, { idempotencyKey }) { appendFileSync("charges", idempotencyKey + "\\n"); dieIf("charge"); return "receipt" } },
  die: { effect: "pure", run: () => dieIf("die") },
};
const workspace = await Workspace.open({ store: ".esg/store.db", tools, allow: { write: ["log"] } });
await workspace.set("pay", source);
console.log(JSON.stringify(await workspace.run({ force })));
await workspace.close();
`;

const TYPO = `require("node:fs").appendFileSync("log", "paid;");
const receipt = await tools.charge({ amount: 5, at: Date.now(), id: crypto.randomUUID() });
await tools.die();
recipt`;
const FIXED = TYPO.replace("recipt", "receipt");

function setUp() {
  const cwd = folder({ "script.mjs": SCRIPT, charges: "", log: "" });
  const read = (name) => readFileSync(join(cwd, name), "utf8");
  const run = (options) => {
    const { signal, stdout, stderr } = spawnSync(process.execPath, ["script.mjs", JSON.stringify(options)], {
      cwd,
      encoding: "utf8",
      timeout: 50_000,
    });
    return signal ?? JSON.parse(stdout || JSON.stringify(stderr));
  };
  return { run, read, charges: () => read("charges").split("\n").slice(0, -1) };
}

test("a typo fixed below a payment, across a kill, charges once", () => {
  const { run, read, charges } = setUp();
  expect(run({ source: TYPO, dieIn: "die" })).toBe("SIGKILL");
  expect(read("log")).toBe("");
  expect(run({ source: FIXED })).toMatchObject({ ok: true, warnings: [], steps: [{ value: "'receipt'" }] });
  expect(charges()).toHaveLength(1);
  expect(read("log")).toBe("paid;");
});

test("a payment that a kill left unknown is made again only by force, under the same key", () => {
  const { run, charges } = setUp();
  expect(run({ source: FIXED, dieIn: "charge" })).toBe("SIGKILL");
  expect(run({ source: FIXED })).toMatchObject({
    steps: [{ error: { code: "once-refused", message: expect.stringMatching(/tools.charge.* is unknown/) } }],
  });
  expect(charges()).toHaveLength(1);
  expect(run({ source: FIXED, force: true }).ok).toBe(true);
  expect(charges()).toEqual([charges()[0], charges()[0]]);
});
