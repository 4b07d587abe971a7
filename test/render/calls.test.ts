import { expect, test } from "vitest";
import { formatCallCounts, formatLedger, formatStepCalls, nextSteps } from "../../src/render/calls.ts";

const now = 1e12;
const wording = {
  approve: (id) => `approve ${id}`,
  deny: (id) => `deny ${id}`,
  settle: (id, done) => `settle ${id} ${done}`,
  again: "again",
  replay: (step) => `replay ${step}`,
  list: "list",
};
const call = (fields) => ({
  ...{ id: "c1", target: "pay", description: "tools.pay(5)", effect: "action", time: now, how: "made" },
  ...fields,
});
const hold = { code: "needs-approval", message: "tools.pay(5) needs approval." };
const text = (...calls) => formatStepCalls({ id: "s", calls }, { wording, now });

test.each([
  [[], ""],
  [[call({ state: "unknown" })], "made: tools.pay(5) (outcome unknown)"],
  [[call({ how: "recorded", time: now - 3 * 3_600_000 })], "from the record (3 h ago): tools.pay(5)"],
  [
    [call({ how: "recorded" }), call({ how: "recorded", time: now - 300_000 })],
    "from the record (the oldest 5 min ago): tools.pay(5), tools.pay(5)",
  ],
  [
    [call({ how: "recorded", outdated: true })],
    "from the record (just now): tools.pay(5)\nnot repeated, although an earlier call or file has changed: tools.pay(5). To repeat the step's actions: replay s",
  ],
  [
    [call({ how: "held", hold })],
    "held c1: tools.pay(5) needs approval.\n  To make it: approve c1\n  To refuse it: deny c1",
  ],
  [[call({ description: "a\x1b[2J\nb" })], "made: a\\u001b[2J b"],
])("a step's calls %#", (calls, expected) => {
  expect(text(...calls)).toBe(expected);
});

test("a reader is offered only the verbs that they have", () => {
  const model = { again: "again", cannotApprove: "A person must decide." };
  expect(nextSteps("needs-approval", "c1", model)).toEqual(["A person must decide."]);
  expect(nextSteps("already-made", "c1", model)).toEqual(["To make it again on purpose: again"]);
  expect(nextSteps("after-failure", "c1", wording).join()).not.toContain("approve");
});

test("10,000 calls take a few lines, and the one action among them is named", () => {
  const reads = Array.from({ length: 9999 }, (_, n) => call({ target: `GET /${n}`, effect: "read" }));
  expect(text(...reads, call())).toBe("made: 1 × pay, 1 × GET /0, 1 × GET /1, and 9997 other calls");
  const held = reads.map((each) => ({ ...each, how: "held", hold }));
  expect(text(...held).split("\n")).toHaveLength(8);
  expect(formatCallCounts([{ calls: reads }, {}, { calls: held }])).toBe("9999 calls made, 9999 held");
});

test("a long ledger keeps the calls that wait, and then the newest", () => {
  const done = Array.from({ length: 10_000 }, (_, n) => call({ id: `d${n}`, stepId: "s", state: "done" }));
  const waiting = call({ stepId: "pay", state: "held", hold });
  expect(formatLedger([waiting, ...done], { wording, now, limit: 2 }).split("\n")).toEqual([
    "ID     STEP  STATE          EFFECT  WHEN      CALL",
    "c1     pay   held           action  just now  tools.pay(5)",
    "d9999  s     done, dropped  action  just now  tools.pay(5)",
    "9999 more calls not shown. To list them: list",
    "",
    "held c1: tools.pay(5) needs approval.",
    "  To make it: approve c1",
    "  To refuse it: deny c1",
  ]);
});
