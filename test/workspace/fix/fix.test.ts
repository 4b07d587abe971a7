import { diagnose, ExecutionStateGraph, Executor, generatePatch } from "esg";
import { expect, test } from "vitest";
import { MemoryStore } from "../../../src/store/memory.ts";
import { readAttempts } from "../../../src/workspace/fix/attempts.ts";
import { Workspace } from "../../../src/workspace/workspace.ts";
import { programOf, ranIn } from "../../support/cli.ts";
import { fenced, MENDED, outcomes, SHOP, setUp, useNoModel, useServer } from "../../support/fix.ts";

test("a kept patch replays only its descendants, and is accounted for", async () => {
  const reply = {
    text: `Arrays have no such method.\n${fenced(MENDED)}`,
    usage: { input: 2000, cached: 1000, output: 100 },
  };
  const { workspace, server, fix } = await setUp(SHOP, [reply]);
  const result = await fix({ model: "gpt-4o", effort: "low" });
  expect(server.requests[0].body).toMatchObject({ model: "gpt-4o", reasoning_effort: "low" });
  expect(result.diff).toContain(`-${SHOP.total}\n+${MENDED}\n`);
  expect(ranIn(result.report)).toEqual(["total", "label"]);
  const usage = { inputTokens: 2000, cachedTokens: 1000, outputTokens: 100, costUsd: expect.closeTo(0.00475, 8) };
  expect(result).toMatchObject({ ok: true, usage, source: programOf({ ...SHOP, total: MENDED }) });
  expect(result.attempts).toMatchObject([{ description: "Arrays have no such method.", stopReason: "stop", usage }]);
  expect(result.attempts[0].durationMs).toBeGreaterThan(0);
  expect(ranIn(await workspace.run())).toEqual([]);
});

test("rules need no key, mend two slips in one step, and go on to the next failure", async () => {
  const { workspace, fix } = await setUp({
    load: "const prices = [5, 7]\nconst discount = 2",
    total: "const total = pricse[0] - discuont",
    label: "const label = `Total ${totla}`",
  });
  useNoModel();
  expect(outcomes(await fix())).toEqual(["rule kept", "rule kept"]);
  expect(await workspace.get("label")).toBe("Total 3");
});

test("an absent key is an error once the rules have done what they can", async () => {
  const { workspace, fix } = await setUp({ ...SHOP, size: "const size = cuont" });
  useNoModel();
  await expect(fix()).rejects.toMatchObject({ code: "no-api-key" });
  expect(await workspace.get("size")).toBe(2);
  expect((await fix({ model: false })).stuck).toMatchObject([{ stepId: "total", code: "no-rule" }]);
});

test("a patch may change an earlier step, several, or add one among unnamed steps", async () => {
  const reply =
    "// %% step_1\nconst rows = [5]\n// %% sum\nconst sum = (xs) => xs[0]\n// %% step_2\nconst total = sum(rows)";
  const { workspace, fix } = await setUp(`// %%\nconst rows = null\n// %%\n${SHOP.total}\n// %%\ntotal + 1\n`, [
    fenced(reply),
  ]);
  const { ok, report } = await fix();
  expect([ok, report.steps.at(-1).value, workspace.steps().length]).toEqual([true, "6", 4]);
});

test("a split script is mended in place", async () => {
  const { workspace, fix } = await setUp("", [fenced("const [a, b] = rows\nconst total = a + b")]);
  await workspace.load(`${SHOP.load}\n${SHOP.total}\n${SHOP.label}\n`, { split: true });
  expect((await fix()).ok).toBe(true);
  expect(workspace.source()).toBe(`${SHOP.load}\nconst [a, b] = rows\nconst total = a + b\n${SHOP.label}\n`);
});

test("a dry run proves a patch for each failure, and changes nothing", async () => {
  const { snapshot, fix } = await setUp({ ...SHOP, label: "const label = total.toFixd(1)" }, [fenced(MENDED)]);
  const before = await snapshot();
  const result = await fix({ dryRun: true });
  expect(outcomes(result)).toEqual(["model proven", "rule proven"]);
  expect(result).toMatchObject({ ok: true, source: expect.stringContaining("total.toFixed(1)") });
  expect(await snapshot()).toEqual(before);
});

test("naming a blocked step mends what blocks it, and nothing else", async () => {
  const { fix } = await setUp({ first: "null.x", ...SHOP }, [fenced(MENDED)]);
  expect(await fix({ step: "label" })).toMatchObject({
    ok: true,
    attempts: [{ stepId: "total" }],
    report: { ok: false },
  });
});

test("cost, time and the caller's signal each stop the repair", async () => {
  const { server, snapshot, fix } = await setUp(SHOP, [{ text: "Hmm", usage: { cost: 0.3 } }]);
  const before = await snapshot();
  expect(await fix({ bounds: { costUsd: 0.25 } })).toMatchObject({
    stuck: [{ code: "cost" }],
    usage: { costUsd: 0.3 },
  });
  expect(server.requests).toHaveLength(1);

  for (const model of [() => new Promise(() => {}), () => fenced("const total = 1\nfor (;;);")]) {
    expect((await fix({ model, bounds: { timeMs: 400 } })).stuck).toMatchObject([{ code: "time" }]);
  }
  const controller = new AbortController();
  server.push(() => {
    controller.abort();
    return { hang: true };
  });
  expect((await fix({ signal: controller.signal })).stuck).toMatchObject([{ code: "interrupted" }]);
  expect(await snapshot()).toEqual(before);
});

test("bad options are refused", async () => {
  const { fix } = await setUp(SHOP);
  for (const options of [
    { effort: "most" },
    { model: 4 },
    { model: () => 4 },
    { bounds: { cost: 1 } },
    { bounds: { attempts: 0 } },
  ]) {
    await expect(fix(options)).rejects.toMatchObject({ code: "bad-option" });
  }
  await expect(fix({ step: "totl" })).rejects.toMatchObject({ code: "unknown-step" });
});

test("a step's last 20 attempts are stored, and follow it through a rename", async () => {
  const store = new MemoryStore();
  await using workspace = await Workspace.openOn(store);
  await workspace.load(programOf(SHOP));
  const replies = [...Array(21).fill("Hmm"), fenced(MENDED)];
  await workspace.fix({ model: () => replies.shift(), bounds: { attempts: 22 } });
  await workspace.load(workspace.source().replace("%% total", "%% sum"));
  const stored = await readAttempts({ store, program: workspace.internal.program });
  expect([...stored.keys()]).toEqual(["sum"]);
  expect(stored.get("sum").map(({ outcome }) => outcome)).toEqual([...Array(19).fill("rejected"), "kept"]);
});

test("generatePatch proves a patch on an executor, and applies nothing", async () => {
  const server = await useServer([fenced(MENDED), "Hmm"]);
  await using executor = new Executor();
  const esg = new ExecutionStateGraph();
  esg.addStep("load", SHOP.load);
  esg.addStep("total", SHOP.total);
  await executor.execute("load", SHOP.load);
  const diagnosis = diagnose(await executor.execute("total", SHOP.total), esg);

  const request = { diagnosis, esg, executor, stepId: "total" };
  const patch = await generatePatch(request);
  expect(patch).toMatchObject({ patchedSource: MENDED, changes: [{ stepId: "total", source: MENDED }] });
  expect(server.requests[0].prompt).toContain(SHOP.load);
  await expect(generatePatch({ ...request, bounds: { attempts: 1 } })).rejects.toMatchObject({ code: "no-patch" });
  expect((await executor.execute("total", patch.patchedSource)).namespace).toEqual({ total: 12 });
});
