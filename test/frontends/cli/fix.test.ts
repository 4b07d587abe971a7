import { expect, test } from "vitest";
import { makeFolder, programOf, ranIn } from "../../support/cli.ts";
import { fenced, MENDED, SHOP, useServer } from "../../support/fix.ts";

const text = programOf(SHOP);

async function setUp(replies, program = text) {
  const server = await useServer(replies);
  const folder = makeFolder({ "steps.js": program });
  const fix = (...args) => folder.start(["fix", "--file", "steps.js", ...args], { env: server.env }).ended;
  return { ...folder, server, fix };
}

test("fix rewrites only the failing step, and the next run runs nothing", async () => {
  const saved = `\uFEFF${text.replace("[5, 7]", "[5,   7]  ").replaceAll("\n", "\r\n")}`;
  const { start, esg, json, read, server } = await setUp([fenced(MENDED)], saved);
  expect((await esg("run", "steps.js")).code).toBe(1);
  const { code, stdout } = await start(["fix"], { env: server.env }).ended;
  expect(code).toBe(0);
  expect(stdout).toContain(`+${MENDED}`);
  expect(stdout).toMatch(/Wrote 1 patch to steps.js.\n1 request: 100 in, 20 out, \$0.000\d/);
  expect(read("steps.js")).toBe(saved.replace(SHOP.total, MENDED));
  const report = await json("run");
  expect([report.ok, ranIn(report)]).toEqual([true, []]);
});

test("--show-prompt sends nothing, and --dry-run and a rejected patch write nothing", async () => {
  const { fix, read, server } = await setUp([fenced(MENDED), fenced("const total = rows.nope.x")]);
  expect(await fix("--show-prompt")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(`// %% total\n${SHOP.total}`),
  });
  expect(server.requests).toEqual([]);
  expect(await fix("--dry-run")).toMatchObject({ code: 0, stdout: expect.stringContaining(`+${MENDED}`) });
  const rejected = await fix("--max-attempts", "1", "--json");
  expect([rejected.code, JSON.parse(rejected.stdout).stuck[0].code]).toEqual([1, "attempts"]);
  expect(read("steps.js")).toBe(text);
});

test("an absent or refused key is one line and status 2", async () => {
  const { fix, esg, read } = await setUp([{ status: 401 }]);
  for (const result of [await esg("fix", "--file", "steps.js"), await fix()]) {
    expect(result.code).toBe(2);
    // A slow machine adds lines of progress.
    expect(result.stderr.replace(/^….*\n/gm, "")).toMatch(/^esg: .*OPENAI_API_KEY.*\n$/);
  }
  expect(read("steps.js")).toBe(text);
});

test("a file that was edited meanwhile is left alone, and the patch is still shown", async () => {
  const edited = `${text}// mine\n`;
  const { fix, read, write, server } = await setUp([]);
  server.push(() => {
    write({ "steps.js": edited });
    return fenced(MENDED);
  });
  const { code, stdout, stderr } = await fix();
  expect([code, read("steps.js")]).toEqual([2, edited]);
  expect(stdout).toContain(`+${MENDED}`);
  expect(stderr).toContain("was changed by something else");
});

test("an outside write in a trial needs --yes", async () => {
  const { fix, write } = await setUp([], programOf({ load: "const amount = 5", bill: "await tools.send(amuont)" }));
  write({ "tools.mjs": 'export default { send: (amount) => console.error("sent", amount) }' });
  const refused = await fix("--tools", "tools.mjs");
  expect(refused).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("--yes"),
    stderr: expect.not.stringContaining("sent"),
  });
  const allowed = await fix("--tools", "tools.mjs", "--yes");
  expect([allowed.code, allowed.stderr.match(/sent.*/g)]).toEqual([0, ["sent 5"]]);
});
