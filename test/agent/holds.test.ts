/** What a model does next after a failure or a hold, and what the outside world sees of it. */
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { AgentHarness, createAgent, createTools, delegateTo, scriptedModel } from "../../src/agent/index.ts";
import { add, open, resultsIn, use } from "../support/agent.ts";
import { folderWith } from "../support/mcp-client.ts";

/** `done` lists what the tools have really done. */
function shop() {
  const done = [];
  const doing = (name) => (what) => {
    done.push(`${name} ${what}`);
    return `${name} is done`;
  };
  const tools = {
    mail: doing("mail"),
    charge: { effect: "once", run: doing("charge") },
    pay: { effect: "once", key: (order) => order, approval: true, run: doing("pay") },
    ship(what) {
      doing("ship")(what);
      throw Object.assign(new Error("Bad gateway"), { status: 502 });
    },
  };
  return { done, tools };
}

async function withTools() {
  const { done, tools } = shop();
  const workspace = await open({ tools });
  const bound = createTools(workspace);
  const call = (name, input) => bound.find((tool) => tool.name === name).call(input);
  return { done, workspace, call };
}

const PAY = 'await tools.mail("ann"); const paid = await tools.pay(7)';

describe("a call that needs a person", () => {
  test.each([
    { tool: "execute_code", script: [add("a", PAY)] },
    { tool: "edit_step", script: [add("a", "1"), use("edit_step", { id: "a", code: PAY })] },
    { tool: "insert_step", script: [use("insert_step", { id: "a", code: PAY, after: null })] },
  ])("stops the agent in $tool, which goes on after the decision, from the store", async ({ script }) => {
    const { done, tools } = shop();
    const options = { tools, store: join(folderWith(), "store.db") };
    const model = scriptedModel([...script, "Paid."]);
    const first = await open(options);
    const harness = new AgentHarness({ workspace: first, model });
    const held = await harness.run("Pay order 7.");
    const waiting = [{ stepId: "a", description: expect.stringContaining("pay"), hold: { code: "needs-approval" } }];
    expect(held).toMatchObject({ status: "held", reason: "held", waiting });
    // However often it is resumed too early, nothing happens and no model is asked.
    for (const _ of [1, 2, 3]) expect((await harness.run()).waiting).toMatchObject([{ id: held.waiting[0].id }]);
    expect([done, model.requests.length]).toEqual([["mail ann"], script.length]);
    await first.close();

    const second = await open(options);
    await second.approve(held.waiting[0].id);
    const result = await new AgentHarness({ workspace: second, model, resume: true }).run();
    expect(result).toMatchObject({ status: "done", text: "Paid.", waiting: undefined });
    expect(resultsIn(result).at(-1)).toMatch(/made: tools\.pay\(7\)\n\s*from the record \(.+\): tools\.mail/);
    expect([done, second.steps().length]).toEqual([["mail ann", "pay 7"], 1]);
  });

  test("that is denied is an error for the model, and sending it again does not get it through", async () => {
    const { done, workspace } = await withTools();
    const again = use("execute_code", { code: PAY, again: true, force: true, approve: true });
    const harness = new AgentHarness({ workspace, model: scriptedModel([add("a", PAY), again, "It was refused."]) });
    await workspace.deny((await harness.run("Pay.")).waiting[0].id, "Too much");
    const result = await harness.run();
    expect(resultsIn(result)).toEqual([expect.stringContaining("Too much"), expect.stringContaining("Too much")]);
    expect([result.status, done]).toEqual(["done", ["mail ann"]]);
  });

  test("whose outcome is unknown is settled, and not made a second time", async () => {
    const { done, workspace } = await withTools();
    const code = "const parcel = await tools.ship(1)";
    const model = scriptedModel([add("a", code), use("execute_code", { code, again: true }), "Shipped."]);
    const harness = new AgentHarness({ workspace, model });
    const { waiting } = await harness.run("Ship.");
    expect(waiting).toMatchObject([{ hold: { code: "outcome-unknown" } }]);
    await workspace.settle(waiting[0].id, { done: true, result: "p1" });
    expect((await harness.run()).status).toBe("done");
    expect([done, await workspace.get("parcel")]).toEqual([["ship 1"], "p1"]);
  });

  test("is put to the option approve, which is spared the holds that are the model's", async () => {
    const { done, workspace } = await withTools();
    const asked = [];
    const model = scriptedModel([add("a", PAY), add("b", 'await tools.mail("ann")'), "Done."]);
    const approve = ({ code }) => asked.push(code) > 0;
    const result = await new AgentHarness({ workspace, model, approve }).run("Pay.");
    expect(resultsIn(result)[1]).toContain("already-made");
    expect([result.status, asked, done]).toEqual(["done", ["needs-approval"], ["mail ann", "pay 7"]]);
  });

  test("stops the lead of the specialist that meets it, and both go on", async () => {
    const { done, workspace } = await withTools();
    const payer = createAgent({ model: scriptedModel([add("a", PAY), "Paid."]) });
    const tools = [delegateTo(payer, { name: "payer", description: "Pays" })];
    const model = scriptedModel([use("payer", { task: "Pay." }), "All paid."]);
    const harness = new AgentHarness({ workspace, tools, model });
    await workspace.approve((await harness.run("Have it paid.")).waiting[0].id);
    expect([resultsIn(await harness.run()), done]).toEqual([["Paid."], ["mail ann", "pay 7"]]);
  });

  test("is told to the model with the next task, and keeps the agent from being done while its step stays", async () => {
    const { done, workspace } = await withTools();
    const script = [
      use("insert_step", { id: "a", code: PAY, after: null }),
      "Waiting.",
      use("remove_step", { id: "a" }),
    ];
    const harness = new AgentHarness({ workspace, model: scriptedModel([...script, "Dropped."]) });
    await harness.run("Pay.");
    const second = await harness.run("How far are you?");
    expect([second.reason, resultsIn(second)]).toEqual(["held", [expect.stringContaining("Only a person")]]);
    expect([(await harness.run("Drop it.")).status, done]).toEqual(["done", ["mail ann"]]);
  });

  test("does not have the model's edit put back over that of the person", async () => {
    const { done, workspace } = await withTools();
    const model = scriptedModel([add("a", "1"), use("edit_step", { id: "a", code: PAY }), "Done."]);
    const harness = new AgentHarness({ workspace, model });
    await harness.run("Pay.");
    await workspace.set("a", 'await tools.mail("ann")');
    expect([(await harness.run()).status, done]).toEqual(["done", ["mail ann"]]);
    expect(workspace.source()).not.toContain("pay");
  });
});

test("after a failure in a loop, other code and then a rewritten loop mail each person once", async () => {
  const { done, call } = await withTools();
  const failed = await call("execute_code", { code: 'for (const p of ["ann", null]) await tools.mail(p.trim())' });
  expect(failed.text).toMatch(/not undone.*made: tools\.mail\(.ann.\)/s);
  await call("execute_code", { code: 'const people = ["bob", "ann"]' });
  const mended = await call("execute_code", { code: "await Promise.all(people.map((p) => tools.mail(p)))" });
  expect(mended.text).toMatch(/made: tools\.mail\(.bob.\)\nfrom the record \(.+\): tools\.mail\(.ann.\)/);
  expect(done).toEqual(["mail ann", "mail bob"]);
});

test("a model repeats an action only by passing again, and a once call not at all", async () => {
  const { done, call } = await withTools();
  const code = 'await tools.mail("ann")';
  await call("execute_code", { id: "a", code });
  const held = await call("execute_code", { code });
  expect(held).toEqual({ isError: true, text: expect.stringMatching(/already-made.*mail is done.*again: true/s) });
  expect(held.text).not.toMatch(/--\w|esg /);
  expect((await call("replay_step", { id: "a" })).text).toContain("from the record");
  expect(done).toHaveLength(1);
  await call("execute_code", { code, again: true });
  await call("replay_step", { id: "a", again: true });
  expect(done).toHaveLength(3);

  await call("execute_code", { id: "c", code: "await tools.charge(5)" });
  await call("replay_step", { id: "c", again: true, force: true });
  await call("execute_code", { code: "await tools.charge(5)", again: true, force: true });
  await call("inspect", { expression: "await tools.charge(5), await tools.pay(1)" });
  expect(done.slice(3)).toEqual(["charge 5"]);
});

test("again gets a step past its hold, and repeats none of the calls before that", async () => {
  const { done, call } = await withTools();
  const setting = (value) => ({ id: "a", code: `await tools.mail("start"); await tools.mail(${value})` });
  await call("execute_code", setting(1));
  await call("edit_step", setting(2));
  const back = await call("edit_step", setting(1));
  expect(back).toEqual({ isError: true, text: expect.stringMatching(/overtaken.*replay_step on a with again: true/s) });
  expect((await call("status", {})).text).toContain("a (held)");
  expect((await call("replay_step", { id: "a", again: true })).isError).toBe(false);
  expect(done).toEqual(["mail start", "mail 1", "mail 2", "mail 1"]);
});

test("a call below a failed step is told to the model, and is made once the step is mended", async () => {
  const { done, workspace } = await withTools();
  const edit = (code) => use("edit_step", { id: "check", code });
  const script = [add("check", "1"), edit("throw new Error('No')"), add("a", 'await tools.mail("ann")')];
  const model = scriptedModel([...script, edit("2"), add("a", 'await tools.mail("ann")'), "Sent."]);
  const result = await new AgentHarness({ workspace, model }).run("Mail.");
  expect(resultsIn(result)[2]).toMatch(/after-failure.*that step succeeds or is removed/s);
  expect([result.status, done]).toEqual(["done", ["mail ann"]]);
});

test("a model that goes on below a held step is told that it waits, and when the person has decided", async () => {
  const { done, workspace, call } = await withTools();
  const { waiting } = await call("insert_step", { id: "a", code: PAY, after: null });
  for (const code of ["paid", 'await tools.mail("bob")']) {
    expect((await call("execute_code", { code })).text).toContain("Step a is not broken");
  }
  await workspace.approve(waiting[0].id);
  expect((await call("status", {})).text).toContain("The person has decided");
  await call("replay_step", { id: "a" });
  await call("execute_code", { code: 'await tools.mail("bob")' });
  expect(done).toEqual(["mail ann", "pay 7", "mail bob"]);
});
