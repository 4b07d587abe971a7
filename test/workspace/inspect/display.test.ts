import { afterAll, expect, test } from "vitest";
import { Workspace } from "../../../src/workspace/workspace.ts";

const workspace = await Workspace.open();
afterAll(() => workspace.close());

async function display(code) {
  const report = await workspace.exec(code);
  expect(report.error).toBeUndefined();
  return workspace.internal.display(report);
}
const offering = (bundle) => display(`({ [Symbol.for("Jupyter.display")]: async () => (${bundle}) })`);

test("rows become a table whose cells are text", async () => {
  const { data } = await display('const rows: object[] = [{ "<a>": "<b>" }, { n: [1] }]; rows');
  expect(data["text/html"]).toContain("<th>&lt;a&gt;</th><th>n</th>");
  expect(data["text/html"]).toContain("<td>&lt;b&gt;</td><td></td></tr><tr><th>1</th><td></td><td>[ 1 ]</td>");
  expect((await display("Array.from({ length: 60 }, (_, n) => ({ n }))")).data["text/html"]).toContain("50 of 60 rows");
});

test("a value that is returned is the one that is shown", async () => {
  await workspace.exec("const early = [{ at: 'early' }], late = [{ at: 'late' }]");
  expect((await display("return early")).data["text/html"]).toContain("<td>early</td>");
  expect(await display("if (early) return early; late")).toEqual({});
});

test("an expression with effects shows the value that it had, and has them once", async () => {
  await workspace.exec("const pages = [[{ r: 'first' }], [{ r: Math.random() }]]");
  await workspace.exec("const last = pages[1][0].r");
  expect((await display("pages.pop()")).data["text/html"]).toContain(`<td>${await workspace.get("last")}</td>`);
  expect(await workspace.get("pages")).toHaveLength(1);
  const { data } = await display("const r = Math.random(); [{ r }]");
  expect(data["text/html"]).toContain(`<td>${await workspace.get("r")}</td>`);
});

test.each(["[1, 2]", "'[ { text } ]'", "[{ a: 1 }, 2]", "[{}]", "new Map()", "const quiet = [{ a: 1 }]"])(
  "%s has no rich form",
  async (code) => expect(await display(code)).toEqual({}),
);

test("what a value offers cannot run or load anything", async () => {
  const { data, warning } = await offering(`{
    "text/html": '"><script>1</script>', "text/markdown": "a < b <img> ![x](y)", "image/png": new Uint8Array([1, 2]),
    "application/json": { a: 1 }, "application/javascript": "1", "image/gif": '"><b>' }`);
  expect(data).toEqual({
    "text/html": expect.stringMatching(/^<iframe sandbox="" [^<>]*><\/iframe>$/),
    "text/markdown": "a < b &lt;img> !&#91;x](y)",
    "image/png": "AQI=",
    "application/json": { a: 1 },
  });
  expect(warning).toContain("Not shown: application/javascript, image/gif");
  expect((await offering('{ "image/svg+xml": "<svg/>" }')).data["text/html"]).toMatch(/^<img [^<]*>$/);
});

test("a display that throws is a warning", async () => {
  expect(await offering("nope")).toEqual({ warning: expect.stringContaining("nope is not defined") });
});
