/** `npm run eval:repair -- [--part tuning|held-out] [--only NAME] [--verbose] [--no-model]` */
import { parseArgs } from "node:util";
import { resolveEndpoint } from "../src/llm/settings.ts";
import { type Measured, measure, type Verdict } from "./measure.ts";
import { longProgram, PARTS, readPrograms } from "./programs.ts";

const { values: flags } = parseArgs({
  allowNegative: true,
  options: {
    part: { type: "string" },
    only: { type: "string", multiple: true },
    verbose: { type: "boolean" },
    model: { type: "boolean", default: true },
  },
});
const parts = PARTS.filter((part) => !flags.part || part === flags.part);
if (parts.length === 0) {
  console.error(`--part must be ${PARTS.join(" or ")}.`);
  process.exit(2);
}
const MODEL_VARIABLES = ["OPENAI_API_KEY", "OPENAI_BASE_URL", "ESG_MODEL"];
const withModel = flags.model && MODEL_VARIABLES.some((name) => process.env[name]?.trim());

const sum = (numbers: number[]): number => numbers.reduce((a, b) => a + b, 0);
const percent = (part: number, whole: number): string => (whole ? `${Math.round((100 * part) / whole)}%` : "-");
const isBlamed = ({ suspects, fault }: Measured): boolean => suspects[0] === fault;
const isWrong = (verdict?: Verdict): boolean => verdict === "wrong" || verdict === "partial";

function share(rows: Measured[], holds: (row: Measured) => boolean): string {
  const count = rows.filter(holds).length;
  return `${count}/${rows.length} (${percent(count, rows.length)})`;
}

function summarise(rows: Measured[]): Record<string, string> {
  const above = rows.filter((row) => row.above);
  const sent = sum(rows.map((row) => row.promptChars));
  const figures = {
    "Step at fault is the first suspect": share(rows, isBlamed),
    "... where it is above the failing step": share(above, isBlamed),
    "Step at fault is in the prompt": share(rows, (row) => row.inPrompt),
    "Repaired without a model": share(rows, (row) => row.rules === "right"),
    "Wrong patch from a rule kept": share(rows, (row) => isWrong(row.rules)),
    "Mean prompt, in characters": String(Math.round(sent / rows.length)),
    "... against the whole program": percent(sent, sum(rows.map((row) => row.wholeChars))),
  };
  if (!withModel) return figures;
  const asked = rows.filter((row) => row.model);
  const costs = asked.map((row) => row.model?.costUsd ?? Number.NaN);
  return {
    ...figures,
    [`Repaired by ${resolveEndpoint().model}, of the rest`]: share(asked, (row) => row.model?.verdict === "right"),
    "Passes with other output": share(asked, (row) => row.model?.verdict === "wrong"),
    Requests: String(sum(asked.map((row) => row.model?.requests ?? 0))),
    Cost: Number.isNaN(sum(costs)) ? "unknown" : `$${sum(costs).toFixed(4)}`,
  };
}

const results = new Map<string, Measured[]>();
for (const part of parts) {
  const rows: Measured[] = [];
  for (const program of readPrograms(part).filter(({ name }) => flags.only?.includes(name) ?? true)) {
    const row = await measure(program, { withModel });
    rows.push(row);
    if (!flags.verbose) continue;
    const mark = isBlamed(row) && row.inPrompt && !isWrong(row.rules) ? "ok  " : "MISS";
    const model = row.model ? `; model: ${row.model.verdict}` : "";
    console.log(`${mark} ${row.name}: fault ${row.fault}; suspects ${row.suspects}; rules: ${row.rules}${model}`);
  }
  if (rows.length > 0) results.set(part, rows);
}
if (results.size > 1) results.set("all", [...results.values()].flat());

const table: Record<string, Record<string, string>> = {};
for (const [part, rows] of results) {
  for (const [figure, value] of Object.entries(summarise(rows))) table[figure] = { ...table[figure], [part]: value };
}
console.table(table);
if (!flags.part && !flags.only) {
  const { promptChars, wholeChars } = await measure(longProgram());
  const sizes = `${promptChars} characters against ${wholeChars} (${percent(promptChars, wholeChars)})`;
  console.log(`In 100 steps, the prompt for a failure that depends on 5: ${sizes}.`);
}
if (!withModel) console.log("No model was asked. Set OPENAI_API_KEY or OPENAI_BASE_URL to measure one.");
