/** How large the SQLite store grows. Each answer is read after a restart, so it comes from the store. */
import { statSync } from "node:fs";
import { join } from "node:path";
import { Workspace } from "esg";
import { atMost, programOf, type Row, scratch } from "./measure.ts";

async function stored(steps: string[], question: string): Promise<{ bytes: number; answer: string | undefined }> {
  const store = join(scratch(), "store.db");
  {
    await using workspace = await Workspace.open({ store });
    await workspace.load(programOf(steps));
    await workspace.run();
  }
  const bytes = statSync(store).size;
  await using workspace = await Workspace.open({ store });
  return { bytes, answer: (await workspace.exec(question)).value };
}

/** `question` must give back the size that `steps` was made for. */
async function atTwoSizes(
  work: string,
  [large, small]: [number, number],
  limit: number,
  steps: (size: number) => string[],
  question: string,
): Promise<Row> {
  const [more, less] = [await stored(steps(large), question), await stored(steps(small), question)];
  return {
    work,
    figures: `${Math.round(more.bytes / 1024)} KB, against ${Math.round(less.bytes / 1024)} KB`,
    ...atMost(more.bytes / less.bytes, limit, "the size"),
    wrong: more.answer === String(large) && less.answer === String(small) ? [] : ["esg"],
  };
}

async function oneField(): Promise<Row> {
  const make =
    'const rows = Array.from({ length: 1e5 }, (_, id) => ({ id, name: "n" + id, region: id % 30, amount: id % 100, paid: id % 2 === 0 }))';
  const question = "rows.findIndex((row) => row.amount < 0)";
  const [before, after] = [await stored([make], question), await stored([make, "rows[50000].amount = -1"], question)];
  const growth = (after.bytes - before.bytes) / before.bytes;
  return {
    work: "Changing one field in 100,000 rows",
    figures: `${before.bytes} bytes, then ${after.bytes}`,
    result: `the store grows by ${(growth * 100).toFixed(2)}%`,
    target: "under 1%",
    met: growth < 0.01,
    wrong: after.answer === "50000" ? [] : ["esg"],
  };
}

export async function storeSize(): Promise<Row[]> {
  return [
    await atTwoSizes(
      "The store for 2,000 rows that share a 100 KB string, against a 10-byte one",
      [100_000, 10],
      3,
      (length) => [
        `const text = "t".repeat(${length}), rows = Array.from({ length: 2000 }, (_, id) => ({ id, text }))`,
      ],
      "rows[1999].text.length",
    ),
    await atTwoSizes(
      "The store for 2,000 steps that each add to one array, against 200",
      [2000, 200],
      12,
      (count) => [
        "const items = []",
        ...Array.from({ length: count }, (_, at) => `const item${at} = { at: ${at} }; items.push(item${at})`),
      ],
      "items.length",
    ),
    await oneField(),
  ];
}
