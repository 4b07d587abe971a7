import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Program } from "../../src/program/program.ts";

const piece = fc.constantFrom(
  "a",
  "f(1)",
  "\n",
  "\n",
  " ",
  "`",
  "${",
  "}",
  "/*",
  "*/",
  "'",
  "/",
  "\\",
  "//",
  "#!",
  "\uFEFF",
);
const marker = fc.constantFrom("\n// %%\n", "\n//%% k=1\r\n", "\n// %% x\n", "\n// %% [md]\n", "\n// %%");
const join = (parts) => parts.join("");
const code = fc.array(fc.oneof({ arbitrary: piece, weight: 12 }, marker), { maxLength: 5 }).map(join);
const file = fc.array(fc.oneof({ arbitrary: piece, weight: 2 }, marker), { maxLength: 12 }).map(join);
const edit = fc.record({
  kind: fc.constantFrom("set", "set", "add", "remove", "prose", "load"),
  target: fc.nat(),
  after: fc.option(fc.option(fc.nat()), { nil: undefined, freq: 2 }),
  code,
  file,
});
const shape = (program) => program.steps.map(({ id, source }) => [id, source]);
const REFUSALS = ["marker-in-step", "unclosed-step", "duplicate-step", "invalid-step-id"];

function apply(program, { kind, target, after, code, file }) {
  const idAt = (index) => program.steps[index % program.steps.length]?.id;
  const place = { after: typeof after === "number" ? idAt(after) : after };
  const id = (kind !== "add" && idAt(target)) || program.nextId();
  try {
    if (kind === "load") return { next: program.load(file) };
    if (kind === "prose") return { next: program.addMarkdown(code, place) };
    return { id, next: kind === "remove" && idAt(target) ? program.remove(id) : program.set(id, code, place) };
  } catch (error) {
    if (!REFUSALS.includes(error.code)) throw error;
    return { next: program };
  }
}

test("after any edits, the text reads back as the same steps, and no key is shared", async () => {
  const property = fc.property(file, fc.array(edit, { maxLength: 8 }), (text, edits) => {
    let program = apply(Program.empty, { kind: "load", file: text }).next;
    for (const each of edits) {
      const { id, next } = apply(program, each);
      const reread = Program.empty.load(next.text);
      expect(shape(reread)).toEqual(shape(next));
      expect(reread.cells).toEqual(next.cells);
      expect(Program.fromJSON(next.toJSON()).steps).toEqual(next.steps);
      expect(next.steps.map((step) => next.indexOf(step.id))).toEqual([...next.steps.keys()]);
      const keys = [...next.steps, ...next.toJSON().retired].map((step) => step.key);
      expect(new Set(keys).size).toBe(keys.length);
      const untouched = each.kind === "load" ? [] : program.steps.filter((step) => step.id !== id);
      for (const step of untouched) expect(next.step(step.id)).toBe(step);
      program = next;
    }
  });
  await fc.assert(property, { seed: 1, numRuns: Number(process.env.ESG_PROPERTY_RUNS ?? 1_000) });
});
