import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { folderWith } from "../../support/mcp-client.ts";
import { calling, start, toolResults, until, userFrame } from "../../support/stdio-client.ts";

const TOOLS = `import { appendFileSync } from "node:fs";
export default {
  charge: { effect: "once", run: (amount) => void appendFileSync("charges", amount + "\\n") },
  wait: { effect: "read", run: () => process.env.HANG && new Promise(() => console.log("waiting")) },
};`;

test("killed in mid-step, a session goes on under --resume and charges once", async () => {
  const cwd = folderWith({ "tools.mjs": TOOLS });
  const flags = ["--cwd", cwd, "--tools", "tools.mjs"];
  const code = "await tools.charge(5); await tools.wait(); const paid = 5";
  const first = await start([calling("execute_code", { code })], [...flags, "--model", "first"], {
    env: { HANG: "1" },
  });
  const id = (await first.control({ subtype: "initialize" })).response.session_id;
  first.send(userFrame("Pay the bill."));
  await until(() => expect(first.stderr()).toContain("waiting"));
  first.child.kill("SIGKILL");
  await first.closed;

  const second = await start([calling("inspect", { expression: "paid" }), "Paid."], [...flags, `--resume=${id}`]);
  const { all, system, result } = await second.turn("");
  expect(system).toMatchObject({ session_id: id, model: expect.stringContaining("first") });
  expect(toolResults(all).at(-1).content).toBe("5");
  expect(result).toMatchObject({ result: "Paid.", num_turns: 2 });
  expect(second.model.requests[0].prompt).toContain("Pay the bill.");
  expect(readFileSync(join(cwd, "charges"), "utf8")).toBe("5\n");
  expect(existsSync(join(cwd, ".esg/store.db"))).toBe(true);
});

test("initialize names a session, whose earlier messages are given to the model once", async () => {
  const cwd = folderWith();
  const messages = [
    { role: "system", content: "Speak Dutch." },
    { role: "user", content: "I am Ann." },
    { role: "assistant", content: [{ type: "text", text: "Dag Ann." }] },
    { role: "user", content: "Who am I?" },
  ];
  const initialize = { subtype: "initialize", session_id: "ticket-7", input_payload: { messages } };
  const first = await start(["Ann."], [], { cwd });
  await first.control(initialize);
  expect((await first.turn("")).result).toMatchObject({ session_id: "ticket-7", result: "Ann." });
  expect(first.model.requests[0].prompt).toMatch(/Speak Dutch\..*I am Ann\..*Dag Ann\..*Who am I\?/s);
  expect((await first.control({ ...initialize, session_id: "other" })).error).toContain("serves the session ticket-7");
  await first.end();

  const second = await start(["Ja."], [], { cwd });
  await second.control(initialize);
  await second.turn("Sure?");
  expect(second.model.requests[0].prompt.match(/I am Ann|Sure\?/g)).toEqual(["I am Ann", "Sure?"]);
});

test("an unknown session to resume fails each turn, and asks no model", async () => {
  const esg = await start([], ["--resume", "nothing"]);
  for (const _ of [1, 2]) expect((await esg.turn("Hi.")).result.result).toContain("There is no session nothing");
  expect(esg.model.requests).toEqual([]);
});

test.each([
  { args: ["--store", "flag.db"], env: { ESG_STORE: "esg.db", DATABASE_URL: "url.db" }, used: "flag.db" },
  { args: [], env: { ESG_STORE: "esg.db", DATABASE_URL: "url.db" }, used: "esg.db" },
  { args: [], env: { ESG_STORE: "", DATABASE_URL: "url.db" }, used: "url.db" },
])("the store is $used", async ({ args, env, used }) => {
  const cwd = folderWith();
  const esg = await start([], args, { cwd, env });
  await esg.turn("");
  expect(readdirSync(cwd).filter((name) => /\.db$|^\.esg/.test(name))).toEqual([used]);
});

test("no message holds the store's password", async () => {
  // Answers the start-up packet as PostgreSQL does a wrong password.
  const fields = Buffer.from("SFATAL\0C28P01\0Mpassword authentication failed\0\0");
  const packet = Buffer.concat([Buffer.from([0x45, 0, 0, 0, fields.length + 4]), fields]);
  const server = createServer((socket) => socket.on("error", () => {}).once("data", () => socket.end(packet)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const address = `ann:hunter2@127.0.0.1:${server.address().port}/esg`;

  const denied = await start([], [], { env: { DATABASE_URL: `postgres://${address}` } });
  expect((await denied.turn("Hi.")).result).toMatchObject({
    is_error: true,
    result: expect.stringContaining("ann:***"),
  });
  const foreign = await start([], [], { env: { DATABASE_URL: `mysql://${address}` } });
  expect(await foreign.closed).toEqual([2, null]);
  expect(foreign.stderr()).toContain("is not a store");
  await denied.end();
  expect(JSON.stringify(denied.frames()) + denied.stderr() + foreign.stderr()).not.toContain("hunter2");
});
