/** After a failure or an edit, values go back in place. What was loaded from the store instead is counted. */
import { afterAll, beforeAll, expect, test } from "vitest";
import { Workspace } from "../../src/index.ts";
import { programOf } from "../support/workspace.ts";
import { asStep, LOGGED, runSteps, showInNode, UNLOGGED, watchHeap } from "../support/write-forms.ts";

/** The language cannot take these back. */
const FINAL = [
  "a fixed property",
  "a fixed length",
  "freeze",
  "seal",
  "preventExtensions",
  "setPrototypeOf",
  "__proto__",
  "pop as valueOf",
  "a pattern that is compiled anew",
  "a buffer that is given away",
];

let shared;
beforeAll(async () => {
  shared = await Workspace.open();
});
afterAll(() => shared.close());

const WAYS = Object.entries({ ...LOGGED, ...UNLOGGED }).filter(([name]) => name !== "a built-in's property");

test.each(WAYS)("%s is taken back", async (name, statement) => {
  const heap = watchHeap();
  const before = await showInNode([]);
  await runSteps(shared, [statement]);
  heap.take();
  await shared.set("s1", asStep(`${statement}; throw 0`));
  await shared.run();
  expect((await shared.show("console.log(show())")).stdout).toBe(`${before}\n`);
  expect(heap.take().loaded.includes("w")).toBe(FINAL.includes(name));
});

async function valuesOf(steps) {
  await shared.load(programOf(steps));
  return (await shared.run()).steps.map(({ value, error }) => error?.name ?? value).filter(Boolean);
}

test("a segment goes back over several steps, and forward again by the stored changes", async () => {
  const heap = watchHeap();
  const steps = {
    list: "const list = [0]",
    a: "void list.push({ n: 1 })",
    b: "void list[1].n++",
    c: "JSON.stringify(list)",
  };
  await valuesOf(steps);
  heap.take();
  expect(await valuesOf({ ...steps, a: "void list.push({ n: 5 })" })).toEqual([`'[0,{"n":6}]'`]);
  expect(heap.take().loaded).toEqual([]);
  expect(await valuesOf({ ...steps, c: "list[1].n" })).toEqual(["2"]);
  expect(heap.take().loaded).toEqual(["list"]);
  expect(await valuesOf({ ...steps, a: "void list.push({ n: 7 })", c: "list[1].n" })).toEqual(["8"]);
  expect(heap.take().loaded).toEqual([]);
});

test("a value that refers to an undone member gets the one that is made again", async () => {
  watchHeap();
  const steps = { list: "const list = [[]]", add: "void list.push({})", keep: "const kept = { last: list[1] }" };
  await valuesOf(steps);
  await shared.show("list.length", { at: "add" });
  await valuesOf({ list: steps.list, look: "list.length + 100", ...steps });
  expect(await valuesOf({ ...steps, same: "kept.last === list[1]" })).toEqual(["true"]);
});

test("two values that came to refer to each other go back together", async () => {
  const heap = watchHeap();
  const steps = { a: "const a = { n: 1 }", b: "const b = { n: 2 }", tie: "a.to = [b]; b.to = a.to; b.back = a; 0" };
  await valuesOf(steps);
  heap.take();
  expect(await valuesOf({ ...steps, tie: "JSON.stringify([a, b])" })).toEqual([`'[{"n":1},{"n":2}]'`]);
  expect(heap.take().loaded).toEqual([]);
});

test.each([
  ["a failure", { change: "Object(map).delete(1); throw new Error()" }, ["Error", "2"]],
  ["an edit", { change: "void map.size" }, ["2"]],
])("an iterator does not meet an entry twice after %s", async (_, edit, expected) => {
  watchHeap();
  const steps = { map: "const map = new Map([[1, 1], [2, 2]])", it: "const it = map.keys(); void it.next()" };
  await valuesOf({ ...steps, change: "void map.delete(1)" });
  expect(await valuesOf({ ...steps, ...edit, next: `it.next().value + it.toArray().length` })).toEqual(expected);
});

test("a failure that patched a built-in keeps the isolate's values", async () => {
  const heap = watchHeap();
  await valuesOf({ rows: "const rows = [[1], [2]]" });
  heap.take();
  await shared.exec("Array.prototype.flat = null; Math.max = Math.min; Object.prototype.extra = rows; oops");
  expect((await shared.exec("[Math.max(...rows.flat()), rows.extra].join()")).value).toBe("'2,'");
  expect(heap.take().loaded).toEqual([]);
});

test("a table that loses a column is loaded anew, as its rows would be slow", async () => {
  const heap = watchHeap();
  const steps = { rows: "const rows = Array.from({ length: 500 }, (_, id) => ({ id }))" };
  await valuesOf({ ...steps, tidy: "for (const row of rows) row.x = 1; 0" });
  heap.take();
  expect(await valuesOf({ ...steps, tidy: "'x' in rows[9]" })).toEqual(["false"]);
  expect(heap.take().loaded).toEqual(["rows"]);
});

test("only so much is kept for undo", async () => {
  const heap = watchHeap();
  const rewrite = (letter) => `doc.text = "${letter}".repeat(400_000); 0`;
  const steps = { doc: "const doc = { text: '' }", a: rewrite("a"), b: rewrite("b"), c: rewrite("c") };
  await valuesOf(steps);
  heap.take();
  expect((await valuesOf({ ...steps, c: "doc.text[0]" })).at(-1)).toBe("'b'");
  expect(heap.take().loaded).toEqual([]);
  expect((await valuesOf({ doc: steps.doc, a: steps.a, b: "doc.text[1]" })).at(-1)).toBe("'a'");
  expect(heap.take().loaded).toEqual(["doc"]);
});
