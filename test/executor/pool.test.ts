/** Sandbox processes are used again, and their number is bounded. */
import { AsyncLocalStorage } from "node:async_hooks";
import { afterEach, describe, expect, test, vi } from "vitest";
import { pool } from "../../src/executor/host/pool.ts";
import { Workspace } from "../../src/index.ts";
import { eventually, makeFolder } from "../support/cli.ts";
import { childrenOf, descendantsOf, isAlive, open, ranIn, stepOf } from "../support/workspace.ts";

afterEach(() => vi.unstubAllEnvs());

const pure = (run) => ({ effect: "pure", run });
const range = (length) => Array.from({ length }, (_, at) => at);

/** Runs one step in a workspace of its own. */
async function once(source, options = {}, execOptions = {}) {
  await using workspace = await Workspace.open(options);
  const { value, error } = await workspace.exec(source, execOptions);
  return error ? (error.code ?? error.message) : value;
}

/** Leaves exactly one spare, and gives its id. */
async function onlySpare() {
  if (pool.spareCount !== 1) await pool.endSpares();
  await once("0");
  await eventually(() => expect(childrenOf()).toHaveLength(1));
  return childrenOf()[0];
}

describe.runIf(process.platform === "linux")("reuse", () => {
  test("workspaces in a row share one process, also after a failure or with another memory limit", async () => {
    const pid = await onlySpare();
    expect([await once("null.x"), await once("2", { limits: { memoryMb: 64 } }), await once("3")]).toEqual([
      expect.stringContaining("null"),
      "2",
      "3",
    ]);
    expect(childrenOf()).toEqual([pid]);
  });

  test("a process carries nothing from one workspace to the next", async () => {
    const pid = await onlySpare();
    const first = await open({ allow: { read: ["."], write: ["."] } });
    const left = await first.workspace.exec(`
      globalThis.mark = 1; const named = 2; Array.prototype.extra = 3; process.env.MARK = "4"; /(secret)/.exec("secret");
      require("node:path").extra = 5; require("node:util").inspect.defaultOptions.depth = 0; console.count(); console.group();
      require("node:fs").openSync("left.txt", "w"); process.stdout.write(Buffer.from([0xc3]));
      const host = require("node:crypto").createCipheriv("aes-128-ctr", Buffer.alloc(16), Buffer.alloc(16));
      host.update("half"); const gzip = require("node:zlib").createGzip(); await new Promise((go) => gzip.write("half", go));
      new WebAssembly.Memory({ initial: 1 }); setInterval(() => console.log("late"), 1).unref(); 0`);
    expect(left.error).toBeUndefined();
    await first.workspace.exec("Promise.reject(new Error('stray')); 0");
    await first.workspace.close();

    const look = `
      console.count(); console.log({ a: { b: 1 } }, "é"); await new Promise((go) => setTimeout(go, 5));
      const cipher = require("node:crypto").createCipheriv("aes-128-ctr", Buffer.alloc(16), Buffer.alloc(16));
      const tried = (act) => { try { return act() } catch (error) { return error.code ?? error.name } };
      [typeof mark, typeof named, [].extra, process.env.MARK, tried(() => RegExp.$1), require("node:path").extra,
        cipher.update("half", "utf8", "hex"), tried(() => require("node:fs").fstatSync(20)), new Error().stack]`;
    const seenBy = async () => {
      await using workspace = await Workspace.open();
      const { value, stdout, error } = await workspace.exec(look);
      return { value, stdout, error };
    };
    const reused = await seenBy();
    expect(childrenOf()).toEqual([pid]);
    await pool.endSpares();
    expect(reused).toEqual({ ...(await seenBy()), stdout: "default: 1\n{ a: { b: 1 } } é\n", error: undefined });
  });

  test("a process is not used under another time zone", async () => {
    const hourIn = (zone) => {
      vi.stubEnv("TZ", zone);
      return once("new Date(0).getHours()");
    };
    expect([await hourIn("UTC"), await hourIn("Asia/Tokyo"), await hourIn("UTC")]).toEqual(["0", "9", "0"]);
    await pool.endSpares();
  });

  test.each([
    ["timeout", "for (;;);", { timeoutMs: 300 }],
    ["timeout", "setInterval(() => {}, 5)", { timeoutMs: 300 }],
    ["memory", "const all = []; for (;;) all.push(new Array(1e5).fill(1))", { memoryMb: 32 }],
    ["interrupted", "console.log(1); for (;;);", {}],
  ])("a process is not used again after %s in %s", async (code, source, limits) => {
    const pid = await onlySpare();
    const stop = new AbortController();
    const onEvent = ({ type }) => type === "output" && stop.abort();
    expect(await once(source, { limits }, { signal: stop.signal, onEvent })).toBe(code);
    expect(await once("1")).toBe("1");
    await eventually(() => expect(isAlive(pid)).toBe(false));
  });

  test("a spare that has been killed costs a step none of its tries", async () => {
    process.kill(await onlySpare(), "SIGKILL");
    const kill = vi.fn().mockImplementationOnce(() => process.kill(childrenOf()[0], "SIGKILL"));
    expect(await once("await tools.kill(); 1", { tools: { kill: pure(kill) } })).toBe("1");
  });

  test("with ESG_SPARE_SANDBOXES=0, a process ends with its workspace", async () => {
    await pool.endSpares();
    vi.stubEnv("ESG_SPARE_SANDBOXES", "0");
    expect([await once("1"), childrenOf()]).toEqual(["1", []]);
  });

  test.each(["ends", "is killed"])("spares do not keep a host alive, and are gone when it %s", async (ending) => {
    const { start } = makeFolder({
      "use.mjs": `import { Workspace } from ${JSON.stringify(new URL("../../dist/index.js", import.meta.url))};
        const [closed, left] = [await Workspace.open(), await Workspace.open()];
        await Promise.all([closed.exec("1"), left.exec("2")]);
        await closed.close();
        const timer = setInterval(() => {}, 1000);
        process.on("SIGUSR2", () => clearInterval(timer));
        console.log("waiting");`,
    });
    const { child, seen, ended } = start([], { script: "use.mjs" });
    await eventually(() => expect(seen.stdout).toContain("waiting"));
    const family = descendantsOf(child.pid);
    expect(childrenOf(child.pid).length).toBeGreaterThan(1);
    child.kill(ending === "ends" ? "SIGUSR2" : "SIGKILL");
    expect((await ended).code).toBe(ending === "ends" ? 0 : null);
    await eventually(() => expect(family.filter(isAlive)).toEqual([]));
  });
});

test("a tool runs in the asynchronous context of its own caller, whoever started the process", async () => {
  const user = new AsyncLocalStorage();
  const tools = { who: pure(() => user.getStore()) };
  const ask = (name) => user.run(name, () => once("await tools.who()", { tools }));
  expect([await ask("ann"), await ask("bo")]).toEqual(["'ann'", "'bo'"]);
});

describe("bounds", () => {
  test("idle sandboxes are given up, oldest first, and their workspaces go on without running a step again", async () => {
    vi.stubEnv("ESG_IDLE_SANDBOXES", "2");
    const sessions = [];
    for (const at of range(5)) {
      sessions.push(await open());
      await sessions[at].run({ own: `const own = [${at}]` });
    }
    expect(pool.counts).toEqual({ busy: 0, idle: 2, waiting: 0 });
    for (const [at, session] of sessions.entries()) {
      const report = await session.run({ own: `const own = [${at}]`, use: "own[0]" });
      expect([ranIn(report), stepOf(report, "use").value]).toEqual([["use"], `${at}`]);
    }
  });

  test("a sandbox with a value that cannot be stored is given up only for its place, and no call is repeated", async () => {
    vi.stubEnv("ESG_IDLE_SANDBOXES", "0");
    vi.stubEnv("ESG_MAX_SANDBOXES", "2");
    const charge = vi.fn(() => 10);
    const session = await open({ tools: { charge } });
    const steps = {
      make: "const ids = (function* (n) { for (;;) yield n++ })(await tools.charge())",
      a: "ids.next().value",
    };
    await session.run(steps);
    await once("0");
    expect(ranIn(await session.run({ ...steps, b: "ids.next().value" }))).toEqual(["b"]);

    await once("await tools.inner()", { tools: { inner: pure(() => once("0")) } });
    expect(pool.counts.idle).toBe(0);
    const report = await session.run({ ...steps, b: "ids.next().value", c: "ids.next().value" });
    expect([ranIn(report), stepOf(report, "c").value]).toEqual([["make", "a", "b", "c"], "12"]);
    expect(charge).toHaveBeenCalledOnce();
  });

  test("more workspaces than there are places all finish, even if each runs others from a tool", async () => {
    vi.stubEnv("ESG_MAX_SANDBOXES", "1");
    // With these stopped, only the lending of places can make room.
    vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
    const busy = [];
    const note = pure(() => busy.push(pool.counts.busy));
    const inner = pure((n) =>
      Promise.all(range(2).map((at) => once(`await tools.note(); ${n + at}`, { tools: { note } }))),
    );
    const running = range(3).map((n) => once(`(await tools.inner(${n})).join()`, { tools: { inner } }));
    expect(await Promise.all(running).finally(() => vi.useRealTimers())).toEqual(["'0,1'", "'1,2'", "'2,3'"]);
    expect(Math.max(...busy)).toBe(2);
  });

  test("workspaces that wait for each other in a way that cannot be seen still finish", async () => {
    vi.stubEnv("ESG_MAX_SANDBOXES", "1");
    const met = Promise.withResolvers();
    const tools = { wait: pure(() => met.promise), meet: pure(() => met.resolve(1)) };
    expect(
      await Promise.all([once("await tools.wait()", { tools }), once("await tools.meet(); 2", { tools })]),
    ).toEqual(["1", "2"]);
  });

  test("a step that waits for a place can be interrupted", async () => {
    vi.stubEnv("ESG_MAX_SANDBOXES", "1");
    const [stopFirst, stopSecond] = [new AbortController(), new AbortController()];
    const first = once("for (;;);", {}, { signal: stopFirst.signal });
    const second = once("1", {}, { signal: stopSecond.signal });
    await eventually(() => expect(pool.counts).toEqual({ busy: 1, idle: 0, waiting: 1 }));
    stopSecond.abort();
    expect([await second, pool.counts]).toEqual(["interrupted", { busy: 1, idle: 0, waiting: 0 }]);
    stopFirst.abort();
    expect([await first, pool.counts.busy]).toEqual(["interrupted", 0]);
  });

  test.each(["0", "many", "1.5"])("ESG_MAX_SANDBOXES=%s is refused", async (value) => {
    vi.stubEnv("ESG_MAX_SANDBOXES", value);
    await expect(once("1")).rejects.toThrow("ESG_MAX_SANDBOXES must be a whole number, 1 or more");
  });
});
