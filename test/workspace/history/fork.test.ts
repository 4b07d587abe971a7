import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import type { WorkspaceOptions } from "../../../src/engine/types.ts";
import { Workspace } from "../../../src/workspace/workspace.ts";
import { ranIn } from "../../support/cli.ts";
import { makeProject } from "../../support/project.ts";

const PAY = "const receipt = await tools.charge(5)";

async function open(options: WorkspaceOptions = {}, made: unknown[] = []) {
  const record = (args: unknown) => made.push(args);
  const parent = await Workspace.open({
    tools: { charge: { effect: "once", run: record }, put: { effect: "write", run: record } },
    ...options,
  });
  onTestFinished(() => parent.close());
  return { parent, made };
}

test("a fork reuses its parent's values, and neither sees the other's changes", async () => {
  const { parent } = await open();
  await parent.exec("const rows = [Math.random()]", { id: "load" });
  const fork = await parent.fork();
  await parent.exec("rows.push('parent')");
  expect(ranIn(await fork.run())).toEqual([]);
  await fork.exec("rows.push('fork')");
  const [number] = await parent.get<unknown[]>("rows");
  expect(await parent.get("rows")).toEqual([number, "parent"]);
  expect(await fork.get("rows")).toEqual([number, "fork"]);
  expect((await fork.log()).map(({ summary }) => summary)).toEqual(["added step_2", "forked"]);
  await expect(parent.adopt(fork)).rejects.toMatchObject({ code: "fork-outdated" });
  await expect(fork.adopt(parent)).rejects.toMatchObject({ code: "not-a-fork" });
});

test("adopting takes the results, and only then are files written", async () => {
  const root = makeProject({});
  const options = { root, store: join(root, "../store.db"), allow: { read: ["."], write: ["."] } };
  const { parent } = await open(options);
  await parent.exec("const fs = require('node:fs')");
  const fork = await parent.fork();
  await fork.exec("fs.writeFileSync('out.txt', 'won'); const big = 'x'.repeat(5000).split('')");
  expect((await fork.exec("fs.readFileSync('out.txt', 'utf8')")).value).toBe("'won'");
  expect(existsSync(join(root, "out.txt"))).toBe(false);

  await parent.adopt(fork);
  await fork.close();
  expect(ranIn(await parent.run())).toEqual([]);
  expect(readFileSync(join(root, "out.txt"), "utf8")).toBe("won");
  expect((await parent.exec("big.length")).value).toBe("5000");
  await parent.gc();
  await parent.close();
  expect(ranIn(await (await open(options)).parent.run())).toEqual([]);
});

type Family = Workspace[];
const each = (family: Family, task: (member: Workspace, at: number) => Promise<unknown>) =>
  Promise.all(family.map(task));

test.each<[string, (family: Family) => Promise<unknown>]>([
  ["exec", (family) => each(family, (member) => member.exec(PAY))],
  [
    "exec, after other steps",
    (family) =>
      each(family, async (member, at) => [await member.exec(`${at}`), await member.exec(`${PAY} + 0 * ${at}`)]),
  ],
  [
    "set, then run",
    (family) => each(family, (member) => member.set("pay", PAY)).then(() => each(family, (member) => member.run())),
  ],
  ["other ids", (family) => each(family, (member, at) => member.set(`pay${at}`, PAY).then(() => member.run()))],
  [
    "a retry of a failed exec",
    async (family) => {
      await each(family, (member, at) => member.exec(at === 0 ? `${PAY}; oops` : "oops"));
      await each(family.toReversed(), (member) => member.exec(PAY));
    },
  ],
])("a family pays once: %s", async (_, act) => {
  const { parent, made } = await open();
  const child = await parent.fork();
  const family = [child, await child.fork(), parent];
  await act(family);
  expect(await each(family, (member) => member.get("receipt"))).toEqual([1, 1, 1]);
  expect(made).toEqual([5]);
});

test("a payment in a fork that was thrown away holds for the parent after a restart, and a later step repeats it only by force", async () => {
  const options = { store: join(makeProject({}), "store.db") };
  const { parent, made } = await open(options);
  await (await parent.fork()).exec(PAY);
  await parent.close();
  const { parent: again } = await open(options, made);
  expect((await again.exec("await tools.charge(7)")).error?.code).toBe("once-refused");
  await again.exec(PAY);
  expect(made).toEqual([5]);
  expect((await again.exec(PAY)).error?.code).toBe("once-refused");
  await again.exec(PAY, { force: true });
  expect(made).toEqual([5, 5]);
});

test("a write in a fork makes the parent's stale, and approve can forbid it", async () => {
  const { parent, made } = await open();
  await parent.exec("await tools.put('parent')", { id: "put" });
  for (const approve of [() => false, undefined]) {
    const fork = await parent.fork({ approve });
    await fork.set("put", "await tools.put('fork')");
    expect((await fork.run()).ok).toBe(!approve);
  }
  await parent.run();
  expect(made).toEqual(["parent", "fork", "parent"]);
});

test("closing a parent closes its forks, and gc waits for them", async () => {
  const { parent } = await open();
  const fork = await parent.fork();
  await expect(parent.gc()).rejects.toMatchObject({ code: "forks-open" });
  const [pending] = await Promise.all([fork.exec("1"), parent.close()]);
  expect(pending.value).toBe("1");
  await expect(fork.run()).rejects.toMatchObject({ code: "closed" });
  await fork.close();
});
