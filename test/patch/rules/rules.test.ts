import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Session } from "../../../src/engine/session.ts";
import { proposeRulePatches } from "../../../src/patch/rules/index.ts";
import { diagnose, viewOf } from "../../../src/workspace/diagnose/diagnose.ts";
import { textOf } from "../../support/failing-programs.ts";

let engine: Session;
beforeAll(async () => {
  const tools = { user: { effect: "pure", run: (id) => ({ name: `user${id}` }) } };
  engine = await Session.open({ root: join(import.meta.dirname, "../../.."), tools });
});
afterAll(() => engine.close());

async function propose(steps: Record<string, string>) {
  await engine.revisions.commit(engine.program.load(textOf(steps)), { type: "load" });
  await engine.run();
  return proposeRulePatches(await diagnose(engine), await viewOf(engine));
}

const GET = "const get = async (n) => ({ n })";
const ROWS = "const rows = [{ price: 5 }]";

// biome-ignore format: one case a row
test.each([
  ["a name", { a: "const total = 1", b: "totl + totl // totl" }, { b: "total + total // totl" }],
  ["a name's case", { a: "const userId = 1", b: "userID" }, { b: "userId" }],
  ["a local name in a function above", { a: "const f = (item) => itme", b: "f(1)" }, { a: "const f = (item) => item" }],
  ["a built-in's name", { a: "consle.log(1)" }, { a: "console.log(1)" }],
  ["a declaration that every reader spells otherwise", { a: "const limmit: number = 1", b: "limit", c: "limit + 1" }, { a: "const limit: number = 1" }],
  ["a property", { a: ROWS, b: "rows.map((r) => r.prcie.toFixed() + r.prcie)" }, { b: "rows.map((r) => r.price.toFixed() + r.price)" }],
  ["a destructured property", { a: ROWS, b: "const { prcie } = rows[0]; prcie.toFixed()" }, { b: "const { price: prcie } = rows[0]; prcie.toFixed()" }],
  ["a property that gave NaN above", { a: ROWS, b: "const net = rows[0].prcie * 2", c: "console.assert(net === 10)" }, { b: "const net = rows[0].price * 2" }],
  ["a method", { a: "[1].include(1)" }, { a: "[1].includes(1)" }],
  ["a static method", { a: "JSON.stringfy(1)" }, { a: "JSON.stringify(1)" }],
  ["an await in place", { a: GET, b: "const n = get(1).n.toFixed()" }, { b: "const n = (await get(1)).n.toFixed()" }],
  ["an await above", { a: "const u = tools.user(1)", b: "u.name.trim()" }, { a: "const u = await tools.user(1)" }],
  ["an await in a function", { a: GET, b: "async function f() { const r = get(1); return r.n.toFixed() }", c: "await f()" }, { b: "async function f() { const r = await get(1); return r.n.toFixed() }" }],
  ["an async map", { a: GET, b: "const all = [1].map(get)", c: "all[0].n.toFixed()" }, { b: "const all = await Promise.all([1].map(get))" }],
  ["a second await that would fail in silence", { a: GET, b: "const x = get(1)", c: "const y = get(2)", d: "`${x.n.toFixed()} ${y.n}`" }, { b: "const x = await get(1)", c: "const y = await get(2)" }],
  ["an await below the failure", { a: GET, b: "const x = get(1); x.n.toFixed(); const y = get(2); `${y.n}`" }, { b: "const x = await get(1); x.n.toFixed(); const y = await get(2); `${y.n}`" }],
  ["an await, but not of a promise that is awaited later", { a: GET, b: "const x = get(1), p = get(2); x.n.toFixed(); await p" }, { b: "const x = await get(1), p = get(2); x.n.toFixed(); await p" }],
  ["an import of a built-in", { a: "path.join('a', 'b')" }, { a: "import path from \"node:path\";\npath.join('a', 'b')" }],
  ["an import, under a directive", { a: "'use strict';\ncreateHash('md5')" }, { a: "'use strict';\nimport { createHash } from \"node:crypto\";\ncreateHash('md5')" }],
  ["an import of a package", { a: "dayjs(0).year()" }, { a: "import dayjs from \"dayjs\";\ndayjs(0).year()" }],
  ["a const", { a: "const n = 0", b: "n += 1" }, { a: "let n = 0" }],
  ["a loop's const", { a: "for (const i = 0; i < 2; i++);" }, { a: "for (let i = 0; i < 2; i++);" }],
  ["a const that a function assigns", { a: "const n = 0", b: "function up() { n++ }", c: "up()" }, { a: "let n = 0" }],
])("mends %s", async (_, steps, mended) => {
  const [patch] = await propose(steps);
  expect(Object.fromEntries(patch?.edits.map((edit) => [edit.stepId, edit.source.trimEnd()]) ?? [])).toEqual(mended);
  for (const [id, source] of Object.entries(mended)) await engine.revisions.commit(engine.program.set(id, source), { type: "set", id });
  expect((await engine.run()).ok).toBe(true);
});

// biome-ignore format: one case a row
test.each([
  ["the definer up", { a: "1", b: "const y = x + 1", c: "const x = 2" }, { stepId: "c", after: "a" }],
  ["the reader down, where the definer needs a step between", { a: "const y = x + 1", b: "const k = 1", c: "const x = k" }, { stepId: "a", after: "c" }],
])("moves %s", async (_, steps, move) => {
  expect((await propose(steps))[0]?.edits).toEqual([{ type: "move", ...move }]);
});

// biome-ignore format: one case a row
test.each([
  ["a singular for a plural", { a: "const orders = [1]", b: "String(order)" }],
  ["another word", { a: "const rate = 1", b: "date + 1" }],
  ["another suffix", { a: "const minX = 1, total1 = 1", b: "minY + total2" }],
  ["two near names", { a: "const total = 1, totel = 2", b: "totl" }],
  ["a name for the one being declared", { a: "const total = 1", b: "const total = totl + 1" }],
  ["a name that is out of scope", { a: "const userId = 1; { const userID = 2 }", b: "userID" }],
  ["a shorthand key", { a: "const total = 1", b: "const o = { totl }" }],
  ["a property with another name", { a: "const rows = [{ cost: 5 }]", b: "rows[0].price.toFixed()" }],
  ["a property that other rows have", { a: "const rows = JSON.parse('[{\"color\":1},{\"colour\":2}]')", b: "rows.map((r) => r.color.toFixed())" }],
  ["a property that a later row has", { a: "const rows = JSON.parse('[{\"colour\":1},{\"colour\":1,\"color\":2}]')", b: "rows.map((r) => r.color.toFixed())" }],
  ["a property that was deleted", { a: "const o = { userId: 1, userID: 2 }", b: "delete o.userID", c: "o.userID.toFixed()" }],
  ["a property that a passing step misreads too", { a: ROWS, b: "console.log(rows[0].prcie)", c: "rows[0].prcie.toFixed()" }],
  ["an await in a function that is not async", { a: GET, b: "[1].map((n) => get(n).n.toFixed())" }],
  ["a promise that is also used as one", { a: GET, b: "const p = get(1)", c: "p.then(() => {})", d: "p.n.toFixed()" }],
  ["an array called path", { a: "path.join(' > ')" }],
  ["a variable with a package's name", { a: "events.length + 1" }],
  ["a function that many modules export", { a: "format(1)" }],
  ["a package that is not installed", { a: "moment().year()" }],
  ["a member that the module lacks", { a: "util.slugify('a')" }],
  ["an assignment meant as a comparison", { a: "const n = 0", b: "if (n = 1) console.log(n)" }],
  ["a constant in capitals", { a: "const LIMIT = 0", b: "LIMIT = 1" }],
  ["a loop variable, whose change would be lost", { a: "const xs = [1]; for (const x of xs) x = x * 2" }],
  ["a value that later steps fill in", { a: "console.log(xs.length)", b: "const xs = []", c: "xs.push(1)" }],
  ["a value that later steps fill in through an alias", { a: "console.log(xs.length)", b: "const xs = [], ys = xs", c: "ys.push(1)" }],
  ["a name that two later steps define", { a: "x", b: "const x = 1", c: "const x = 2" }],
  ["a move past a step that matters to both", { k: "let k = 1", a: "x + k", b: "k = 2", c: "const x = k" }],
])("proposes nothing for %s", async (_, steps) => {
  expect(await propose(steps)).toEqual([]);
});
