import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { makeFolder } from "../../support/cli.ts";

const repository = join(import.meta.dirname, "../../..");
const script = join(repository, "scripts/start.ts");

test("the tour replays only what its edit made stale, repairs without a key, and pays once", {
  timeout: 180_000,
}, async () => {
  const { code, stdout, stderr } = await makeFolder().start([], { script }).ended;
  expect(code).toBe(0);
  const [, , edited = "", , repaired] = stdout.split(/^\d\. /m);
  expect([...edited.matchAll(/^✓ (\w+)/gm)].map(([, id]) => id)).toEqual(["rates", "costs", "report"]);
  expect(repaired).toMatch(/^\s*\+.*total = costs\.reduce/m);

  const example = readFileSync(join(repository, "examples/deliveries/deliveries.js"), "utf8");
  const printed = execFileSync(process.execPath, { input: example.replace("0.21", "0.35"), encoding: "utf8" });
  expect(edited.replace(/^ +/gm, "")).toContain(printed);

  expect(stderr.match(/(?<=^\[bank\] paid \d+ to )\w+/gm)).toEqual(["north", "south", "east"]);
  expect(stdout.split("$ esg calls")[1]?.match(/ done .*tools\.pay/g)).toHaveLength(3);
});

test("with arguments it is esg, in the user's folder", async () => {
  const { start, root } = makeFolder({ "mine/steps.js": "throw 1" });
  const { code, stdout } = await start(["run", "steps.js", "--json"], { script, env: { INIT_CWD: join(root, "mine") } })
    .ended;
  expect([code, JSON.parse(stdout).ok]).toEqual([1, false]);
});
