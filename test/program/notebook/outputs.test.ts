import { afterAll, expect, test } from "vitest";
import { failureOf } from "../../../src/program/notebook/outputs.ts";
import { Workspace } from "../../../src/workspace/workspace.ts";

const workspace = await Workspace.open();
afterAll(() => workspace.close());
const helper = "function check(cause) {\n  throw new RangeError('bad', { cause })\n}";
await workspace.exec(helper, { id: "my (helper)" });

async function tracebackOf(source) {
  const cells = { own: { source, offset: 0, label: "own" }, "my (helper)": { source: helper, offset: 1, label: "it" } };
  return failureOf(await workspace.exec(source, { id: "own" }), (id) => cells[id]).traceback;
}

test("each frame is quoted from its cell", async () => {
  expect(await tracebackOf("1\ncheck()")).toEqual([
    "RangeError: bad",
    "In check, in it:",
    "  3 |   throw new RangeError('bad', { cause })",
    "              ^",
    "In this cell:",
    "  2 | check()",
    "      ^",
  ]);
});

test.each([
  ["check(new TypeError('a', { cause: 'b' }))", ["TypeError: a", "'b'"]],
  ["check(Object.assign(new Error('gone'), { code: 'ENOENT' }))", ["Error: gone (ENOENT)"]],
  ["check({ status: 404 })", ["{ status: 404 }"]],
  ["const loop = new Error('loop'); loop.cause = loop; check(loop)", ["Error: loop"]],
  ["check({ name: 'E', message: 'm', get cause() { throw 1 } })", ["E: m"]],
  [
    "const more = () => ({ name: 'E', message: 'm', get cause() { return more() } }); check(more())",
    Array(5).fill("E: m"),
  ],
])("the causes of %s", async (source, causes) => {
  const lines = (await tracebackOf(source)).filter((line) => line.startsWith("Caused by: "));
  expect(lines).toEqual(causes.map((cause) => `Caused by: ${cause}`));
});
