import { describe, expect, test } from "vitest";
import {
  errorsIn,
  makeProjectWithPackages,
  printedByNode,
  printedIn,
  programOf,
  ranIn,
  runAfterRestart,
} from "../support/modules-workspace.ts";
import { makeProject, writeTree } from "../support/project.ts";

/** The second step uses both the package and something that the package made in the first. */
const USES: [name: string, first: string, later: string][] = [
  [
    "papaparse",
    'import Papa from "papaparse"; const parsed = Papa.parse(\'a,b\\n1,"x,y"\', { header: true, dynamicTyping: true }); console.log(parsed.data)',
    'console.log(Papa.unparse(parsed.data), Papa.parse("1;2").meta.delimiter)',
  ],
  [
    "lodash",
    'import _ from "lodash"; const chain = _([1, 2, 3]).map((n) => n * 2), add = _.curry((a, b) => a + b)(1); console.log(_.groupBy([1.2, 1.4, 2], Math.floor), _.uniqueId())',
    'console.log(chain.sum(), add(2), _.uniqueId(), _.cloneDeep(new Map([[1, { a: [2] }]])), _.get({ a: [{ b: 1 }] }, "a[0].b"), _.template("<%= n %>!")({ n: 1 }))',
  ],
  [
    "lodash-es",
    'import { memoize, camelCase, isEqual, sortBy } from "lodash-es"; let calls = 0; const camel = memoize((text) => (calls++, camelCase(text))); console.log(camel("a b"))',
    'console.log(camel("a b"), calls, isEqual({ a: [1] }, { a: [1] }), sortBy([{ n: 2 }, { n: 1 }], "n"))',
  ],
  [
    "dayjs",
    'import dayjs from "dayjs"; import utc from "dayjs/plugin/utc.js"; import "dayjs/locale/de.js"; dayjs.extend(utc); const day = dayjs.utc("2024-01-31"); console.log(day.format())',
    'console.log(day.add(1, "month").locale("de").format("dddd D MMMM"), dayjs.isDayjs(day))',
  ],
  [
    "date-fns",
    'import { addDays, parse, setDefaultOptions } from "date-fns"; import { de } from "date-fns/locale/de"; setDefaultOptions({ locale: de }); const day = parse("3.3.2024", "d.M.y", new Date(0)); console.log(day.getMonth())',
    'import { format } from "date-fns/format"; console.log(format(addDays(day, 1), "EEEE d MMMM"))',
  ],
  [
    "zod",
    'import { z } from "zod"; const Row = z.object({ url: z.url(), n: z.number().min(1).default(2) }).describe("A row"); console.log(Row.parse({ url: "https://example.com" }))',
    'import { $ZodType } from "zod/v4/core"; console.log(Row.safeParse({ url: "no", n: 0 }).error.issues, Row instanceof $ZodType, Row.description, z.toJSONSchema(Row.pick({ n: true })))',
  ],
  [
    "d3-array",
    'import * as d3 from "d3-array"; const byDay = d3.group([{ d: new Date(0) }, { d: new Date(0) }], (row) => row.d), bin = d3.bin().thresholds(2); console.log(byDay)',
    "console.log(byDay.get(new Date(0)).length, bin([1, 2, 9]), d3.quantile([1, 2, 4], 0.75))",
  ],
  [
    "simple-statistics",
    'import * as ss from "simple-statistics"; const line = ss.linearRegressionLine(ss.linearRegression([[0, 1], [2, 5]])); console.log(ss.standardDeviation([1, 2, 4]))',
    "console.log(line(10), ss.ckmeans([1, 2, 8, 9], 2))",
  ],
  [
    "marked",
    'import { marked } from "marked"; marked.use({ renderer: { codespan: ({ text }) => `<tt>${text}</tt>` } }); console.log(marked.parse("# A *b*"))',
    'console.log(marked.parse("- `c` [d](http://e.test)\\n\\n| a |\\n| - |\\n| 1 |"))',
  ],
  [
    "js-yaml",
    'import * as yaml from "js-yaml"; const config = yaml.load("a: &x [1, true]\\nb: *x\\nc: |\\n  text"); console.log(config)',
    'console.log(yaml.dump(config), yaml.load("n: 0x10"))',
  ],
  [
    "csv-parse/sync",
    'import { parse, CsvError } from "csv-parse/sync"; const rows = parse("\\ufeffa,b\\r\\n1,é", { columns: true, bom: true, cast: true }); console.log(rows)',
    "try { parse('a,b\\n1') } catch (error) { console.log(rows, error instanceof CsvError, error.code, error.constructor.name) }",
  ],
  [
    "cheerio",
    'import * as cheerio from "cheerio"; const $ = cheerio.load("<ul><li>a &amp; b<li class=x>c</ul>"); $("li.x").text("é"); console.log($("li").first().text())',
    'console.log($("ul").append("<li>d").html(), $("li:nth-child(2)").attr("class"))',
  ],
  [
    "mathjs",
    'import * as math from "mathjs"; const m = math.matrix([[1, 2], [3, 4]]), f = math.compile("x ^ 2"); console.log(math.evaluate("2 inch to cm").toString())',
    'console.log(math.det(m), f.evaluate({ x: 3 }), math.bignumber(1).div(3).toFixed(20), math.derivative("x^2", "x").toString())',
  ],
  [
    "the standard library",
    'import { createHash } from "node:crypto"; import { EventEmitter } from "node:events"; const url = new URL("http://a.test/?a=1"), hash = createHash("md5").update("a"), bytes = Buffer.from("hi"), bus = new EventEmitter().on("n", console.log), stop = new AbortController(); stop.signal.onabort = () => console.log("stopped")',
    'url.searchParams.set("b", "2"); stop.abort(); bus.emit("n", url.href, hash.update("b").digest("hex"), bytes, stop.signal.reason.name)',
  ],
];

test.each(USES)(
  "%s gives Node's result in a step, and in a later one after a restart",
  { timeout: 180_000 },
  async (_name, first, later) => {
    const root = makeProjectWithPackages();
    expect(errorsIn(await runAfterRestart(root, programOf([first])))).toEqual([]);
    const report = await runAfterRestart(root, programOf([first, later]));
    expect(errorsIn(report)).toEqual([]);
    expect(printedIn(report)).toBe(await printedByNode(root, programOf([first, later])));
    expect(ranIn(report)).toEqual(["s2"]);
  },
);

describe("steps that merely use a module do not depend on each other", () => {
  test.each([
    [
      'import _ from "lodash"',
      (n) => `console.log(_.sortBy(_.chunk(_.range(${n}), 2), "length"), _.cloneDeep({ n: ${n} }))`,
    ],
    ['import { groupBy } from "lodash-es"', (n) => `console.log(groupBy([${n}], String))`],
    ['import dayjs from "dayjs"', (n) => `console.log(dayjs("2024-01-0${n}").format("D MMM"))`],
    [
      'import assert from "node:assert"',
      (n) =>
        `assert.deepEqual([${n}], [${n}]); console.log(new URL("http://a.test/${n}").href, Buffer.from("${n}").toString("hex"), structuredClone([${n}]), crypto.randomUUID().length)`,
    ],
  ])("%s", async (imports, use) => {
    const root = makeProjectWithPackages();
    expect(errorsIn(await runAfterRestart(root, programOf([imports, use(1), use(2)])))).toEqual([]);
    expect(ranIn(await runAfterRestart(root, programOf([imports, use(3), use(2)])))).toEqual(["s2"]);
  });
});

test("a package's inner state is tracked", async () => {
  const root = makeProjectWithPackages();
  const steps = (first: string) => programOf(['import _ from "lodash"', first, "console.log(_.uniqueId())"]);
  expect(printedIn(await runAfterRestart(root, steps("_.uniqueId()")))).toBe("2\n");
  expect(printedIn(await runAfterRestart(root, steps("_.uniqueId(); _.uniqueId()")))).toBe("3\n");
  expect(printedIn(await runAfterRestart(root, steps("_.uniqueId(); null.x")))).toBe("1\n");
});

test.each([
  ["a local module", "./a.ts", "b.js", { "a.ts": 'export { n } from "./b.js"' }],
  [
    "a package",
    "p",
    "node_modules/p/b.js",
    { "node_modules/p/package.json": {}, "node_modules/p/index.js": 'export { n } from "./b.js"' },
  ],
])("changing %s runs only its users", async (_name, specifier, changed, tree) => {
  const root = makeProject({ ...tree, [changed]: "export const n = 1" });
  const run = () =>
    runAfterRestart(root, programOf([`import { n } from "${specifier}"`, "1", "console.log(n)"]), {
      allow: { read: [root] },
    });
  expect(printedIn(await run())).toBe("1\n");
  expect(ranIn(await run())).toEqual([]);
  writeTree(root, { [changed]: "export const n = 2" });
  const report = await run();
  expect([printedIn(report), ranIn(report)]).toEqual(["2\n", ["s1", "s3"]]);
});

test("modules that import each other are restored together", async () => {
  const root = makeProject({
    "a.js": 'import { next } from "./b.js"; export let count = 0; export const bump = () => (count = next())',
    "b.js": 'import { count } from "./a.js"; export const next = () => count + 1',
  });
  const steps = ['import { bump } from "./a.js"; bump()', 'console.log(require("./b.js").next(), bump())'];
  const run = (count: number) => runAfterRestart(root, programOf(steps.slice(0, count)), { allow: { read: [root] } });
  expect(errorsIn(await run(1))).toEqual([]);
  const report = await run(2);
  expect([printedIn(report), ranIn(report)]).toEqual(["2 2\n", ["s2"]]);
});

test("a stored import is not reused once its grant is gone", async () => {
  const root = makeProject({ "a.json": "1" });
  const program = programOf(['console.log(require("./a.json"))']);
  expect(printedIn(await runAfterRestart(root, program, { allow: { read: [root] } }))).toBe("1\n");
  expect((await runAfterRestart(root, program)).steps[0]?.error?.message).toContain("--allow-read");
});
