import { expect, onTestFinished, test } from "vitest";
import { Workspace } from "../../src/index.ts";
import { textOf } from "../support/failing-programs.ts";

async function afterRun(steps: Record<string, string>) {
  const made: string[] = [];
  const asked: string[] = [];
  const tool = (name, effect, result, approval?) => ({
    effect,
    approval,
    run() {
      made.push(name);
      return result();
    },
  });
  const workspace = await Workspace.open({
    tools: {
      user: tool("user", "read", () => ({ name: "Ada" })),
      down: tool("down", "read", () => Promise.reject(new Error("The service is down"))),
      mail: tool("mail", "action", () => "sent"),
      pay: tool("pay", "once", () => "paid", true),
    },
    approve: ({ target }) => void asked.push(target),
  });
  onTestFinished(() => workspace.close());
  await workspace.load(textOf(steps));
  await workspace.run();

  /** Also checks that nothing was made, held or asked about. */
  async function diagnose(id?: string) {
    const world = async () => [[...made], [...asked], await workspace.calls()];
    const before = await world();
    const outcome = await workspace.diagnose(id).catch((error) => error);
    expect(await world()).toEqual(before);
    return outcome;
  }
  return { workspace, diagnose };
}

const PAYING = { price: "const price = 5", pay: "const receipt = await tools.pay(price)", thank: "receipt" };

test("a held step is not a bug: nothing is suspected, and a real failure comes first", async () => {
  const { workspace, diagnose } = await afterRun(PAYING);
  expect(await diagnose()).toMatchObject({
    stepId: "pay",
    kind: "held",
    issue: "tools.pay(5) needs a person's approval.",
    values: [],
    suspects: [{ stepId: "pay" }],
    blockedSteps: ["thank"],
  });
  expect((await diagnose("price")).message).not.toContain('"pay"');
  await workspace.set("typo", "prcie");
  await workspace.run();
  expect([(await diagnose()).stepId, (await diagnose("thank")).kind]).toEqual(["typo", "held"]);
});

test("a denial is put down to the step that does not catch it", async () => {
  const { workspace, diagnose } = await afterRun(PAYING);
  await workspace.deny((await workspace.calls())[0].id, "too dear");
  await workspace.run();
  expect(await diagnose()).toMatchObject({
    kind: "denied",
    issue: "tools.pay(5) was denied: too dear.",
    suspects: [{ stepId: "pay", reason: "does not catch the denial of its call" }],
  });
});

test("a step that is held below a failure leads to that failure", async () => {
  const { diagnose } = await afterRun({ check: "({}).a.b", send: "const sent = await tools.mail()", log: "sent" });
  expect(await diagnose("log")).toMatchObject({ stepId: "check", blockedSteps: ["send", "log"] });
});

test("a failure is seen again on the answers that it got, although a run would ask anew", async () => {
  const { diagnose } = await afterRun({
    down: "await tools.down()",
    b: "const user = await tools.user(); user.nmae.trim()",
  });
  expect((await diagnose("b")).issue).toContain("Did you mean name?");
  expect((await diagnose("down")).kind).toBe("tool-error");
});

test("an edit is tried on recorded answers, and one that needs a new call is left to a run", async () => {
  const { workspace, diagnose } = await afterRun({ a: "const user = await tools.user()", b: "user.age.toFixed()" });
  await workspace.set("a", "const user = { ...(await tools.user()), age: null }");
  expect((await diagnose()).issue).toContain("user.age is null");
  for (const call of ["tools.user(2)", "tools.mail()", "tools.pay(1)"]) {
    await workspace.set("a", `const user = await ${call}`);
    for (const id of [undefined, "a", "b"]) {
      expect(await diagnose(id)).toMatchObject({ code: "not-run", message: expect.stringContaining('Step "a"') });
    }
  }
});
