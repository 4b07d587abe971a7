import { expect, test } from "vitest";
import { errorsIn, printedByNode, printedIn, programOf, ranIn, runAfterRestart } from "../support/modules-workspace.ts";
import { makeProject } from "../support/project.ts";

const TREE = {
  "counter.mjs":
    "export let n = 0, format = () => 'old'; export const fixed = 1; export function up() { n++; format = () => 'new' }\nexport { n as default }",
  "index.mjs": "export * from './counter.mjs'; export { n as passed } from './counter.mjs'",
  "old.cjs": "exports.copied = 0; exports.bump = () => exports.copied++",
};
const IMPORTS = `import first, { n, up, format, fixed } from "./counter.mjs"
import { n as starred, passed } from "./index.mjs"
import { copied, bump } from "./old.cjs"
const read = () => n`;
const SHOW = "console.log(first, n, starred, passed, read(), format(), typeof n, { n }, fixed, copied)";
const options = { allow: { read: ["."] } };

test("an import follows its module's variable as in Node, through edits and restarts", async () => {
  const root = makeProject(TREE);
  const edits = [
    [`up(); bump(); ${SHOW}`, ["s1", "s2", "s3"]],
    ["up(); up()", ["s2", "s3"]],
    ["0", ["s2", "s3"]],
  ];
  for (const [change, ran] of edits) {
    const program = programOf([IMPORTS, change, SHOW]);
    const report = await runAfterRestart(root, program, options);
    expect([errorsIn(report), printedIn(report), ranIn(report)]).toEqual([[], await printedByNode(root, program), ran]);
  }
});

test("such an import cannot be assigned to, but its name can be declared again", async () => {
  const attempts = ["n = 5", "n++", "[n] = [5]", "eval('n = 5')"].map(
    (code) => `try { ${code} } catch (error) { console.log(error.message) }`,
  );
  const steps = [IMPORTS, ...attempts, "up(); const n = passed; up(); console.log(n, passed)"];
  expect(printedIn(await runAfterRestart(makeProject(TREE), programOf(steps), options))).toBe(
    `${"Assignment to constant variable.\n".repeat(attempts.length)}1 2\n`,
  );
});
