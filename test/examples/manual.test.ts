/** Runs the manual's examples, as its pages have them, in a project that has the built package installed. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { marked } from "marked";
import { describe, expect, test } from "vitest";
import { makeFolder } from "../support/cli.ts";

const repository = join(import.meta.dirname, "../..");
const INSTALLED = {
  "node_modules/esg": { link: repository },
  "node_modules/.bin": { link: join(repository, "node_modules/.bin") },
};

const readBlocks = (page: string, language: string) =>
  marked
    .lexer(readFileSync(join(repository, page), "utf8"))
    .flatMap((token) => (token.type === "code" && token.lang === language ? [token.text as string] : []));

const isSteps = (code: string) => code.startsWith("// %%");
const isScript = (code: string) => /^import .* from "esg";$/m.test(code);

/** An example says what it prints in a comment after each `console.log`, or on the line below it. */
const findPromised = (code: string) =>
  [...code.matchAll(/console\.log\(.*\);\s+\/\/ (.*)/g)].map(([, line]) => `${line}\n`).join("");

describe.each(["README.md", "docs/library.md", "docs/effects.md"])("%s", (page) => {
  const blocks = readBlocks(page, "js").filter((code) => !isSteps(code));

  test("has examples, and each is a whole script", () => {
    expect(blocks).not.toEqual([]);
    expect(blocks.filter((code) => !isScript(code))).toEqual([]);
  });

  test.each(blocks.map((code, index) => [index + 1, code]))("example %i prints what it says", async (_, code) => {
    const promised = findPromised(code);
    expect(promised).not.toBe("");
    const folder = makeFolder({ ...INSTALLED, "example.mjs": code, "inbox/new.txt": "hello" });
    // A reader who runs an example again finds the store that the first run left.
    for (let runs = code.includes("store:") ? 2 : 1; runs > 0; runs--) {
      const { code: status, stdout, stderr } = await folder.start([], { script: "example.mjs" }).ended;
      expect(status, stderr).toBe(0);
      expect(stdout).toBe(promised);
    }
    if (code.includes("move_file")) expect(folder.read("inbox/done.txt")).toBe("hello");
  });
});

test("the README's program, once edited, gives the report that is shown", async () => {
  // A saving of under a millisecond is not printed.
  const withoutTimes = (text: string) => text.trim().replace(/(;? +saved)? +[\d.]+ m?s\b/g, "");
  const [program] = readBlocks("README.md", "js").filter(isSteps);
  const [shown] = readBlocks("README.md", "console");
  const folder = makeFolder({ "steps.js": program });
  await folder.esg("run", "steps.js");
  folder.write({ "steps.js": program.replace("-= 10", "-= 20") });
  const { stdout } = await folder.esg("run", "steps.js");
  expect(withoutTimes(stdout)).toBe(withoutTimes(shown));
});
