import { randomUUID } from "node:crypto";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect } from "vitest";
import { Workspace } from "../../src/index.ts";
import { runClean } from "./oracle.ts";
import { NAMES, SET_UP, same, scenarios } from "./programs.ts";
import { mustBeSpared, withBystanders } from "./spared.ts";

/** Starting a sandbox costs more than a scenario does, and what one leaves behind is a further test of the next. */
const SCENARIOS_PER_WORKSPACE = 50;

/** A value that cannot be stored is made again by its steps, whatever was edited. */
const isRebuilt = (reason) => reason.startsWith("rebuilt");

/** Checks random programs, edits and restarts against a clean run. Returns how much was checked. */
export async function checkReplay({
  runs,
  seed,
  store,
  jobs = 1,
}: {
  runs: number;
  seed: number;
  store?: string;
  jobs?: number;
}) {
  const world = { input: "0", price: 0 };
  const tools = {
    double: { effect: "pure", run: (n) => n * 2 },
    price: { effect: "read", resource: "prices", run: () => world.price },
  };
  const totals = { programs: 0, runs: 0, restarts: 0, ran: 0, reused: 0, failed: 0, blocked: 0, rebuilt: 0, spared: 0 };
  let options;
  let workspace;
  let before;
  const open = async () => {
    workspace = await Workspace.open(options);
    // These steps are so small that none would run ahead otherwise.
    if (jobs > 1) workspace.internal.runAheadEagerly();
  };
  const discard = async () => {
    await workspace?.close();
    if (options) rmSync(options.root, { recursive: true });
  };

  const check = async (steps, run, replayed?) => {
    // A probe for each name, so that one blocked name does not hide the others.
    const probes = NAMES.map((name) => `console.log(show([${name}, ${name}.next?.()]), ${totals.runs % 2})`);
    const last = [...probes, `console.log(show([${NAMES}]), n)`].map((code, at) => ({
      id: `probe_${at}`,
      ...same(code),
    }));
    // A step that fails or is removed leaves its file, where a clean run would have none. Writing it anew evens that out.
    const fresh = { id: "fresh", ...same(`fs.writeFileSync("out.txt", "${totals.runs}:")`) };
    const all = [...SET_UP, fresh, ...withBystanders(steps), ...last];
    const text = all.map(({ id, esg }) => `// %% ${id}\n${esg}\n`).join("");
    await workspace.load(text);
    const report = await run();
    const { results, output } = await runClean(all, world);
    const seen = report.steps.map(({ id, status, stdout, error }, at) => {
      if (status === "ok") return { id, stdout };
      // The text of a step may show that it is blocked, where running it would have met another error first.
      return { id, error: status === "blocked" ? (results[at].error ?? "blocked") : error.name };
    });
    expect(seen, text).toEqual(
      results.map(({ stdout, error }, at) => (error ? { id: all[at].id, error } : { id: all[at].id, stdout })),
    );
    const path = join(options.root, "out.txt");
    expect(existsSync(path) ? readFileSync(path, "utf8") : undefined, text).toBe(output);
    if (report.ok)
      expect(
        (await workspace.run()).steps.filter(({ ran }) => ran),
        text,
      ).toEqual([]);
    const spared = before ? mustBeSpared(before, steps, replayed) : [];
    const needless = report.steps.filter(({ id, ran, reason }) => spared.includes(id) && ran && !isRebuilt(reason));
    expect(
      needless.map(({ id, reason }) => `${id}: ${reason}`),
      text,
    ).toEqual([]);
    before = { steps, failed: report.steps.filter(({ status }) => status !== "ok").map(({ id }) => id) };
    totals.spared += spared.length;
    totals.runs++;
    for (const { status, ran, reason } of report.steps)
      totals[status !== "ok" ? status : isRebuilt(reason) ? "rebuilt" : ran ? "ran" : "reused"]++;
  };

  const play = async (scenario) => {
    if (totals.programs++ % SCENARIOS_PER_WORKSPACE === 0) {
      await discard();
      const root = mkdtempSync(join(tmpdir(), "esg-property-"));
      writeFileSync(join(root, "in.txt"), world.input);
      options = {
        root,
        store: store ?? join(root, ".esg", "store.db"),
        name: randomUUID(),
        tools,
        limits: { jobs },
        allow: { read: ["."], write: ["."] },
      };
      await open();
    }
    before = undefined;
    let made = 0;
    const named = (step) => ({ ...step, id: `s${made++}` });
    const versions = [scenario.steps.map(named)];
    await check(versions[0], () => workspace.run());
    for (const { edit, restart } of scenario.edits) {
      const steps = edit.type === "undo" ? (versions.at(-2) ?? versions[0]) : [...versions.at(-1)];
      const at = edit.place % steps.length;
      const target = steps[at];
      let run = () => workspace.run();
      if (edit.type === "insert") steps.splice(at || 0, 0, named(edit.step));
      else if (edit.type === "file") {
        world.input = String(totals.runs);
        writeFileSync(join(options.root, "in.txt"), world.input);
      } else if (edit.type === "price") {
        world.price++;
        await workspace.invalidate("prices");
      } else if (target) {
        if (edit.type === "replace") steps[at] = { ...edit.step, id: target.id };
        if (edit.type === "touch") steps[at] = { ...target, esg: `${target.esg} // again` };
        if (edit.type === "remove" || edit.type === "move") steps.splice(at, 1);
        if (edit.type === "move") steps.splice(edit.to % (steps.length + 1), 0, target);
        if (edit.type === "replay") run = () => workspace.replay(target.id);
        if (edit.type === "peek")
          await workspace.show("leaf(a).v = b.next?.(); n++; c.v = d.next?.()", { at: target.id });
      }
      if (restart) {
        await workspace.close();
        await open();
        totals.restarts++;
      }
      versions.push(steps);
      await check(steps, run, edit.type === "replay" ? target?.id : undefined);
    }
  };

  try {
    await fc.assert(fc.asyncProperty(scenarios, play), { numRuns: runs, seed, endOnFailure: true });
  } finally {
    await discard();
  }
  return totals;
}
