/** The rules for matching and holding, as tables over a ledger in memory. */
import { expect, test } from "vitest";
import { leavesOutcomeUnknown } from "../../../src/effects/errors.ts";
import { CallIndex } from "../../../src/effects/ledger/call-index.ts";
import { findHold } from "../../../src/effects/ledger/holds.ts";
import { findMatch } from "../../../src/effects/ledger/match.ts";
import { LedgerProgress } from "../../../src/effects/ledger/progress.ts";
import { likenessOf } from "../../../src/effects/likeness.ts";
import { identifyData } from "../../../src/effects/tools/identity.ts";

const HOUR = 3_600_000;
const NOW = 100 * HOUR;
const likeness = (args) => likenessOf((mask) => identifyData(args, { mask }));
const call = (effect, args, more) => ({
  target: "pay",
  resource: "bank",
  effect,
  identity: identifyData(args),
  likeness: likeness(args),
  ...more,
});
const action = (args, more) => call("action", args, more);
const once = (args, more) => call("once", args, more);

/** `above` are made by a step above, and claimed. The other records are dropped. */
function siteOf({ ledger = [], above = [], ...facts }) {
  const records = [...above, ...ledger].map((record, at) => ({
    id: `${at}`,
    place: at + 1,
    state: "done",
    stepKey: "old",
    time: NOW,
    ...record,
  }));
  const progress = new LedgerProgress(new CallIndex(records));
  for (const record of records.slice(0, above.length)) progress.claim(record, "above");
  const none = () => undefined;
  const answers = {
    isFresh: none,
    isBelow: none,
    ownRead: none,
    ownAction: none,
    lacksGrant: none,
    outrun: none,
    sibling: none,
    errorsGiven: () => 0,
  };
  return { progress, stepKey: "here", now: NOW, repeats: new Set(), skipped: new Map(), ...answers, ...facts };
}

function verdictOf(issued, site) {
  const match = findMatch(issued, site);
  return match.type === "attempt" ? (findHold(issued, match, site)?.code ?? "made") : match.type;
}

const UNKNOWN = { state: "unknown" };
const stamped = (at) => ({ to: "a", at });

test.each([
  ["a new action", action(1), {}, "made"],
  ["an action on record", action({ a: 1, b: 2 }), { ledger: [action({ b: 2, a: 1 })] }, "recorded"],
  ["a second identical action", action(1), { above: [action(1)] }, "made"],
  ["the same, sent by exec", action(1), { above: [action(1)], isSent: true }, "already-made"],
  ["the same, on purpose", action(1), { above: [action(1)], isSent: true, again: true }, "made"],
  [
    "the same but for its stamp, sent by exec",
    action(stamped(1.8e12)),
    { above: [action(stamped(1.7e12))], isSent: true, hasOwnReadings: true },
    "maybe-repeat",
  ],
  ["an action of another run", action(1), { ledger: [action(1, { run: "mon" })], run: "tue" }, "made"],
  [
    "one that another run left unknown",
    action(1),
    { ledger: [action(1, { ...UNKNOWN, run: "mon" })], run: "tue" },
    "outcome-unknown",
  ],
  ["an unknown action, in spite of again", action(1), { ledger: [action(1, UNKNOWN)], again: true }, "outcome-unknown"],
  [
    "an unknown action that is idempotent",
    action(1, { idempotent: true }),
    { ledger: [action(1, { ...UNKNOWN, wasIdempotent: true })] },
    "made",
  ],
  [
    "one that has become so since",
    action(1, { idempotent: true }),
    { ledger: [action(1, UNKNOWN)] },
    "outcome-unknown",
  ],
  [
    "the same, a day later",
    action(1, { idempotent: true }),
    { ledger: [action(1, { ...UNKNOWN, wasIdempotent: true, unknownSince: NOW - 25 * HOUR })] },
    "outcome-unknown",
  ],
  ["an unknown write", call("write", 1), { ledger: [call("write", 1, UNKNOWN)] }, "made"],
  ["an action like a dropped one", action(stamped(1.8e12)), { ledger: [action(stamped(1.7e12))] }, "maybe-repeat"],
  [
    "an action like one of a step below",
    action(stamped(1.8e12)),
    { ledger: [action(stamped(1.7e12))], isBelow: () => true },
    "made",
  ],
  [
    "an action like an excused one",
    action(stamped(1.8e12)),
    { ledger: [action(stamped(1.7e12), { excused: "all" })] },
    "made",
  ],
  [
    "an action that an edit replaced",
    action(1),
    { ledger: [action(1, { overtaken: true, stepKey: "here" })] },
    "overtaken",
  ],
  ["the same, in another step", action(1), { ledger: [action(1, { overtaken: true })] }, "recorded"],
  [
    "an action like one that was excused for another's sake",
    action(stamped(1.8e12)),
    { ledger: [action(stamped(1.7e12), { excused: "others" })] },
    "maybe-repeat",
  ],
  [
    "a once call like such a one",
    once(stamped(1.8e12)),
    { ledger: [once(stamped(1.7e12), { excused: "others" })] },
    "once-refused",
  ],
  ["a new once call after the others", once(2), { above: [once(1)] }, "made"],
  ["a new once call while one is dropped", once(2), { ledger: [once(1)] }, "once-refused"],
  ["the same, in spite of again", once(2), { ledger: [once(1)], again: true }, "once-refused"],
  ["the same, by force", once(2), { ledger: [once(1)], force: true }, "made"],
  ["a new once call while one is unknown", once(2), { ledger: [once(1, UNKNOWN)] }, "once-refused"],
  ["another attempt at a once call that failed", once(2), { ledger: [once(1), once(2, { state: "failed" })] }, "made"],
  ["a once call that another step makes", once(1), { above: [once(1)] }, "once-refused"],
  [
    "a key on record, in any step and run",
    once(1, { key: "k" }),
    { above: [once(1, { key: "k", run: "mon" })], run: "tue" },
    "recorded",
  ],
  ["a key with other arguments", once(2, { key: "k" }), { ledger: [once(1, { key: "k" })] }, "once-refused"],
  ["a key whose call failed", once(2, { key: "k" }), { ledger: [once(1, { key: "k", state: "failed" })] }, "made"],
  ["a new key while one is dropped", once(2, { key: "l" }), { ledger: [once(1, { key: "k" })] }, "made"],
  [
    "a call that needs approval, even by force",
    action(1, { needsApproval: true }),
    { force: true, again: true },
    "needs-approval",
  ],
  [
    "an approved call",
    action(1, { needsApproval: true }),
    { ledger: [action(1, { state: "new", approved: true, hold: { code: "needs-approval" } })] },
    "made",
  ],
  [
    "an approved call whose key was used since",
    once(1, { key: "k" }),
    {
      ledger: [
        once(1, { key: "k", state: "new", approved: true, hold: { code: "needs-approval" } }),
        once(2, { key: "k" }),
      ],
    },
    "once-refused",
  ],
  ["a denied call", action(1), { ledger: [action(1, { state: "new", denial: "" })] }, "denied"],
  ["a new write below a failure", call("write", 1), { isBelowFailure: true, force: true }, "after-failure"],
  ["a recorded action below a failure", action(1), { ledger: [action(1)], isBelowFailure: true }, "recorded"],
  [
    "an error that a step went around",
    action(1),
    { ledger: [action(1, { state: "failed", caught: { stepKey: "old", answer: "e" } })] },
    "error",
  ],
])("%s", (_name, issued, scene, verdict) => {
  expect(verdictOf(issued, siteOf(scene))).toBe(verdict);
});

test.each([
  [{ at: "2026-01-05T10:00:00.000Z" }, { at: "2026-01-06T11:30:00.123Z" }, true],
  [{ at: new Date(1) }, { at: new Date(2) }, true],
  ["Sent Mon Jan 05 2026 10:00:00", "Sent Tue Jan 06 2026 11:00:01", true],
  ["done at 1/5/2026, 9:00:00 AM in 12 ms", "done at 1/6/2026, 10:00:00 PM in 131 ms", true],
  [{ ref: "r-1767600000000" }, { ref: "r-1767600009999" }, true],
  [{ id: "0e1f0c1a-1111-4222-8333-444455556666" }, { id: "9a1f0c1a-1111-4222-8333-44445555aaaa" }, true],
  [{ apiKey: "one" }, { apiKey: "two" }, true],
  [{ amount: 1250 }, { amount: 1251 }, false],
  [{ to: "+15551234567" }, { to: "+15551234568" }, false],
  [{ order: "ord_1001" }, { order: "ord_1002" }, false],
])("%j and %j have the same shape: %s", (a, b, isSame) => {
  expect(likeness(a).shape === likeness(b).shape).toBe(isSame);
});

const failure = (fields, cause) => Object.assign(new Error("failed", { cause }), fields);

test.each([
  [failure({ status: 402 }), false],
  [failure({ status: 400, message: "Missing field: timeout" }), false],
  [failure({ status: 503 }), false],
  [failure({ statusCode: 502 }), true],
  [failure({ response: { status: 504 } }), true],
  [failure({}, failure({}, failure({ code: "UND_ERR_SOCKET" }))), true],
  [failure({ name: "APIConnectionError" }, failure({ code: "ECONNREFUSED" })), false],
  [failure({ code: "ETIMEDOUT", syscall: "connect" }), false],
  [new DOMException("", "TimeoutError"), true],
  [new Error("timeout of 500ms exceeded"), true],
  [new Error("timeout must be a number"), false],
  [new AggregateError([failure({ status: 400 }), failure({ code: "ECONNRESET" })]), true],
  ["no", false],
])("after the error %o, the outcome is unknown: %s", (error, isUnknown) => {
  expect(leavesOutcomeUnknown(error)).toBe(isUnknown);
});

test.each([action, once])("a call is judged by looking at about as many of 100,000 records as of 100", (make) => {
  const looksAmong = (count) => {
    const like = make(0);
    const site = siteOf({
      above: Array.from({ length: count }, (_, at) => ({ ...like, identity: at % 2 ? `${at}` : like.identity })),
    });
    const judge = () => [like, make(1)].map((issued) => verdictOf(issued, site));
    // The first look steps over the calls that the program has already come to, once for the whole run.
    judge();
    let looks = 0;
    for (const record of site.progress.index.records.values()) {
      const { place } = record;
      Object.defineProperty(record, "place", { get: () => ++looks && place });
    }
    const { isClaimed } = site.progress;
    site.progress.isClaimed = (record) => ++looks && isClaimed.call(site.progress, record);
    judge();
    return looks;
  };
  // Lists are searched by halving.
  expect(looksAmong(100_000)).toBeLessThanOrEqual(3 * looksAmong(100));
});
