import { expect, test } from "vitest";
import { openEager } from "../../support/ahead.ts";

async function openForks(count: number, steps: Record<string, string> = {}, jobs = 3) {
  const { workspace, run, log } = await openEager(steps, { limits: { jobs } }, false);
  await run();
  const forks = await Promise.all(Array.from({ length: count }, () => workspace.fork()));
  const exec = async (sourceOf: (id: number) => string) =>
    (await Promise.all(forks.map((fork, id) => fork.exec(sourceOf(id))))).map(
      ({ value, error }) => value ?? error?.code,
    );
  return { workspace, forks, exec, log };
}

test("forks run at the same time, and the winner is adopted with its results", async () => {
  const { workspace, forks, exec, log } = await openForks(3, { login: "await tools.set(1)" });
  expect(await exec((id) => `const mine = await tools.meet({ id: ${id}, of: 3 }); mine`)).toEqual(["0", "1", "2"]);
  await workspace.adopt(forks[1]);
  expect((await workspace.run()).steps.map(({ ran }) => ran)).toEqual([false, false]);
  expect([await workspace.get("mine"), log.length]).toEqual([1, 4]);
});

test("a fork can be made, and another closed, while one is running", async () => {
  const { workspace, forks } = await openForks(2);
  const first = forks[0].exec("await tools.meet({ id: 0, of: 2 })");
  await forks[1].close();
  const second = (await workspace.fork()).exec("await tools.meet({ id: 1, of: 2 })");
  expect([(await first).value, (await second).value]).toEqual(["0", "1"]);
});

test("a read that two forks need at the same time is made once", async () => {
  const { exec, log } = await openForks(3);
  const shared = "tools.meet({ id: 'shared', of: 2 })";
  const last =
    "await tools.get(1); await new Promise((resolve) => setTimeout(resolve, 200)); await tools.meet({ id: 'last', of: 2 })";
  expect(await exec((id) => (id < 2 ? `await ${shared}` : last))).toEqual(["'shared'", "'shared'", "'last'"]);
  expect(log.toSorted()).toEqual(["get 1", "meet last", "meet shared"]);
});

test("forks act one after another, in the order of their calls, and each reads what it wrote", async () => {
  const { exec, log } = await openForks(3);
  const source = (id: number) =>
    `await tools.meet({ id: ${2 - id}, of: 3 }); await tools.put(${id}); await tools.get()`;
  expect(await exec(source)).toEqual(["0", "1", "2"]);
  expect(log.slice(3)).toEqual(["put 0", "get", "put 1", "get", "put 2", "get"]);
});

test("a fork makes a write again that another has overwritten while it waited", async () => {
  const { forks, log } = await openForks(2, { put: "await tools.put(1)" });
  await forks[0].set("put", "await tools.meetPure({ id: 0, of: 2 }); await tools.put(2)");
  await forks[1].set("act", "await tools.meetPure({ id: 1, of: 2 }); await tools.put(3)");
  const reports = Promise.all(forks.map((fork) => fork.run()));
  expect((await reports).map(({ ok }) => ok)).toEqual([true, true]);
  expect(log.filter((line) => line.startsWith("put"))).toEqual(["put 1", "put 2", "put 1", "put 3"]);
});

test("a fork that is interrupted while it waits to act makes no call, and holds nobody up", async () => {
  const { forks, log } = await openForks(2);
  const controller = new AbortController();
  const waiting = forks[0].exec("await tools.meet({ id: 0, of: 2 })");
  const onEvent = ({ type }) => type === "output" && setTimeout(() => controller.abort(), 100);
  const acting = await forks[1].exec("console.log(1); await tools.set(1)", { signal: controller.signal, onEvent });
  expect(acting.error?.code).toBe("interrupted");
  await forks[1].exec("await tools.meet({ id: 1, of: 2 })");
  expect([(await waiting).value, log.toSorted()]).toEqual(["0", ["meet 0", "meet 1"]]);
});

test("with one job, forks take turns", async () => {
  const { exec, log } = await openForks(2, {}, 1);
  await exec(
    (id) =>
      `await tools.get(${id}); await new Promise((resolve) => setTimeout(resolve, ${id ? 0 : 200})); await tools.think(${id})`,
  );
  expect(log).toEqual(["get 0", "think 0", "get 1", "think 1"]);
});
