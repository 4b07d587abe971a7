import { expect, test } from "vitest";
import { measure } from "../../eval/measure.ts";
import { PARTS, readPrograms } from "../../eval/programs.ts";
import { fenced, useServer } from "../support/fix.ts";

test("the set has at least 60 programs, a third held out, and half with the fault above the failure", () => {
  const all = PARTS.flatMap(readPrograms);
  expect(new Set(all.map(({ broken }) => broken)).size).toBeGreaterThanOrEqual(60);
  expect(readPrograms("held-out").length / all.length).toBeCloseTo(1 / 3, 1);
  expect(all.filter(({ fault, fails }) => fault !== fails).length * 2).toBe(all.length);
  expect(all.filter(({ broken, correct, fault }) => broken === correct || !broken.includes(`%% ${fault}\n`))).toEqual(
    [],
  );
});

test("a model's patch is judged by the program's output", async () => {
  const program = readPrograms("tuning").find(({ name }) => name === "unique-tags");
  await useServer([fenced("const labels = [...seen].map((tag) => `#${tag}`)"), fenced("const labels = []")]);
  for (const verdict of ["right", "wrong"]) {
    expect(await measure(program, { withModel: true })).toMatchObject({
      rules: "none",
      model: { verdict, requests: 1 },
    });
  }
});
