/** The effects table and its rules, through a real workspace, counting the calls that reach the tools. */
import { describe, expect, test } from "vitest";
import { countingTools, open, ranIn, stepOf } from "../support/effects.ts";

/** "write:1 read ! | x" is two steps: one calls two tools and throws; the other is a constant. */
function stepsOf(text) {
  const statement = (word) => {
    const [name, args = ""] = word.split(":");
    if (name === "!") return 'throw new Error("typo")';
    return /^(pure|read|write|action|once|other)$/.test(name) ? `await tools.${name}(${args})` : `void "${word}"`;
  };
  return Object.fromEntries(text.split(" | ").map((step, i) => ["abc"[i], step.split(" ").map(statement).join("\n")]));
}

const ACTIONS = {
  run: (workspace) => workspace.run(),
  force: (workspace) => workspace.run({ force: true }),
  replay: (workspace) => workspace.replay("a"),
  "replay --force": (workspace) => workspace.replay("a", { force: true }),
  "replay, not again": (workspace) => workspace.replay("a", { again: false }),
  again: (workspace) => workspace.run({ again: true }),
  refresh: (workspace) => workspace.run({ refresh: true }),
  monday: (workspace) => workspace.run({ runId: "monday" }),
  tuesday: (workspace) => workspace.run({ runId: "tuesday" }),
  verify: (workspace) => workspace.verify(),
  invalidate: (workspace) => workspace.invalidate("db").then(() => workspace.run()),
};

describe.each([{ restarts: false }, { restarts: true }])("with restarts: $restarts", ({ restarts }) => {
  // `moves` are programs to load and run, or actions. `calls` is what each one really called.
  test.each([
    {
      name: "pure: always answered",
      moves: ["write:1 | pure", "write:2 | pure x", "invalidate"],
      calls: ["write(1) pure()", "write(2)", ""],
    },
    { name: "pure: not replayed", moves: ["pure", "replay", "replay --force"], calls: ["pure()", "", ""] },
    { name: "read: answered after an edit", moves: ["read", "read x"], calls: ["read()", ""] },
    {
      name: "read: made after a changed write",
      moves: ["write:1 | read", "write:2 | read"],
      calls: ["write(1) read()", "write(2) read()"],
    },
    {
      name: "read: not by another resource's, or a later one",
      moves: ["other:1 | read | write:1", "other:2 | read | write:2"],
      calls: ["other(1) read() write(1)", "other(2) write(2)"],
    },
    {
      name: "read: made when invalidated",
      moves: ["read | write:1", "invalidate", "run"],
      calls: ["read() write(1)", "read()", ""],
    },
    { name: "read: replayed", moves: ["read", "replay", "run"], calls: ["read()", "read()", ""] },
    {
      name: "write: answered after an edit",
      moves: ["write:1 | write:2", "write:1 x | write:2 x"],
      calls: ["write(1) write(2)", ""],
    },
    {
      name: "write: made after a changed write",
      moves: ["write:1 | write:2", "write:3 | write:2"],
      calls: ["write(1) write(2)", "write(3) write(2)"],
    },
    {
      name: "write: made again when an edit is undone",
      moves: ["write:1", "write:2", "write:1", "run"],
      calls: ["write(1)", "write(2)", "write(1)", ""],
    },
    {
      name: "write: replayed, with what follows it",
      moves: ["write:1 | read | other", "replay", "run"],
      calls: ["write(1) read() other()", "write(1) read()", ""],
    },
    {
      name: "once: always answered",
      moves: ["write:1 | once:5", "write:2 | once:5 x", "invalidate"],
      calls: ["write(1) once(5)", "write(2)", ""],
    },
    {
      name: "once: other arguments need force",
      moves: ["once:5", "once:6", "force", "once:5"],
      calls: ["once(5)", "", "once(6)", ""],
    },
    {
      name: "once: replayed only with force",
      moves: ["once:5", "replay", "replay --force", "run"],
      calls: ["once(5)", "", "once(5)", ""],
    },
    { name: "a typo below a payment", moves: ["once:5 !", "run", "once:5 x"], calls: ["once(5)", "", ""] },
    {
      name: "the nth identical call",
      moves: ["once:5 once:5", "once:5 once:5 once:5"],
      calls: ["once(5) once(5)", "once(5)"],
    },
    {
      name: "once: the same call in a second step needs force",
      moves: ["once:5", "once:5 | once:5", "force", "run"],
      calls: ["once(5)", "", "once(5)", ""],
    },
    {
      name: "action: the same call in a second step is a second call",
      moves: ["action:5", "action:5 | action:5", "action:5 action:5"],
      calls: ["action(5)", "action(5)", ""],
    },
    {
      name: "action: not repeated after a changed one, moved, or removed and put back",
      moves: ["action:1 | action:2", "action:3 | action:2", "action:2 | x | action:3", "x", "action:3 action:2"],
      calls: ["action(1) action(2)", "action(3)", "", "", ""],
    },
    {
      name: "action: replayed, with the reads and writes that follow it",
      moves: ["action:1 | read write:1 action:2", "replay", "run"],
      calls: ["action(1) read() write(1) action(2)", "action(1) read() write(1)", ""],
    },
    {
      name: "action: not replayed with again: false",
      moves: ["read action:1", "replay, not again"],
      calls: ["read() action(1)", "read()"],
    },
    {
      name: "action: one that an edit replaced comes back only on purpose",
      moves: ["action:1", "action:2", "action:1", "again", "run", "action:2", "again"],
      calls: ["action(1)", "action(2)", "", "action(1)", "", "", "action(2)"],
    },
    {
      name: "read: asked again by refresh, which repeats nothing else",
      moves: ["pure read action:1 | write:1", "refresh", "run"],
      calls: ["pure() read() action(1) write(1)", "read()", ""],
    },
    {
      name: "a new run id repeats all but pure calls",
      moves: ["pure read | write:1 action:1 once:1", "monday", "monday", "run", "tuesday"],
      calls: [
        "pure() read() write(1) action(1) once(1)",
        "read() write(1) action(1) once(1)",
        "",
        "",
        "read() write(1) action(1) once(1)",
      ],
    },
    {
      name: "nothing outside is changed below a failed step",
      moves: ["! | read write:1 | action:1", "force", "again", "x | read write:1 | action:1"],
      calls: ["read()", "", "", "write(1) action(1)"],
    },
    {
      name: "a read that an action followed is kept when the step throws",
      moves: ["read action:1 !", "run", "read action:1 x"],
      calls: ["read() action(1)", "", ""],
    },
    {
      name: "a step that threw asks its last read again, edited or not",
      moves: ["pure read:1 read:2 write:1 !", "run", "pure read:1 read:2 write:1 x", "pure read:1 read:2 write:1 y"],
      calls: ["pure() read(1) read(2) write(1)", "read(2)", "read(2)", ""],
    },
    {
      name: "verify calls nothing",
      moves: ["pure read | write:1 once:1", "verify"],
      calls: ["pure() read() write(1) once(1)", ""],
    },
  ])("$name", async ({ moves, calls }) => {
    const { tools, taken } = countingTools();
    const session = await open({ tools });
    const made = [];
    let steps;
    for (const move of moves) {
      if (restarts && steps) await session.restart();
      if (!ACTIONS[move]) steps = stepsOf(move);
      if (!ACTIONS[move]) await session.run(steps);
      else await ACTIONS[move](session.workspace);
      made.push(taken().join(" "));
    }
    expect(made).toEqual(calls);
  });
});

describe("a typo below a payment is charged once", () => {
  const typo = "const receipt = await tools.once({ amount: 5, at: Date.now(), id: crypto.randomUUID() }); recipt";
  const fixed = typo.replace("recipt", "receipt");

  test("through set", async () => {
    const { tools, calls } = countingTools();
    const { workspace } = await open({ tools });
    await workspace.set("pay", typo);
    expect((await workspace.run()).ok).toBe(false);
    await workspace.set("pay", fixed);
    expect(stepOf(await workspace.run(), "pay")).toMatchObject({ status: "ok", value: "1" });
    expect(calls).toHaveLength(1);
  });

  test("through a new exec, and a later exec pays again only by force", async () => {
    const { tools, calls } = countingTools();
    const { workspace } = await open({ tools });
    expect((await workspace.exec(typo)).status).toBe("failed");
    expect((await workspace.exec("this does not parse")).status).toBe("failed");
    expect(await workspace.exec(fixed)).toMatchObject({ status: "ok", value: "1" });
    expect((await workspace.exec(fixed)).error.code).toBe("once-refused");
    expect(await workspace.exec(fixed, { force: true })).toMatchObject({ status: "ok", value: "2" });
    expect(calls).toHaveLength(2);
  });

  test("when the step is renamed or moved, and its keys are in another order", async () => {
    const { tools, calls } = countingTools();
    const session = await open({ tools });
    await session.run({ pay: "await tools.once({ a: 1, b: [{ c: 2, d: 3 }] })" });
    await session.run({ first: "1", charge: "await tools.once({ a: 1, b: [{ c: 2, d: 3 }] })" });
    expect((await session.run({ charge: "await tools.once({ b: [{ d: 3, c: 2 }], a: 1 })" })).ok).toBe(true);
    expect(calls).toHaveLength(1);
  });
});

test("a refused once names both calls, and the report warns of a write that is no longer made", async () => {
  const session = await open({ tools: countingTools().tools });
  expect((await session.run(stepsOf("once:5"))).warnings).toEqual([]);
  const { error } = stepOf(await session.run(stepsOf("once:6")), "a");
  expect(error).toMatchObject({
    code: "once-refused",
    message: expect.stringMatching(/once\(6\).*once\(5\)/),
  });
  expect((await session.run(stepsOf("x"))).warnings).toEqual([expect.stringMatching(/once\(5\).*no longer makes/)]);
});

test("tools that name no resource share one", async () => {
  let value;
  const session = await open({
    tools: {
      put: (given) => {
        value = given;
      },
      get: { effect: "read", run: () => value },
    },
  });
  await session.run({ a: "await tools.put(1)", b: "await tools.get()" });
  expect(stepOf(await session.run({ a: "await tools.put(2)", b: "await tools.get()" }), "b").value).toBe("2");
});

test("a read that gives the same answer again stops the replay there", async () => {
  const session = await open({ tools: { get: { effect: "read", resource: "db", run: () => 1 } } });
  await session.run({ a: "const n = await tools.get()", b: "n + 1" });
  await session.workspace.invalidate("db");
  expect(ranIn(await session.run())).toEqual(["a"]);
});

test.each(["pure", "read", "write", "action", "once"])(
  "a %s call that failed is made again, under the same key",
  async (effect) => {
    const keys = [];
    const run = (_, { idempotencyKey }) => {
      if (keys.push(idempotencyKey) === 1)
        throw Object.assign(new RangeError("declined"), { status: 402, code: "card" });
    };
    const session = await open({ tools: { t: { effect, run } } });
    const a = "try { await tools.t() } catch (e) { console.log(e.name, e.message, e.code, e.status, e.cause.code) }";
    expect(stepOf(await session.run({ a }), "a").stdout).toBe("RangeError declined tool-error 402 card\n");
    expect(ranIn(await session.run())).toEqual([]);
    expect(stepOf(await session.run({ a: `${a}; 1` }), "a").stdout).toBe("");
    expect(keys).toEqual([keys[0], keys[0]]);
  },
);

test.each([
  { effect: "once", calls: 1, code: "once-refused" },
  { effect: "action", calls: 1, code: "outcome-unknown" },
  { effect: "write", calls: 2, code: undefined },
])("a $effect that an interrupt left unknown", async ({ effect, calls, code }) => {
  const controller = new AbortController();
  const signals = [];
  const run = (_, { signal }) => {
    if (signals.push(signal) > 1) return;
    controller.abort();
    return new Promise(() => {});
  };
  const session = await open({ tools: { t: { effect, run } } });
  await session.run({ a: "await tools.t()" }, { signal: controller.signal }).catch(() => {});
  expect(signals[0].aborted).toBe(true);
  const report = await session.run();
  expect(stepOf(report, "a").error?.code).toBe(code);
  expect(stepOf(report, "a").error?.message ?? report.warnings.join()).toMatch(/tools.t\(\).*unknown/);
  expect(signals).toHaveLength(calls);
  expect(await session.run(undefined, { force: true })).toMatchObject({
    ok: true,
    warnings: effect === "write" ? [] : [expect.stringMatching(/made again/)],
  });
  expect(signals).toHaveLength(2);
});

test("a rebuilt step is answered in the recorded order, with no real call", async () => {
  const calls = [];
  const slow = Promise.withResolvers();
  const wait = async (name) => {
    calls.push(name);
    if (name === "slow") await slow.promise;
    else setTimeout(slow.resolve, 50);
    return name;
  };
  const session = await open({ tools: { wait } });
  const a = `const order = [];
    await Promise.all(["slow", "fast"].map(async (name) => order.push(await tools.wait(name))));
    const cursor = (function* () { yield* order })()`;
  await session.run({ a });
  await session.restart();
  const report = await session.run({ a, b: "[...cursor].join()" });
  expect(ranIn(report)).toEqual(["a", "b"]);
  expect(stepOf(report, "b").value).toBe("'fast,slow'");
  expect(stepOf(await session.run({ a: `${a}; order.join()` }), "a").value).toBe("'fast,slow'");
  expect(calls).toEqual(["slow", "fast"]);
});

describe("the order of writes", () => {
  // Each row is a series of programs, and the real calls that the last one makes.
  test.each([
    [["write:1 | write:2", "write:1 x | write:2"], ""],
    [["write:1 | write:2", "write:3 | write:2"], "write(3) write(2)"],
    [["write:1 | write:2", "x | write:2"], "write(2)"],
    [["write:1 | write:2", "write:1 | x", "write:1 | write:2"], ""],
    [["write:1 | write:2", "write:1 | write:3", "write:1 | write:2"], "write(2)"],
    [["write:1 write:2", "write:2 write:1"], "write(2) write(1)"],
    [["write:1 write:1", "write:1 write:1 write:1"], "write(1)"],
    [["write:1 | once:1 | write:2", "write:3 | once:1 | write:2"], "write(3) write(2)"],
    [["once:1 | write:2", "write:9 | x", "once:1 | write:2"], "write(2)"],
    [["write:1 | x", "x | once:1", "write:1 | x"], "write(1)"],
    [["write:1 ! | read", "write:1 | read"], ""],
    [["read | write:1", "read | write:2"], "write(2)"],
    [["other:1 | read write:1", "other:2 | read write:1"], "other(2)"],
    [["once:1 once:2", "once:1 once:2 once:3"], "once(3)"],
    [["once:1 once:2", "once:2 once:1"], ""],
    [["once:1 once:2", "once:1 once:3"], ""],
    [["once:1 once:2", "once:2 once:3"], ""],
    [["once:1 once:2", "once:3 once:1 once:2"], ""],
    [["once:1", "x", "once:2"], ""],
  ])("%j makes %j", async (programs, expected) => {
    const { tools, taken } = countingTools();
    const session = await open({ tools });
    for (const program of programs) {
      taken();
      await session.run(stepsOf(program));
    }
    expect(taken().join(" ")).toBe(expected);
    await session.restart();
    await session.run();
    expect(taken()).toEqual([]);
  });
});

test("a forced call takes the place of the old one", async () => {
  const { tools, calls } = countingTools();
  const session = await open({ tools });
  await session.run(stepsOf("once:1"));
  await session.run(stepsOf("once:2"), { force: true });
  expect(stepOf(await session.run(stepsOf("once:3")), "a").error.message).toContain("tools.once(2)");
  await session.run(stepsOf("once:2 once:4"));
  expect(calls).toEqual(["once(1)", "once(2)", "once(4)"]);
});

test("gc forgets a removed step's reads, and never its writes", async () => {
  const { tools, taken } = countingTools();
  const session = await open({ tools });
  // Calls that are sent and never join the program leave no step that could come back.
  await session.workspace.show("await tools.pure(1)");
  await session.workspace.exec("await tools.once(1); await tools.pure(2); typo");
  await session.workspace.gc();
  await session.restart();
  expect((await session.workspace.calls()).map(({ description }) => description)).toEqual([
    "tools.once(1)",
    "tools.pure(2)",
  ]);
  expect((await session.run(stepsOf("x"))).warnings).toEqual([
    expect.stringMatching(/tools.once\(1\).*no longer makes/),
  ]);
  taken();
  expect((await session.run(stepsOf("pure:1 once:1"))).ok).toBe(true);
  expect(taken()).toEqual(["pure(1)"]);
});
