import * as fc from "fast-check";
import { expect, test } from "vitest";
import { findAncestors, inputsOf } from "../../src/esg/ancestors.ts";
import { Timeline } from "../../src/esg/timeline.ts";
import { open, printedIn, ranIn, stepOf } from "../support/workspace.ts";

let made = 0;
function entryOf(key, changes, inputs = {}) {
  const record = {
    reads: [],
    footprint: [],
    names: [],
    changes: changes.map((change) => ({ hash: `${made++}`, size: 0, links: [], ...change })),
    ...inputs,
  };
  return { step: { id: key, key, source: "" }, status: "ok", record };
}

test("a region that has followed the timeline equals one that is worked out afresh", () => {
  const id = fc.nat(7).map((at) => `s#${at}`);
  const change = fc.record({
    segment: id,
    links: fc.array(id, { maxLength: 3 }),
    born: fc.constantFrom(true, undefined, undefined, undefined),
    opaque: fc.constantFrom("a generator", undefined),
  });
  const move = fc.oneof(fc.nat(10), ...Array(4).fill(fc.uniqueArray(change, { selector: (one) => one.segment })));
  const describe = ({ digest, versions, opaque }) => [digest, [...versions.keys()].sort(), [...opaque].sort()];
  fc.assert(
    fc.property(fc.array(fc.tuple(move, id), { size: "medium", maxLength: 20 }), (moves) => {
      const timeline = new Timeline();
      for (const [move, root] of moves) {
        if (typeof move === "number") timeline.rewind(move);
        else timeline.push(entryOf("step", move));
        const fresh = new Timeline();
        for (const entry of timeline.entries) fresh.push(entry);
        const reached = fresh.closure([root]).map(({ change }) => change.segment);
        expect(describe(timeline.region(root))).toEqual(describe(fresh.region(root)));
        expect(describe(timeline.region(root))[1]).toEqual(reached.sort());
      }
    }),
    { seed: 1, numRuns: 200 },
  );
});

test("the ancestors of a step are those of its region as it was then", () => {
  const entries = [
    entryOf("inner", [{ segment: "inner", born: true }]),
    entryOf("later", [{ segment: "later", born: true }]),
    entryOf("root", [{ segment: "root", born: true, links: ["inner"] }]),
    entryOf("reader", [{ segment: "sum", born: true }], { footprint: [["root", ""]], regions: [["root", ""]] }),
    entryOf("linker", [{ segment: "root", links: ["later"] }]),
  ];
  const ancestorsOf = (inputs) => [...findAncestors(entries, inputsOf(entryOf("", [], inputs).record))].sort();
  expect(ancestorsOf({ footprint: [["sum", ""]] })).toEqual(["inner", "reader", "root"]);
  expect(ancestorsOf({ footprint: [["root", ""]], regions: [["root", ""]] })).toEqual([
    "inner",
    "later",
    "linker",
    "root",
  ]);
});

const adding = (count) => ({
  all: "const all = []",
  ...Object.fromEntries(
    Array.from({ length: count }, (_, at) => [`s${at}`, `const x${at} = { v: ${at} }; all.push(x${at})`]),
  ),
});

test("an edit to one of the many values that an array holds runs what can see it", async () => {
  const session = await open();
  const program = {
    ...adding(40),
    change: "x3.v = 1000",
    one: "console.log(x4.v)",
    sum: "console.log(all.reduce((sum, { v }) => sum + v, 0))",
  };
  expect(printedIn(await session.run(program))).toBe("4\n1777\n");
  await session.restart();
  const report = await session.run({ ...program, change: "x3.v = 2000" });
  expect([ranIn(report), printedIn(report)]).toEqual([["change", "sum"], "4\n2777\n"]);
  expect(stepOf(report, "sum").reason).toMatch(/^all\S* changed in change$/);
  const { change: _, ...unchanged } = program;
  const removed = await session.run(unchanged);
  expect([ranIn(removed), printedIn(removed)]).toEqual([["sum"], "4\n780\n"]);
  expect(ranIn(await session.run(program))).toEqual([]);
});

test("a generator among the many values of an array is rebuilt with the steps that reached it", async () => {
  const session = await open();
  const program = {
    ...adding(40),
    make: "const counter = (function* () { for (let n = 0; ; n++) yield n })(); all.push(counter)",
    first: "all[40].next(); x1.v = 7",
    second: "all[40].next(); 0",
  };
  await session.run(program);
  await session.restart();
  expect(printedIn(await session.run({ ...program, show: "console.log(counter.next().value, all[1].v)" }))).toBe(
    "2 7\n",
  );
  expect((await session.workspace.verify()).ok).toBe(true);
});

test("a write through a function is found in an array that grows, is edited, fails and grows again", async () => {
  const session = await open();
  const program = {
    ...adding(40),
    tools: "const add = (item) => all.push(item), bump = (at) => (all.at(at).v += 100)",
    more: "const more = { v: 0 }; add(more)",
    fail: "add({ v: 5 }); bump(0); throw 1",
    last: "const last = { v: 0 }; add(last)",
    bump: "bump(-1); bump(-2); bump(0)",
    show: "console.log(x0.v, more.v, last.v)",
  };
  const { fail: _, ...mended } = program;
  await session.run(program);
  expect(printedIn(await session.run(mended))).toBe("100 100 100\n");
  const edited = { ...mended, more: "const more = { v: 1 }; add(more)" };
  expect(printedIn(await session.run(edited))).toBe("100 101 100\n");
  await session.restart();
  expect(printedIn(await session.run({ ...edited, show: `${edited.show};` }))).toBe("100 101 100\n");
});
