import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { WorkspaceOptions } from "../../src/engine/types.ts";
import { Workspace } from "../../src/workspace/workspace.ts";
import { textOf } from "../support/ahead.ts";
import { makeProject } from "../support/project.ts";

const programs = Number(process.env.ESG_PROPERTY_RUNS ?? 4);
const firstSeed = Number(process.env.ESG_PROPERTY_SEED ?? 1);
const STEPS = 6;

const SET_UP = `import fs from "node:fs";
var total = 0;
const box = { n: 1, list: [] };
const ask = (x) => tools.get(x);
const send = (x) => tools.set(x);
const bump = (o) => o.n++;
const next = ((n) => () => n++)(0);`;

function generatorOf(seed: number) {
  let state = seed * 7919;
  const below = (limit: number): number => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  };
  const pick = <T>(list: T[]): T => list[below(list.length)] as T;
  const sourceOf = (index: number): string => {
    const x = (): string =>
      pick(["1", "2", `${below(50)}`, `${below(50)}`, "box.n", "total", index > 0 ? `v${below(index)}` : "3"]);
    const looks = (): string =>
      pick([
        `await tools.get(${x()})`,
        `await ask(${x()})`,
        `await tools.think(${x()})`,
        `await tools.think(await tools.get(${x()}))`,
        `(await Promise.all([tools.get(${x()}), tools.think(${x()})]))[0]`,
        `await tools.odd(${x()}).catch(() => 0)`,
        `fs.readFileSync("log", "utf8").length`,
        x(),
      ]);
    const changes = (): string =>
      pick([
        `await tools.set(${x()})`,
        `await send(${x()})`,
        `await tools.put(${x()})`,
        `await tools.odd(${x()})`,
        `await tools.risky(${x()})`,
        `fs.appendFileSync("log", String(${x()}))`,
        "bump(box)",
        "total++",
        "next()",
        "Date.now()",
        "await new Promise((resolve) => setTimeout(resolve, 2))",
        "console.count()",
        "var items = [1].values()",
        pick(["oops", "oops", "process.exit(0)"]),
      ]);
    const [before, after] = [below(5) ? "" : `${changes()};`, below(4) ? "" : `${changes()};`];
    return `${before} const v${index} = ${looks()}; ${after} console.log(v${index})`;
  };
  return { below, sourceOf };
}

/** A workspace with a service and a folder of its own. */
function makeSide(jobs: number) {
  const root = makeProject({ log: "" });
  const [reads, writes]: string[][] = [[], []];
  let value = 0;
  const reading = (name: string, effect: string, run: (x: number) => number) => ({
    effect,
    async run(x: number) {
      reads.push(`${name} ${x}${effect === "read" ? ` after ${writes.length}` : ""}`);
      await new Promise((resolve) => setTimeout(resolve, x % 7));
      return run(x);
    },
  });
  const writing = (name: string, effect: string, approval = false) => ({
    effect,
    approval,
    run(x: number) {
      writes.push(`${name} ${x}`);
      value = x;
    },
  });
  const tools = {
    get: reading("get", "read", (x) => x + value),
    think: reading("think", "pure", (x) => x * 2),
    odd: reading("odd", "read", (x) => (x % 2 ? x : JSON.parse("even"))),
    set: writing("set", "action"),
    put: writing("put", "write"),
    risky: writing("risky", "action", true),
  } as WorkspaceOptions["tools"];
  const options = { root, tools, store: join(root, "../store.db"), allow: { read: ["."], write: ["."] } };
  let workspace: Workspace | undefined;
  let aheadCount = 0;
  return {
    countAhead: () => aheadCount,
    async close() {
      await workspace?.close();
      workspace = undefined;
    },
    async run(text: string, refresh: boolean, approves: boolean) {
      workspace ??= await Workspace.open({ ...options, limits: { jobs } });
      workspace.internal.runAheadEagerly();
      await workspace.load(text);
      const onAhead = (ids: readonly string[]) => (aheadCount += ids.length);
      const { steps } = await workspace.run({ refresh, onAhead, approve: () => approves || undefined });
      return {
        steps: steps.map(({ id, status, stdout, error, ran, reason, calls }) => {
          const isRebuilt = reason.startsWith("rebuilt");
          const made = isRebuilt ? undefined : calls?.map(({ description, how }) => `${description} ${how}`);
          return { id, status, stdout, error: error?.code ?? error?.name, ran: ran && !isRebuilt, made };
        }),
        reads: reads.splice(0).sort(),
        writes: [...writes],
        log: readFileSync(join(root, "log"), "utf8"),
      };
    },
  };
}

test(`${programs} programs make the same calls, and give the same results, with one job and with several`, {
  timeout: 60_000 + programs * 30_000,
}, async () => {
  let aheadCount = 0;
  for (let seed = firstSeed; seed < firstSeed + programs; seed++) {
    const { below, sourceOf } = generatorOf(seed);
    const sources = Array.from({ length: STEPS }, (_, index) => sourceOf(index));
    const [one, several] = [makeSide(1), makeSide(3)];
    const history: string[] = [];
    try {
      for (let round = 0; round < 4; round++) {
        const text = textOf({ setUp: SET_UP, ...Object.fromEntries(sources.map((source, at) => [`s${at}`, source])) });
        const [refresh, approves] = [below(5) === 0, below(2) === 0];
        history.push(`${sources.join("\n")}\n${JSON.stringify({ refresh, approves })}`);
        const expected = await one.run(text, refresh, approves);
        expect(await several.run(text, refresh, approves), `Seed ${seed}:\n${history.join("\n\n")}`).toEqual(expected);
        for (const index of [below(STEPS), below(STEPS), below(STEPS)]) sources[index] = sourceOf(index);
        if (below(4) === 0) await Promise.all([one.close(), several.close()]);
      }
    } finally {
      await Promise.all([one.close(), several.close()]);
    }
    aheadCount += several.countAhead();
  }
  expect(aheadCount).toBeGreaterThan(0);
});
