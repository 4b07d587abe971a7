/** Random runs of every way to change an object, with edits and failures, against plain Node and the full comparison. */
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Workspace } from "../../src/index.ts";
import { LOGGED, runSteps, showInNode, UNLOGGED, watchHeap } from "../support/write-forms.ts";

const runs = Number(process.env.ESG_PROPERTY_RUNS ?? 25);
const seed = Number(process.env.ESG_PROPERTY_SEED ?? 1);

const form = fc.oneof(
  { weight: 12, arbitrary: fc.constantFrom(...Object.values(LOGGED)) },
  { weight: 1, arbitrary: fc.constantFrom(...Object.values(UNLOGGED)) },
);
const step = fc.record({
  // An earlier change, such as a freeze, may make a later one throw.
  code: fc
    .array(form, { minLength: 1, maxLength: 4 })
    .map((forms) => forms.map((each) => `try { ${each} } catch {}`).join("\n")),
  fails: fc.integer({ min: 0, max: 4 }).map((roll) => roll === 4),
});
const edit = fc.record({ at: fc.nat(), step: fc.option(step, { freq: 4 }), inserts: fc.boolean() });
const scenario = fc.record({
  first: fc.array(step, { minLength: 2, maxLength: 4 }),
  edits: fc.array(edit, { minLength: 3, maxLength: 5 }),
});

test(`${runs} random runs of writes equal plain Node after every edit`, {
  timeout: 60_000 + runs * 2_000,
}, async () => {
  const heap = watchHeap();
  await using workspace = await Workspace.open();
  let checks = 0;
  const check = async (steps) => {
    // The last step is new each time, so that it shows the isolate's values and not a stored result.
    const sources = [
      ...steps.map(({ code, fails }) => (fails ? `${code}\nthrow new Error("undone")` : code)),
      `console.log(show(), ${checks++})`,
    ];
    const { shown, errors } = await runSteps(workspace, sources);
    const expected = await showInNode(steps.filter(({ fails }) => !fails).map(({ code }) => code));
    expect(errors).toEqual(steps.filter(({ fails }) => fails).map(() => "undone"));
    expect([shown, (await workspace.show("console.log(show())")).stdout.trimEnd()]).toEqual([expected, expected]);
    heap.take();
  };
  const play = async ({ first, edits }) => {
    const steps = [...first];
    await check(steps);
    for (const { at, step, inserts } of edits) {
      steps.splice(at % (steps.length + 1), step && inserts ? 0 : 1, ...(step ? [step] : []));
      await check(steps);
    }
  };
  await fc.assert(fc.asyncProperty(scenario, play), { numRuns: runs, seed, endOnFailure: true });
});
