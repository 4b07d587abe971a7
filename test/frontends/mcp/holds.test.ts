import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { CACHES } from "../../support/caches.ts";
import { connect, ESG, folderWith } from "../../support/mcp-client.ts";
import { doneIn, SHOP } from "../../support/shop.ts";

const YES = { action: "accept", content: { approve: true } };

async function shopWith(options, args = []) {
  const cwd = folderWith({ "tools.mjs": SHOP });
  const server = await connect(["--tools", "tools.mjs", ...args], { cwd, ...options });
  return { ...server, cwd, done: () => doneIn(cwd) };
}

describe.each([
  { era: "legacy", mode: "legacy" },
  { era: "modern", mode: { pin: "2026-07-28" } },
])("the person at a $era client", ({ mode }) => {
  test("approves, denies, puts off and settles calls by elicitation", async () => {
    const answers = [];
    const asked = [];
    const elicit = ({ message }) => asked.push(message) && answers.shift();
    const { call, ok, done } = await shopWith({ mode, elicit });

    answers.push(YES, YES);
    await ok("execute_code", { id: "a", code: 'await tools.mail("ann"); for (const n of [1, 2]) await tools.pay(n)' });
    expect(asked).toEqual([expect.stringContaining("pay(1)"), expect.stringContaining("pay(2)")]);
    expect(done()).toEqual(["mail ann", "pay 1", "pay 2"]);

    answers.push({ action: "decline" }, { action: "accept", content: { approve: false } });
    for (const order of [3, 4]) {
      const denied = await call("execute_code", { code: `await tools.pay(${order})` });
      expect(denied).toEqual({ isError: true, text: expect.stringContaining("The user refused it") });
    }

    answers.push({ action: "cancel" }, YES);
    const long = `${"x".repeat(500)}end`;
    const putOff = await call("insert_step", { id: "b", code: `await tools.pay("${long}")`, after: "a" });
    expect(putOff).toEqual({ isError: true, text: expect.stringMatching(/needs-approval.*replay_step on b/s) });
    expect([asked.at(-1).includes(long), done().length]).toEqual([true, 3]);
    await ok("replay_step", { id: "b" });

    answers.push({ action: "accept", content: { outcome: "done", result: '{"parcel":9}' } });
    const ship = { code: "(await tools.ship(1)).parcel" };
    expect((await call("execute_code", ship)).text).toContain("outcome unknown");
    expect(await ok("execute_code", ship)).toContain("value: 9");
    expect([done().slice(3), answers]).toEqual([[`pay ${long}`, "ship 1"], []]);
  });
});

test("more approvals than a 2026-07-28 client takes in one call are asked in the next", async () => {
  const { call, ok, done } = await shopWith({ mode: { pin: "2026-07-28" }, elicit: () => YES });
  const input = { code: "for (let n = 0; n < 10; n++) await tools.pay(n)" };
  expect((await call("execute_code", input)).text).toContain("send the same code");
  await ok("execute_code", input);
  expect(done()).toEqual(Array.from({ length: 10 }, (_, n) => `pay ${n}`));
});

test.each([
  { store: "memory", args: [] },
  { store: "a file", args: ["--store", "shop.db", "--name", "ann's"] },
])("without elicitation and with $store, the command in the log approves while the server runs", async ({ args }) => {
  const { client, call, ok, stderr, cwd, done } = await shopWith({}, args);
  await ok("open_workspace", { name: "$(touch injected)" });
  const input = { code: 'await tools.mail("ann"); await tools.pay(7)', again: true, force: true };
  const held = await call("execute_code", input);
  expect(held).toEqual({ isError: true, text: expect.stringMatching(/Only a person.*Tell the user/s) });
  expect(held.text).not.toMatch(/--\w|esg approve/);
  await ok("status");

  const command = await vi.waitFor(() => /esg (approve .*)/.exec(stderr())[1]);
  const env = { ...CACHES, HOME: cwd, XDG_STATE_HOME: cwd, NODE: process.execPath, ESG };
  const approval = spawnSync("/bin/sh", ["-c", `"$NODE" "$ESG" ${command}`], { cwd, env, encoding: "utf8" });
  expect([approval.status, approval.stderr, existsSync(`${cwd}/injected`)]).toEqual([0, "", false]);
  await ok("execute_code", { code: input.code });
  expect(done()).toEqual(["mail ann", "pay 7"]);

  await client.close();
  const store = /--store (\S+)/.exec(command)[1];
  await vi.waitFor(() => expect(existsSync(store)).toBe(args.length > 0), { timeout: 10_000 });
});
