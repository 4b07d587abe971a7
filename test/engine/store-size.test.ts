import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, test } from "vitest";
import { open, ranIn, stepOf } from "../support/workspace.ts";

/** The sizes of the stored records, and the size of all blobs. */
function sizesIn({ root }) {
  using database = new DatabaseSync(join(root, ".esg/test.db"), { readOnly: true });
  const records = database.prepare("SELECT length(value) AS size FROM documents WHERE collection = 'records'").all();
  const { blobs } = database.prepare("SELECT total(length(bytes)) AS blobs FROM blobs").get();
  return { records: records.map(({ size }) => size), blobs };
}

test("the record of a step that adds to an array does not grow with the array", async () => {
  const session = await open();
  const steps = Array.from({ length: 120 }, (_, at) => [`s${at}`, `const x${at} = { at: ${at} }; all.push(x${at})`]);
  await session.run({ all: "const all = []", ...Object.fromEntries(steps) });
  const { records } = sizesIn(session);
  expect(records.length).toBe(121);
  expect(Math.max(...records)).toBeLessThan(2_500);
});

const body = (length) => `const body = "ab".repeat(${length / 2})`;
const many = (source) => Object.fromEntries(Array.from({ length: 12 }, (_, at) => [`s${at}`, source(at)]));

test.each([
  ["values", { a: "const rows = Array.from({ length: 50 }, (_, at) => ({ at, body }))" }, "rows.map((r) => r.body)"],
  ["equal copies", { a: 'const rows = Array.from({ length: 50 }, () => body.split("").join(""))' }, "rows"],
  [
    "keys",
    { a: "const rows = Array.from({ length: 50 }, (_, at) => [new Map([[body, at]]), { [body]: 1, ['k' + at]: 2 }])" },
    "rows.flatMap(([map, record]) => [...map.keys(), Object.keys(record)[0]])",
  ],
  [
    "later changes",
    { a: "const rows = []", ...many((at) => `rows.push({ at: ${at}, body })`) },
    "rows.map((r) => r.body)",
  ],
  ["other names", many((at) => `const v${at} = [${at}, body], w${at} = body`), "[v0[1], v11[1], w5]"],
])("a long string is stored once: %s", async (_, steps, found) => {
  const session = await open();
  const program = { body: body(100_000), ...steps };
  await session.run(program);
  const { records, blobs } = sizesIn(session);
  expect(records.reduce((sum, size) => sum + size, blobs)).toBeLessThan(150_000);
  await session.workspace.gc();
  await session.restart();
  const report = await session.run({ ...program, check: `[...new Set(${found})].map((text) => text === body)` });
  expect([ranIn(report), stepOf(report, "check").value]).toEqual([["check"], "[ true ]"]);
});

test("strings of any length that repeat, or differ in one place, come back as they were", async () => {
  const session = await open();
  const program = {
    make: `const make = () => [63, 64, 300, 4095, 4096, 20000].flatMap((length) =>
      Array.from({ length: 210 }, (_, at) => "x".repeat(length >> 1).concat("\\ud800", at % 70).padEnd(length, "é")))`,
    texts: "const texts = make()",
  };
  await session.run(program);
  expect(sizesIn(session).blobs).toBeLessThan(4_000_000);
  await session.restart();
  const report = await session.run({ ...program, check: "make().every((text, at) => text === texts[at])" });
  expect([ranIn(report), stepOf(report, "check").value]).toEqual([["check"], "true"]);
});

test("values that share a string fit the memory after a restart as they did before", async () => {
  const session = await open({ limits: { memoryMb: 32 } });
  const names = Array.from({ length: 30 }, (_, at) => `v${at}`);
  const program = {
    body: body(1_500_000),
    rows: "const rows = Array.from({ length: 100 }, () => ({ body }))",
    ...Object.fromEntries(names.map((name, at) => [name, `const ${name} = { at: ${at}, body }; rows.push(${name})`])),
  };
  expect((await session.run(program)).ok).toBe(true);
  for (const [list, count] of [
    ["rows", "130"],
    [`[${names}]`, "30"],
  ]) {
    await session.restart();
    const report = await session.run({ ...program, check: `${list}.filter((row) => row.body === body).length` });
    expect([ranIn(report), stepOf(report, "check").value]).toEqual([["check"], count]);
  }
});

test.each([
  ["an array", "Array.from({ length: 20_000 }, (_, at) => at)", "c[0] = c[9000] = -1; c.push(-2)", "c.join()"],
  ["an array that shrinks", "Array.from({ length: 20_000 }, (_, at) => at)", "c[0] = -1; c.length -= 3", "c.join()"],
  ["a Map", "new Map(Array.from({ length: 9000 }, (_, at) => [at, at]))", "c.set(0, -1).set(-2, 1)", "[...c].join()"],
  [
    "a dictionary",
    'Object.fromEntries(Array.from({ length: 9000 }, (_, at) => ["k" + at, at]))',
    "c.k0 = -1; c.last = 1",
    "JSON.stringify(c)",
  ],
  ["a buffer", "Uint8Array.from({ length: 2e6 }, (_, at) => at % 251)", "c[0] = c[c.length - 1] = 255", "c.join()"],
])("a change at both ends of %s does not store its middle", async (_, make, change, text) => {
  const session = await open();
  const program = { make: `const c = ${make}` };
  await session.run(program);
  const before = sizesIn(session).blobs;
  await session.run({ ...program, change });
  expect(sizesIn(session).blobs - before).toBeLessThan(before / 10);
  await session.restart();
  const check = `${text} === ((c) => { ${change}; return ${text} })(${make})`;
  const report = await session.run({ ...program, change, check });
  expect([ranIn(report), stepOf(report, "check").value]).toEqual([["check"], "true"]);
});
