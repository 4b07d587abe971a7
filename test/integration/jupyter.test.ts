import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { makeFolder } from "../support/cli.ts";
import { SMALL } from "../support/report-programs.ts";

const EXAMPLE = readFileSync(join(import.meta.dirname, "../../examples/notebook/orders.ipynb"), "utf8");
const VALIDATE = `
import json, sys, warnings, nbformat
warnings.simplefilter("error")
for path in sys.argv[1:]:
    nbformat.validate(json.load(open(path, encoding="utf-8")))
    print(path)`;

/** A folder with a Jupyter of its own, in which the kernel is installed. */
async function withJupyter(files = {}) {
  const interpreter = process.env.ESG_TEST_PYTHON;
  if (!interpreter) throw new Error('Run these tests with "npm run test:integration".');
  const folder = makeFolder(files);
  const home = join(folder.root, "jupyter");
  const env = { JUPYTER_DATA_DIR: home, JUPYTER_CONFIG_DIR: home, JUPYTER_RUNTIME_DIR: home };
  expect(await folder.start(["kernel", "install"], { env }).ended).toMatchObject({ code: 0 });
  const python = (...args) =>
    promisify(execFile)(interpreter, args, { cwd: folder.root, env: { ...process.env, ...env } });
  return { ...folder, python };
}

test("the kernel passes jupyter_kernel_test, and is interrupted, restarted and shut down by Jupyter's client", async () => {
  const { python } = await withJupyter();
  const { stderr } = await python(join(import.meta.dirname, "jupyter/conformance.py"));
  expect(stderr).toMatch(/Ran 9 tests.*\n\nOK\n$/);
});

test("nbconvert executes the example, with the outputs that esg convert --run writes", async () => {
  const { python, esg, read } = await withJupyter({ "orders.ipynb": EXAMPLE });
  await python("-m", "jupyter", "nbconvert", "--execute", "--to", "notebook", "orders.ipynb", "--output", "theirs");
  await esg("convert", "orders.ipynb", "ours.ipynb", "--run");
  const outputsIn = (path) =>
    JSON.parse(read(path), (key, value) => (/^text/.test(key) ? [value].flat().join("") : value)).cells.flatMap(
      (cell) => cell.outputs ?? [],
    );
  expect(outputsIn("theirs.ipynb")).toMatchObject([
    { text: "Read 5 orders\n" },
    { data: { "text/html": expect.stringContaining("<td>South</td><td>2</td><td>240</td>") } },
    { data: { "text/html": expect.stringContaining("image/svg+xml") } },
  ]);
  expect(outputsIn("ours.ipynb")).toEqual(outputsIn("theirs.ipynb"));
});

test("every kind of notebook that esg writes is valid", async () => {
  const forms = '{ "application/json": [1], "image/png": "AA==", "text/html": "<b>", "text/markdown": "*" }';
  const old = { cell_type: "code", execution_count: null, metadata: {}, outputs: [], source: "1" };
  const { python, esg, read } = await withJupyter({
    "failing.js": SMALL,
    "empty.js": "",
    "odd.js": `// Opening\n// %% größe und mehr\n({ [Symbol.for("Jupyter.display")]: () => (${forms}) })\n// %% [raw]\n// r\n// %%\n`,
    "old.ipynb": JSON.stringify({ nbformat: 4, nbformat_minor: 2, metadata: {}, cells: [old, old] }),
  });
  await esg("convert", "failing.js", "fixed.ipynb");
  await esg("convert", "failing.js", "split.ipynb", "--split");
  await esg("fix", "--file", "fixed.ipynb");
  expect(read("fixed.ipynb")).not.toContain("totl");
  const written = ["fixed.ipynb", "split.ipynb"];
  for (const from of ["failing.js", "empty.js", "odd.js", "old.ipynb"]) {
    await esg("convert", from, `${from}.ipynb`, "--run");
    written.push(`${from}.ipynb`);
  }
  expect(read("failing.js.ipynb")).toContain('"ename": "TypeError"');
  expect((await python("-c", VALIDATE, ...written)).stdout.trim().split("\n")).toEqual(written);
});
