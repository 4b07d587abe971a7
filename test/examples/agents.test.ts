import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { makeFolder } from "../support/cli.ts";
import { call, exec, startOpenAI } from "../support/providers.ts";

const pathOf = (name: string) => join(import.meta.dirname, "../../examples/agents", name);

/** Each agent is told apart by words in its system prompt, and has its own replies. "" takes the rest. */
async function runExample(name: string, scripts: Record<string, unknown[]>) {
  const server = await startOpenAI(({ body }) => {
    const role = Object.keys(scripts).find((words) => body.messages[0].content.includes(words));
    return scripts[role].shift();
  });
  const { code, stdout, stderr } = await makeFolder().start([], { script: pathOf(name), env: server.env }).ended;
  expect(code, stderr).toBe(0);
  expect(server.faults).toEqual([]);
  expect(Object.values(scripts).flat()).toEqual([]);
  return { stdout, prompts: server.requests.map(({ prompt }) => prompt) };
}

const edit = (id: string, code: string) => call("edit_step", { id, code });

test.each(["single.ts", "openai-loop.ts", "vercel-ai.ts"])("%s builds and edits a program", async (name) => {
  const { stdout, prompts } = await runExample(name, {
    "": [exec("n", "const n = 1"), exec("twice", "n * 2"), edit("n", "const n = 21"), "It is 42."],
  });
  expect(stdout).toMatch(/It is 42\.\n\/\/ %% n\nconst n = 21\n+\/\/ %% twice/);
  expect(prompts.at(-1)).toContain("value: 42");
  expect(readFileSync(pathOf(name), "utf8").split("\n").length).toBeLessThan(40);
});

test("the writer goes on until the reviewer, who cannot edit, approves", async () => {
  const { stdout, prompts } = await runExample("writer-reviewer.ts", {
    "You are the reviewer": [
      edit("median", ""),
      call("inspect", { expression: "median([3, 1, 2])" }),
      "Sort first.",
      "APPROVED",
    ],
    "": [
      exec("median", "const median = (xs) => xs[xs.length >> 1]"),
      "Written.",
      edit("median", "const median = (xs) => xs.toSorted((a, b) => a - b)[xs.length >> 1]"),
      "Sorted now.",
    ],
  });
  expect(prompts[3]).toContain("There is no such tool");
  expect(prompts[5]).toContain("The reviewer says: Sort first.");
  expect(stdout).toMatch(/^done: Sorted now\..*toSorted/s);
});

test("the solver hears from its scorers", async () => {
  const { stdout, prompts } = await runExample("solver-scorers.ts", {
    "You are the judge": ["PASS", "PASS"],
    "": [
      exec("slugify", "const slugify = (title) => title.toLowerCase()"),
      "Written.",
      edit("slugify", "const slugify = (title) => title.toLowerCase().match(/\\w+/g).join('-')"),
      "Mended.",
    ],
  });
  expect(stdout).toMatch(/^attempt 1: correct: .*\nattempt 2: passed\n/);
  expect(prompts[3]).toMatch(/Write slugify.*Mend these faults/s);
});

test("the supervisor steers, and stops", async () => {
  const { stdout, prompts } = await runExample("supervisor.ts", {
    "You are the supervisor": ["STEER: Use BigInt.", "STOP: It does not listen."],
    "": [1, 2, 3, 4].map((n) => exec(`try${n}`, `const f${n} = ${n}`)),
  });
  expect(prompts[2]).toContain("const f2 = 2");
  expect(prompts[3]).toContain("Your supervisor says: Use BigInt.");
  expect(stdout).toMatch(/^stopped: It does not listen\./);
});

test("the best of three forks is adopted, with its results", async () => {
  const pick = (weights: string) => [
    exec("pick", `const picked = weights.filter((w) => [${weights}].includes(w))`),
    "Picked.",
  ];
  const { stdout } = await runExample("best-of-n.ts", {
    "greedy choice": pick("31, 26, 17"),
    "dynamic programming": pick("31, 26, 19"),
    "random search": pick("31, 26, 22"),
  });
  expect(stdout).toMatch(
    /^greedy choice: 74\ndynamic programming: 76\nrandom search: 0\nSteps run again: 0\n.*31, 26, 19\]\.inc/s,
  );
});
