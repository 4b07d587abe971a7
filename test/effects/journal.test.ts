import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { Effects } from "../../src/effects/effects.ts";
import { blobsOfTape, replayTape } from "../../src/effects/replay.ts";
import { Batch } from "../../src/store/store.ts";
import { countingTools, Driver, script, stepApi } from "./driver.ts";

const step = { id: "a", key: "a", source: "" };
const unused = { seed: false, clock: [] };
const programOf = (text) => Object.fromEntries(text.split(" | ").map((source, i) => ["abc"[i], script(source)]));

describe.each([{ warm: true }, { warm: false }])("the order of writes (warm: $warm)", ({ warm }) => {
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
    const driver = Object.assign(new Driver({ tools }), { warm });
    for (const program of programs) {
      taken();
      await driver.run(programOf(program));
    }
    expect(taken().join(" ")).toBe(expected);
    await driver.run(programOf(programs.at(-1)));
    expect(taken()).toEqual([]);
  });
});

test("a forced call takes the place of the old one", async () => {
  const { tools, calls } = countingTools();
  const driver = new Driver({ tools });
  await driver.run(programOf("once:1"));
  await driver.run(programOf("once:2"), { force: true });
  expect((await driver.run(programOf("once:3"))).errors.a.message).toContain("tools.once(2)");
  await driver.run(programOf("once:2 once:4"));
  expect(calls).toEqual(["once(1)", "once(2)", "once(4)"]);
});

describe("a write that failed", () => {
  function flaky() {
    const { tools, calls, taken } = countingTools();
    const state = { broken: true, keys: [] };
    tools.flaky = {
      resource: "db",
      run(_, { idempotencyKey }) {
        calls.push("flaky");
        state.keys.push(idempotencyKey);
        if (state.broken) throw new Error("down");
      },
    };
    return { driver: new Driver({ tools }), state, taken };
  }
  const tolerant = (source) => Object.assign(({ tool }) => tool("flaky").catch(() => {}), { source });

  test("makes what follows stale only when it succeeds", async () => {
    const { driver, state, taken } = flaky();
    const rest = { b: script("read"), c: script("write:1") };
    await driver.run({ a: tolerant("1"), ...rest });
    await driver.run({ a: tolerant("1"), ...rest });
    await driver.run({ a: tolerant("2"), ...rest });
    expect(taken()).toEqual(["flaky", "read()", "write(1)", "flaky"]);
    state.broken = false;
    await driver.run({ a: tolerant("3"), ...rest });
    await driver.run({ a: tolerant("4"), ...rest });
    expect(taken()).toEqual(["flaky", "read()", "write(1)"]);
    expect(new Set(state.keys).size).toBe(1);
    await driver.run({ a: tolerant("4") }, { replay: "a" });
    expect(new Set(state.keys).size).toBe(2);
  });

  test("does not repeat the writes made beside it", async () => {
    const { driver, state, taken } = flaky();
    const both = async ({ tool }) => {
      const results = await Promise.allSettled([tool("flaky"), tool("write", 1)]);
      if (results[0].status === "rejected") throw results[0].reason;
    };
    driver.options.tools.flaky.run = ((run) => async (args, context) => {
      await new Promise((resolve) => setTimeout(resolve, 20));
      return run(args, context);
    })(driver.options.tools.flaky.run);
    await driver.run({ a: both });
    state.broken = false;
    await driver.run({ a: both });
    expect((await driver.run({ a: both })).ran).toEqual([]);
    expect(taken()).toEqual(["write(1)", "flaky", "flaky"]);
  });
});

describe("intent", () => {
  test("is durable before the call is made", async () => {
    const events = [];
    const driver = new Driver({ tools: { pay: { effect: "once", run: () => events.push("paid") } } });
    const commit = driver.store.commit.bind(driver.store);
    driver.store.commit = async (batch) => {
      await commit(batch);
      if (batch.durable) events.push("durable");
    };
    await driver.run({ a: ({ tool }) => tool("pay") });
    expect(events).toEqual(["durable", "paid", "durable"]);
  });

  test("that cannot be committed stops the call, and leaves it free to be made", async () => {
    const { tools, calls } = countingTools();
    const driver = Object.assign(new Driver({ tools }), { warm: true });
    vi.spyOn(driver.store, "commit").mockRejectedValueOnce(new Error("lease lost"));
    expect((await driver.run(programOf("once:1"))).errors.a.message).toBe("lease lost");
    expect(calls).toEqual([]);
    expect((await driver.run(programOf("once:1"))).errors).toEqual({});
    expect(calls).toEqual(["once(1)"]);
  });

  test.each([0, 1, 2, 3])("a store that dies after %i commits never lets a once be repeated", async (survived) => {
    const { tools, calls } = countingTools();
    const driver = new Driver({ tools });
    const program = { a: async ({ tool, now, seed }) => tool("once", [now(), seed()]) };
    const commit = driver.store.commit.bind(driver.store);
    let left = survived;
    driver.store.commit = (batch) => (left-- > 0 ? commit(batch) : Promise.reject(new Error("dead")));
    await driver.run(program).catch(() => {});
    left = Infinity;
    const after = await driver.run(program);
    expect(calls).toHaveLength(1);
    expect(after.errors.a?.code).toBe(survived === 1 ? "once-refused" : undefined);
    expect(after.warnings.join()).toMatch(survived === 1 ? /outcome of tools.once.* is unknown/ : /^$/);
  });
});

describe("a call in flight when its step ends", () => {
  async function inFlight(outcome) {
    const gate = Promise.withResolvers();
    const signals = [];
    const run = (_, { signal }) => signals.push(signal) && gate.promise;
    const driver = Object.assign(new Driver({ tools: { pay: { effect: "once", run } } }), { warm: true });
    const pass = (await driver.open()).pass({});
    const live = await pass.start(step, "anew");
    const pending = stepApi(live).api.tool("pay");
    await vi.waitUntil(() => signals.length > 0);
    const batch = new Batch();
    await live.end(outcome, unused, batch);
    await driver.store.commit(batch);
    return { driver, pass, gate, signals, pending };
  }

  test("is aborted, and a late answer settles its outcome", async () => {
    const { driver, pass, gate, signals, pending } = await inFlight("failed");
    expect(signals[0].aborted).toBe(true);
    expect((await pass.finish()).join()).toContain("unknown");
    gate.resolve("receipt");
    await pending;
    expect(await driver.run({ a: ({ tool }) => tool("pay") })).toMatchObject({
      values: { a: "receipt" },
      warnings: [],
    });
    expect(signals).toHaveLength(1);
  });

  test("is waited for by the step's next start, if it was only abandoned", async () => {
    const { pass, gate, signals } = await inFlight("abandoned");
    const again = stepApi(await pass.start(step, "anew")).api.tool("pay");
    setTimeout(gate.resolve, 10, "receipt");
    expect(await again).toBe("receipt");
    expect(signals.map((signal) => signal.aborted)).toEqual([false]);
  });
});

test("an abandoned replay does not repeat its calls when it starts again", async () => {
  const { tools, calls } = countingTools();
  const pass = (await new Driver({ tools }).open()).pass({ force: true });
  const seen = [];
  for (const outcome of ["abandoned", "ok"]) {
    const live = await pass.start(step, "replay");
    const { api, used } = stepApi(live);
    await script("read write:1 once:1")(api);
    seen.push([api.now(), api.seed()]);
    await live.end(outcome, used, new Batch());
  }
  expect(calls).toEqual(["read()", "write(1)", "once(1)"]);
  expect(seen[1]).toEqual(seen[0]);
});

describe("seed and clock", () => {
  const sample = (source) => Object.assign(({ now, seed }) => [now(), seed()], { source });

  test("follow a step through edits, until a replay supersedes them", async () => {
    const driver = new Driver();
    const first = await driver.run({ a: sample("1"), b: sample("1") });
    expect(first.values.b[1]).not.toBe(first.values.a[1]);
    expect((await driver.run({ a: sample("2") })).values.a).toEqual(first.values.a);
    const replayed = (await driver.run({ a: sample("2") }, { replay: "a" })).values.a;
    expect(replayed.filter((value) => first.values.a.includes(value))).toEqual([]);
    expect(await driver.run({ a: sample("1") })).toMatchObject({ ran: ["a"], values: { a: replayed } });
  });

  test("a retry keeps the readings up to its last write", async () => {
    const { tools, calls } = countingTools();
    const driver = new Driver({ tools });
    const a = async ({ now, tool }) => {
      const before = now();
      await tool("once", before);
      throw [before, now()];
    };
    const [first, second] = [(await driver.run({ a })).errors.a, (await driver.run({ a })).errors.a];
    expect(second[0]).toBe(first[0]);
    expect(second[1]).toBeGreaterThan(first[1]);
    expect(calls).toHaveLength(1);
  });

  test("a long clock survives a restart", async () => {
    const driver = new Driver();
    const many = (count) => Object.assign(({ now }) => Array.from({ length: count }, now), { source: `${count}` });
    const first = (await driver.run({ a: many(1000) })).values.a;
    await driver.run({ a: many(3) });
    expect((await driver.run({ a: many(1500) })).values.a.slice(0, 1000)).toEqual(first);
  });

  test("a replay that is refused leaves the earlier result standing", async () => {
    const { tools, calls } = countingTools();
    const driver = new Driver({ tools });
    const program = { a: ({ tool, seed, now }) => tool("once", [seed(), now()]) };
    await driver.run(program);
    expect((await driver.run(program, { replay: "a" })).errors.a.code).toBe("once-refused");
    expect(await driver.run(program)).toMatchObject({ ran: [], errors: {} });
    expect(calls).toHaveLength(1);
  });
});

test("steps without effects cost the store nothing", async () => {
  const driver = new Driver();
  const pass = (await driver.open()).pass({});
  const spies = ["read", "list", "readBlobs", "commit"].map((name) => vi.spyOn(driver.store, name));
  const batch = new Batch();
  for (let i = 0; i < 10_000; i++) {
    const live = await pass.start({ id: `s${i}`, key: `k${i}`, source: "" }, i % 2 ? "anew" : "retry");
    expect(await live.end("ok", unused, batch)).toBeUndefined();
    await live.committed();
  }
  expect(batch.empty).toBe(true);
  for (const spy of spies) expect(spy).not.toHaveBeenCalled();
});

test("a trial asks before a write that the journal cannot answer, and the journal outlives it", async () => {
  const { tools, taken } = countingTools();
  const driver = new Driver({ tools });
  await driver.run(programOf("write:1"));
  expect((await driver.run(programOf("write:1 read once:2"), { trial: {} })).errors.a.code).toBe("needs-approval");
  const approve = vi.fn(() => true);
  await driver.run(programOf("write:1 read once:2 x"), { trial: { approve } });
  expect(approve.mock.calls).toEqual([[{ stepId: "a", description: "tools.once(2)" }]]);
  await driver.run(programOf("write:1 read once:2 y"));
  expect(taken()).toEqual(["write(1)", "read()", "once(2)"]);
});

test.each([
  { name: "a missing tool", code: "not-granted", before: {}, after: { tools: { t: () => 1 } } },
  {
    name: "bad arguments",
    code: "tool-input",
    before: { tools: { t: { run: () => 1, input: z.string() } } },
    after: { tools: { t: { run: () => 1, input: z.number() } } },
  },
  {
    name: "the call limit",
    code: "call-limit",
    before: { tools: { t: () => 1 }, toolCalls: 0 },
    after: { toolCalls: 1 },
  },
])("a step that caught a refusal for $name is reused only while it holds", async ({ code, before, after }) => {
  const driver = new Driver(before);
  const program = { a: ({ tool }) => tool("t", 5).catch((error) => error.code) };
  await driver.run(program);
  expect(await driver.run(program)).toMatchObject({ ran: [], values: { a: code } });
  Object.assign(driver.options, after);
  expect(await driver.run(program)).toMatchObject({ ran: ["a"], values: { a: 1 } });
});

test("a module is an input of any step", async () => {
  let version = "1";
  const modules = { answer: async () => `T${version}`, fingerprint: async () => version, paths: () => ["/lib.js"] };
  const driver = new Driver({ modules });
  const program = { a: ({ call }) => call("module-load", "./lib.js") };
  await driver.run(program);
  expect(driver.lastTape.step).toBeUndefined();
  expect((await driver.run(program)).ran).toEqual([]);
  version = "2";
  expect(await driver.run(program)).toMatchObject({
    values: { a: "2" },
    objections: { a: "the module ./lib.js changed" },
  });
  expect(driver.effects.watchedPaths()).toEqual(["/lib.js"]);
});

test("a tape answers the same calls, and nothing else", async () => {
  const { tools, calls } = countingTools();
  const driver = new Driver({ tools });
  const a = async ({ tool, now, seed }) => [await tool("read"), await tool("once", 1), now(), seed()];
  const { values } = await driver.run({ a });
  const again = async () => stepApi(await replayTape(driver.store, driver.lastTape)).api;
  expect(await a(await again())).toEqual(values.a);
  await expect((await again()).tool("read", 2)).rejects.toMatchObject({ code: "diverged" });
  await driver.store.commit(new Batch().deleteBlob(blobsOfTape(driver.lastTape)[0]));
  await expect(again()).rejects.toMatchObject({ code: "missing-blob" });
  expect(calls).toHaveLength(2);
});

test("pruning forgets a removed step's reads, and never its writes", async () => {
  const { tools, taken } = countingTools();
  const driver = new Driver({ tools });
  const program = programOf("pure once:1 | pure");
  await driver.run(program);
  const batch = new Batch();
  await driver.effects.prune([], batch);
  const inUse = await driver.effects.blobsInUse();
  for (const hash of (await driver.store.listBlobs()).keys()) if (!inUse.has(hash)) batch.deleteBlob(hash);
  await driver.store.commit(batch);
  expect(inUse.size).toBe(1);
  expect((await driver.run({})).warnings).toEqual([expect.stringMatching(/tools.once\(1\).*no longer makes/)]);
  taken();
  expect((await driver.run(program)).errors).toEqual({});
  expect(taken()).toEqual(["pure()", "pure()"]);
});

test("describe gives typed signatures and the grants", async () => {
  const node = z.object({
    get children() {
      return z.array(node);
    },
  });
  const input = z.object({
    id: z.number().int().describe("The order"),
    state: z.enum(["open", "paid"]).optional(),
    tags: z.array(z.union([z.string(), z.null()])),
    "due on": z.date(),
  });
  const tools = {
    find: { input, effect: "read", resource: "orders", description: "Finds one.", run() {} },
    tree: { input: node, run() {} },
    ping() {},
  };
  const text = (await new Driver({ tools, allow: { read: ["data"] } }).open()).describe();
  expect(text).toContain(
    'find(args: { /** The order */ id: number; state?: "open" | "paid"; tags: Array<string | null>; "due on": unknown }): Promise<unknown>;',
  );
  expect(text).toContain("tree(args: { children: unknown[] })");
  expect(text).toContain("ping(args?: unknown)");
  expect(text).toMatch(/Finds one.*"orders"[\s\S]*may read: "data"\n.*may write: none/);
});

test.each([
  [{ tools: { t: 5 } }, "bad-tool"],
  [{ tools: { t: { run() {}, effect: "idempotent" } } }, "bad-tool"],
  [{ tools: { t: { run() {}, input: { id: "number" } } } }, "bad-tool"],
  [{ allow: { read: "data" } }, "bad-grant"],
  [{ allow: { write: [""] } }, "bad-grant"],
  [{ allow: { net: ["example.com/api"] } }, "bad-grant"],
])("%j is refused at once", async (options, code) => {
  const driver = new Driver(options);
  await expect(Effects.open(driver.store, driver.options)).rejects.toMatchObject({ code });
});
