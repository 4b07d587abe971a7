/** Needs bubblewrap, and a system that lets it make namespaces. */
import { setTimeout as sleep } from "node:timers/promises";
import { beforeAll, expect, test } from "vitest";
import { findBubblewrap } from "../../src/executor/host/bubblewrap.ts";
import { findConfinement } from "../../src/executor/host/confinement.ts";
import { pool } from "../../src/executor/host/pool.ts";
import { SandboxProcess } from "../../src/executor/host/sandbox-process.ts";
import { Workspace } from "../../src/index.ts";
import { eventually, makeFolder, programOf, ranIn } from "../support/cli.ts";
import { probe, runLinkedInstall } from "../support/confinement.ts";
import { descendantsOf, isAlive } from "../support/workspace.ts";

const bubblewrap = findBubblewrap();
const REQUIRE = ["--require-confinement", "namespaces"];
const permissionsCoverNetwork = process.allowedNodeEnvironmentFlags.has("--allow-net");

beforeAll(async () => expect(await findConfinement()).toEqual({ level: "namespaces" }));

test("the sandbox process itself can neither read the test's file nor reach its server", async () => {
  expect(await probe({ bubblewrap })).toMatchObject({
    read: "ERR_ACCESS_DENIED",
    connect: permissionsCoverNetwork ? "ERR_ACCESS_DENIED" : "ECONNREFUSED",
    connections: 0,
  });
});

test("the namespaces hold by themselves, where Node's permissions allow everything", async () => {
  const env = { NODE_OPTIONS: "--allow-fs-read=*" };
  expect(await probe({ env })).toMatchObject({ read: "done" });
  env.NODE_OPTIONS += " --allow-fs-write=*";
  expect(await probe({ bubblewrap, env })).toMatchObject({ read: "ENOENT", write: "EROFS", writeOwn: "EROFS" });
});

test.runIf(!permissionsCoverNetwork)(
  "on a Node whose permissions do not cover the network, it is the namespaces that stop the connection",
  async () => expect(await probe()).toMatchObject({ connect: "done", connections: 1 }),
);

test("an installation behind links, with spaces and commas in its path, works", async () => {
  expect(await runLinkedInstall({}, REQUIRE)).toEqual(["1", "Unexpected token"]);
});

test.each([{}, { TZ: "Asia/Kolkata", LC_ALL: "de_DE.UTF-8" }, { TZ: ":/etc/localtime", LANG: "tr_TR.UTF-8" }])(
  "with %o, both walls give the same results, and reuse each other's",
  async (env) => {
    const source =
      "console.log(String(new Date(0)), new Date(0).toLocaleString(), 1234.5.toLocaleString(), Intl.DateTimeFormat().resolvedOptions())";
    const { start } = makeFolder({ "steps.js": source });
    const run = async (given, ...flags) =>
      JSON.parse((await start(["run", "steps.js", "--json", ...flags], { env: { ...env, ...given } }).ended).stdout);
    const weak = await run({ PATH: "" }, "--name", "weak");
    const strong = await run({}, "--name", "strong", ...REQUIRE);
    expect([ranIn(strong).length, strong.ok, strong.steps[0].stdout]).toEqual([1, true, weak.steps[0].stdout]);
    expect(ranIn(await run({}, "--name", "weak"))).toEqual([]);
  },
);

test("status says that namespaces are in force", async () => {
  const { esg } = makeFolder({ "steps.js": "1" });
  expect((await esg("status", "--file", "steps.js")).stdout).toContain("Confinement: namespaces");
});

test("an interrupt and a full heap end the whole sandbox, and lose nothing", async () => {
  const workspace = await Workspace.open({
    requireConfinement: "namespaces",
    limits: { memoryMb: 64 },
  });
  const codeOf = async (source, options?) => (await workspace.exec(source, options)).error?.code;
  await workspace.exec("const kept = [1]");
  const family = descendantsOf();
  expect(family).toHaveLength(3);
  const stop = new AbortController();
  const onEvent = ({ type }) => type === "output" && stop.abort();
  expect(
    await codeOf("console.log(1); await new Promise((go) => setTimeout(go)); for (;;);", {
      signal: stop.signal,
      onEvent,
    }),
  ).toBe("interrupted");
  expect(await codeOf("const m = new Map(); for (let i = 0; ; i++) m.set(i, i)")).toBe("memory");
  expect((await workspace.exec("kept[0]")).value).toBe("1");
  family.push(...descendantsOf());
  await workspace.close();
  await pool.endSpares();
  await eventually(() => expect(family.filter(isAlive)).toEqual([]));
});

test("a sandbox that is killed while bubblewrap sets it up still ends", async () => {
  for (let delay = 0; delay < 30; delay++) {
    const sandbox = new SandboxProcess({}, bubblewrap);
    if (delay > 0) await sleep(delay);
    // This waits until no process holds the sandbox's pipes.
    await sandbox.kill();
  }
  expect(descendantsOf()).toEqual([]);
});

test("a busy sandbox does not outlive a host that is killed", async () => {
  const folder = makeFolder({ "steps.js": programOf({ warm: "1", busy: "for (;;);" }) });
  const { child, seen } = folder.start(["run", "steps.js", ...REQUIRE]);
  await eventually(() => expect(seen.stderr).toContain("busy is running"));
  const family = descendantsOf(child.pid);
  child.kill("SIGKILL");
  expect(family).toHaveLength(3);
  await eventually(() => expect(family.filter(isAlive)).toEqual([]));
});
