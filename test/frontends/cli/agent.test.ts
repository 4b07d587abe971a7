import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ofType, resultsIn } from "../../support/agent.ts";
import { eventually, makeFolder, ranIn } from "../../support/cli.ts";
import { call, exec, providers, startOpenAI, together } from "../../support/providers.ts";
import { doneIn, SHOP } from "../../support/shop.ts";
import { startTerminal } from "../../support/terminal.ts";

/** `pay` is a once call. `wait` never answers in the first process, which is then killed. */
const TOOLS = `
import { appendFileSync, existsSync, writeFileSync } from "node:fs";
const waitOnce = async () => {
  if (existsSync("waiting")) return;
  writeFileSync("waiting", "");
  await new Promise((done) => setTimeout(done, 600_000));
};
const pay = (amount) => (appendFileSync("paid", amount + "\\n"), amount);
export default {
  pay: { effect: "once", run: pay },
  slowPay: { effect: "once", run: async (amount) => (pay(amount), waitOnce()) },
  wait: { effect: "pure", run: waitOnce },
};`;

async function setUp(script, files = {}, start = startOpenAI) {
  const server = await start(script);
  const folder = makeFolder({ "tools.mjs": TOOLS, ...files });
  const agent = (...args: string[]) => folder.start(["agent", ...args], { env: server.env });
  const json = async (...args: string[]) => {
    const { code, stdout, stderr } = await agent(...args, "--json").ended;
    expect([0, 1, 3], stderr).toContain(code);
    return { code, ...JSON.parse(stdout) };
  };
  const killWhenWaiting = async ({ child, ended }) => {
    await eventually(() => expect(existsSync(join(folder.root, "waiting"))).toBe(true));
    child.kill("SIGKILL");
    await ended;
  };
  return { server, folder, agent, json, killWhenWaiting };
}

test("it leaves a program that esg run reproduces with no model", async () => {
  const script = [
    exec("load", 'const text = require("node:fs").readFileSync("data/n.txt", "utf8")'),
    exec("double", "console.log(text * 2)"),
    "It is \u001b[2J42.",
  ];
  const { folder, agent } = await setUp(script, { "data/n.txt": "21" });
  const { code, stdout } = await agent("Double it.", "--allow-read", "data").ended;
  expect(code).toBe(0);
  expect(stdout).toMatch(/execute_code double\n {2}Added step double\..*It is \\u001b\[2J42\.\n\nDone\.\n3 turns/s);

  expect(ranIn(await folder.json("run"))).toEqual([]);
  const elsewhere = makeFolder({ "steps.js": folder.read("agent-steps.js"), "data/n.txt": "21" });
  const { steps } = await elsewhere.json("run", "steps.js", "--allow-read", "data");
  expect(steps.map(({ ran, stdout }) => [ran, stdout])).toEqual([
    [true, ""],
    [true, "42\n"],
  ]);

  const [{ id }] = await folder.json("agent", "--list");
  expect(folder.read(`.esg/transcripts/${id}.jsonl`).trimEnd().split("\n")).toHaveLength(8);
  expect((await folder.esg("agent", "--checkpoints", id)).stdout).toMatch(
    /1 .* execute_code\n.*\n +3 .* \(replied\)\n$/,
  );
  const first = await folder.json("agent", "--turn", "1");
  expect(first.program).toMatch(/^\/\/ %% load\n.*\n$/);
});

test.each(providers)("$name: killed in mid-turn and in mid-tool, it pays once", async ({ start }) => {
  const kill = () => {
    running.child.kill("SIGKILL");
    return { hang: true };
  };
  const script = [
    exec("first", "const a = await tools.pay(1)"),
    kill,
    together(
      exec("second", "const b = await tools.pay(2)"),
      exec("third", "const c = await tools.pay(3); await tools.wait()"),
      exec("fourth", "const d = await tools.pay(4); a + b + c + d"),
    ),
    "Paid 10.",
  ];
  const { server, folder, agent, json, killWhenWaiting } = await setUp(script, {}, start);
  const running = agent(
    "Pay.",
    "--file",
    "pay.js",
    "--tools",
    "tools.mjs",
    "--model",
    server.model,
    "--max-turns",
    "9",
  );
  await running.ended;
  await killWhenWaiting(agent("--resume"));
  expect(folder.read("paid")).toBe("1\n2\n3\n");

  const result = await json("--resume");
  expect(server.faults).toEqual([]);
  expect(result).toMatchObject({ code: 0, status: "done", turnCount: 3, inputTokens: 300, outputTokens: 60 });
  expect(result.config).toMatchObject({ model: server.model, maxTurns: 9 });
  expect(resultsIn(result).at(-1)).toContain("value: 10");
  expect(folder.read("paid")).toBe("1\n2\n3\n4\n");
  expect(folder.read("pay.js").match(/(?<=%% )\w+/g)).toEqual(["first", "second", "third", "fourth"]);
  const logged = readFileSync(result.transcriptFile, "utf8").trimEnd().split("\n");
  expect(logged.map((line) => JSON.parse(line))).toEqual(result.transcript);
  expect(ofType(result.transcript, "start")).toHaveLength(3);
});

test("killed inside a once call, it stops until the outcome is settled, and does not repeat it", async () => {
  const pay = exec("pay", "await tools.slowPay(5)");
  const { folder, agent, json, killWhenWaiting } = await setUp([pay, "Paid."]);
  await killWhenWaiting(agent("Pay.", "--tools", "tools.mjs"));
  const { code, waiting } = await json("--resume");
  expect([code, waiting]).toMatchObject([3, [{ hold: { message: expect.stringContaining("unknown") } }]]);
  await folder.start(["settle", waiting[0].id, "--done", "5"]).ended;
  expect(resultsIn(await json("--resume"))).toEqual([expect.stringContaining("value: 5")]);
  expect(folder.read("paid")).toBe("5\n");
});

test("Ctrl-C and a limit stop it with status 1, and it goes on", async () => {
  const interrupt = () => {
    running.child.kill("SIGINT");
    return { hang: true };
  };
  const { agent, json } = await setUp([interrupt, call("status"), "Done.", "Done again."]);
  const running = agent("Go.", "--max-turns", "1");
  expect(await running.ended).toMatchObject({ code: 1, stdout: expect.stringContaining("Stopped (interrupted)") });
  const { id, ...limited } = await json("--resume");
  expect(limited).toMatchObject({ code: 1, status: "failed", reason: "max-turns" });
  expect(await json("--resume", id, "--max-turns", "2")).toMatchObject({ code: 0, text: "Done.", turnCount: 2 });
  expect(await json("More.", "--resume")).toMatchObject({ id, task: "More.", text: "Done again." });
});

test("edits to the file between and during calls are kept", async () => {
  const tools = `import { appendFileSync } from "node:fs";
export default { meddle: { effect: "once", run: () => appendFileSync("own.js", "// %% during\\r\\nconst c = 3\\r\\n") } };`;
  const between = () => {
    folder.write({ "own.js": "\ufeff// %% a\r\nconst a = 2\r\n" });
    return exec("b", "await tools.meddle(); a * 10");
  };
  const { folder, json } = await setUp([between, "Done."], {
    "own.js": "\ufeff// %% a\r\nconst a = 1\r\n",
    "tools.mjs": tools,
  });
  const result = await json("Go.", "--file", "own.js", "--tools", "tools.mjs");
  expect(resultsIn(result)[0]).toContain("value: 20");
  expect(folder.read("own.js").match(/(?<=%% )\w+/g)).toEqual(["a", "during", "b"]);
  expect(folder.read("own.js")).toMatch(/^\ufeff\/\/ %% a\r\nconst a = 2\r\n/);
});

test.each([
  [[], "Give a task"],
  [["Go."], "OPENAI_API_KEY"],
  [["Go.", "--max-cost", "lots"], "US dollars"],
  [["--resume", "try harder"], "Put a task first"],
  [["--resume"], "No program"],
])("bad usage leaves nothing behind: %j", async (args, message) => {
  const folder = makeFolder();
  expect(await folder.esg("agent", ...args)).toEqual({ code: 2, stdout: "", stderr: expect.stringContaining(message) });
  expect(readdirSync(folder.root)).toEqual([]);
});

test("on a terminal it asks about a held call, and one that is put off is decided and resumed by other processes", async () => {
  const script = [exec("a", "await tools.pay(1); await tools.pay(2)"), "Paid."];
  const { server, folder, agent } = await setUp(script, { "tools.mjs": SHOP });
  const env = { ...server.env, XDG_STATE_HOME: folder.state };
  const terminal = startTerminal(folder.root, ["agent", "Pay.", "--tools", "tools.mjs"], env);
  onTestFinished(terminal.kill);
  for (const [order, answer] of [
    [1, "yes"],
    [2, "later"],
  ]) {
    await terminal.asks(`tools.pay(${order})`);
    terminal.send(`${answer}\r`);
  }
  expect([await terminal.ended, doneIn(folder.root)]).toEqual([3, ["pay 1"]]);

  const { code, stdout } = await agent("--resume").ended;
  expect(code).toBe(3);
  expect((await folder.start(/esg (approve .*)/.exec(stdout)[1].split(" ")).ended).code).toBe(0);
  expect((await agent("--resume").ended).code).toBe(0);
  expect([doneIn(folder.root), server.requests.length]).toEqual([["pay 1", "pay 2"], 2]);
});
