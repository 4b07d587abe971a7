/** The effects table and its rules, through a real workspace, counting the calls that reach the tools. */
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { countingTools } from "./driver.ts";
import { open, ranIn, stepOf } from "./harness.ts";

/** "write:1 read ! | x" is two steps: one calls two tools and throws; the other is a constant. */
function stepsOf(text) {
  const statement = (word) => {
    const [name, args = ""] = word.split(":");
    if (name === "!") return 'throw new Error("typo")';
    return /^(pure|read|write|once|other)$/.test(name) ? `await tools.${name}(${args})` : `void "${word}"`;
  };
  return Object.fromEntries(text.split(" | ").map((step, i) => ["abc"[i], step.split(" ").map(statement).join("\n")]));
}

const ACTIONS = {
  run: (workspace) => workspace.run(),
  force: (workspace) => workspace.run({ force: true }),
  replay: (workspace) => workspace.replay("a"),
  "replay --force": (workspace) => workspace.replay("a", { force: true }),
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
      name: "steps with the same code share nothing",
      moves: ["once:5", "once:5 | once:5"],
      calls: ["once(5)", "once(5)"],
    },
    {
      name: "an unchanged failed step refreshes its reads",
      moves: ["pure read write:1 !", "run", "pure read write:1 x"],
      calls: ["pure() read() write(1)", "read()", ""],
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

  test("through a new exec, though a later exec pays again", async () => {
    const { tools, calls } = countingTools();
    const { workspace } = await open({ tools });
    expect((await workspace.exec(typo)).status).toBe("failed");
    expect((await workspace.exec("this does not parse")).status).toBe("failed");
    expect(await workspace.exec(fixed)).toMatchObject({ status: "ok", value: "1" });
    expect(await workspace.exec(fixed)).toMatchObject({ status: "ok", value: "2" });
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

test("a refused once names the flag, and the report warns of a write that is no longer made", async () => {
  const session = await open({ tools: countingTools().tools });
  expect((await session.run(stepsOf("once:5"))).warnings).toEqual([]);
  const { error } = stepOf(await session.run(stepsOf("once:6")), "a");
  expect(error).toMatchObject({
    code: "once-refused",
    message: expect.stringMatching(/once\(6\).*once\(5\).*--force/),
  });
  expect((await session.run(stepsOf("x"))).warnings).toEqual([expect.stringMatching(/once\(5\).*no longer makes/)]);
});

test("tools that name no resource share one, and write by default", async () => {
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

test.each(["pure", "read", "write", "once"])(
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
  expect(report.warnings).toEqual([expect.stringMatching(/outcome of tools.t\(\).*unknown/)]);
  expect(signals).toHaveLength(calls);
  expect(await session.run(undefined, { force: true })).toMatchObject({
    ok: true,
    warnings: effect === "once" ? [expect.stringMatching(/made again/)] : [],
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

test("the seed and the clock follow a step through edits, and a replay takes new ones", async () => {
  const session = await open();
  const a = "const drawn = [Math.random(), crypto.randomUUID(), Date.now()]";
  await session.run({ a });
  const first = await session.workspace.get("drawn");
  await session.restart();
  await session.run({ a: `${a}; for (let i = 0; i < 1e6; i++) Date.now()` });
  expect(await session.workspace.get("drawn")).toEqual(first);
  await session.workspace.replay("a");
  const replayed = await session.workspace.get("drawn");
  expect(replayed.filter((value) => first.includes(value))).toEqual([]);
  await session.run({ a });
  expect(await session.workspace.get("drawn")).toEqual(replayed);
});

describe("tools", () => {
  test("arguments and results keep their types", async () => {
    let given;
    const session = await open({
      tools: {
        echo: (args) => {
          given = args;
          return { ...args };
        },
      },
    });
    await session.run({
      a: `class Point { x = 1 }
      const back = await tools.echo({ date: new Date(5), map: new Map([[1, new Set([2n])]]), none: undefined, nan: NaN,
        bytes: new Uint8Array([1, 2, 3]).subarray(1), point: new Point() })`,
    });
    const expected = {
      date: new Date(5),
      map: new Map([[1, new Set([2n])]]),
      none: undefined,
      nan: NaN,
      bytes: new Uint8Array([2, 3]),
      point: { x: 1 },
    };
    expect(given).toStrictEqual(expected);
    expect(await session.workspace.get("back")).toStrictEqual(expected);
  });

  test("each call of the library gives what it should", async () => {
    const tools = {
      double: { effect: "pure", input: z.object({ n: z.coerce.number() }), run: ({ n }) => n * 2 },
      same: { effect: "pure", run: (args) => args },
      bytes: { effect: "pure", run: () => Buffer.from("hi") },
      who: { effect: "pure", run: (_, { stepId }) => stepId },
      odd: { effect: "pure", run: () => () => {} },
      raw: { effect: "pure", run: () => Promise.reject("no") },
    };
    const { workspace } = await open({ tools, limits: { toolCalls: 3 } });
    const rows = [
      ["await tools.double({ n: '4' })", /^8$/],
      ["await tools.double({ n: 'x' })", /^tool-input .*tools.double: n: /],
      ["await tools.duble()", /^not-granted .*tools.double\?.*--tools/],
      ["await tools.same(1, 2)", /^tool-input .*one argument/],
      ["await tools.same({ f() {} })", /^tool-input .*function, at args.f/],
      ["await Promise.all([1, 2].map(tools.same))", /^\[ 1, 2 \]$/],
      ["await Promise.all([1, 2, 3, 4].map(tools.same))", /^call-limit .*limits.toolCalls/],
      ["const b = await tools.bytes(); [b.toString(), b.buffer.byteLength]", /^\[ 'hi', 2 \]$/],
      ["await tools.who()", /^'row8'$/],
      ["await tools.odd()", /^tool-error .*plain data/],
      ["await tools.raw()", /^tool-error no$/],
      ["[Object.keys(tools).length, 'same' in tools, 'none' in tools]", /^\[ 6, true, false \]$/],
    ];
    for (const [i, [source, expected]] of rows.entries()) {
      const { value, error } = await workspace.exec(source, { id: `row${i}` });
      expect.soft(error ? `${error.code} ${error.message}` : value, source).toMatch(expected);
    }
  });

  test("steps that call tools do not depend on each other", async () => {
    const session = await open({ tools: countingTools().tools });
    await session.run(stepsOf("pure:1 | pure:2"));
    expect(ranIn(await session.run(stepsOf("pure:3 | pure:2")))).toEqual(["a"]);
  });

  test("show makes no write", async () => {
    const { tools, calls } = countingTools();
    const { workspace } = await open({ tools });
    const shown = await workspace.show("await tools.once(1)").catch((error) => error.message);
    expect(JSON.stringify(shown)).toContain("approved");
    expect(calls).toEqual([]);
  });
});
