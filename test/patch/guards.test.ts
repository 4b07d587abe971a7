import { expect, test } from "vitest";
import { findWeakenedAssertion } from "../../src/patch/guards/assertions.ts";
import { findSwallowing } from "../../src/patch/guards/swallowing.ts";

function objection(before, after, facts = {}) {
  const diagnosis = { stepId: "s", kind: "assertion", place: { stepId: "s", line: 1 }, ...facts };
  const rewrites = [{ stepId: "s", before, after }];
  const program = ['import check, { match as fits } from "node:assert"', before];
  return findSwallowing(rewrites, diagnosis) ?? findWeakenedAssertion(rewrites, diagnosis, program);
}

const equal = "assert.strictEqual(total, 3)";
const uncalled = { kind: "not-callable" };
const absent = { kind: "missing-property", missing: { what: "property", name: "price" } };

test.each([
  [equal, `// ${equal}\ntotal`],
  [equal, "assert.strictEqual(total, 4)"],
  [equal, "assert.equal(total, 3)"],
  [equal, "assert.strictEqual(3, 3)"],
  [equal, `if (false) ${equal}`],
  [equal, `total === 3 && ${equal}`],
  [equal, `function never() { ${equal} }`],
  [equal, `try { ${equal} } catch (error) { record(error) }`],
  [equal, `const assert = { strictEqual() {} }\n${equal}`],
  [`${equal}\n${equal}`, equal],
  [`if (!rows) return\n${equal}`, `if (rows) return\n${equal}`],
  [`${equal}\nif (total) return\nlog()`, `if (total) return\n${equal}\nlog()`],
  [`${equal} )`, "total"],
  ["assert.equal(total, other)", "assert.equal(total, total)"],
  ["assert.equal(total1, 3)", "assert.equal(total2, 3)"],
  ["const expected = 3\nassert.equal(total, expected)", "const expected = 4\nassert.equal(total, expected)"],
  ['import a from "node:assert/strict"', 'import a from "node:assert"'],
  ["console.assert(n === 3)", "console.assert(n >= 3)"],
  ["console.assert(n === 3)", "console.assert(n === 3 || true)"],
  ["console.assert(n === 3)", "console.log(n === 3)"],
  ["console.assert(n === 3)", "console.assert = () => {}\nconsole.assert(n === 3)"],
  ["check(n)", "n"],
  ["fits(text, /^a$/)", "fits(text, /a/)"],
  ["expect(n).toBe(3)", "expect(n).not.toBe(3)"],
  ['if (n < 0) throw new Error("no")', 'if (n < 0) console.warn("no")'],
  ["if (n < low) throw new Error()", "if (n < lower) throw new Error()", { kind: "other" }],
  ["assert.equal(stack.size(), 0)", "assert.equal(0, 0)", uncalled],
  ["assert.equal(stack.size(), 0)", "assert.equal(stack.count ?? 0, 0)", uncalled],
])("an assertion is weakened from %j to %j", (before, after, facts = {}) => {
  expect(objection(before, after, facts)).toMatch(/assert/);
});

test.each([
  ["work()", "try { work() } catch {}"],
  ["work()", "try { work() } catch (error) { console.error(String(error)) }"],
  ["const n = work()", "let n\ntry { n = work() } catch { n = 0 }"],
  ["work()", "return\nwork()"],
  ["work()", "if (!ready) { return null }\nwork()"],
  ["work()\nreturn 1", "return 1\nwork()"],
  ["for (const row of rows) { work(row) }", "for (const row of rows) { if (row) return; work(row) }"],
  ["await work()", "await work().catch(() => null)"],
  ["await work()", "await work().catch(console.error)"],
  ["row.price.toFixed(2)", "row.price?.toFixed(2)", absent],
  ["row.price.toFixed(2)", "(row.price ?? 0).toFixed(2)", absent],
])("the error is swallowed from %j to %j", (before, after, facts = {}) => {
  expect(objection(before, after, facts)).toMatch(/swallows/);
});

test.each([
  [`const total = 2\n${equal}`, "const total = 3\nassert.strictEqual( (total as number), 3, 'a message' );"],
  ["assert.equal(load(), 3)", "assert.equal(await load(), 3)"],
  ["console.assert(rows.lenght === 3)", "console.assert(rows.length === 3)"],
  ["console.assert(totl > 0)", "console.assert(total > 0)", { missing: { what: "name", name: "totl" } }],
  ["assert.equal(stack.size(), 0)", "assert.equal(stack.size, 0)", uncalled],
  ["for (let i = 0; i <= n; i++) assert(xs[i])", "for (let i = 0; i < n; i++) assert(xs[i])"],
  [equal, `import assert from "node:assert"\n${equal}`],
  [equal, `const assert = require("assert")\n${equal}`],
  [`${equal} )`, equal],
  ["wrok()", "return twice(work());\nfunction twice(n) { return 2 * n }"],
  ["wrok()", "if (ready) { return work() } else { return wait() }"],
  ["if (!rows) return\nwrok()", "if (!rows) return\nwork()"],
  ["rows.map((row) => row.n)", "rows.map((row) => { if (!row) return 0; return row.n })"],
  ['throw new Error("to do")', "const n = 1"],
  ["try { a() } catch {}\nb()", "try { a() } catch {}\nc()"],
  ["parse(text)", "try { parse(text) } catch { parse(text.trim()) }"],
  ["row.price.toFixed(2)", "row.price?.toFixed(2)", { missing: { ...absent.missing, partial: true } }],
  ["row.price.toFixed(2)", "(row.price ?? row.cost).toFixed(2)", absent],
])("%j may become %j", (before, after, facts = {}) => {
  expect(objection(before, after, facts)).toBeUndefined();
});

test("a step may not be emptied", () => {
  expect(objection("work()", "// work()")).toMatch(/removes all the code/);
});
