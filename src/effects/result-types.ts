/** The result types of tools that declare no `output`, learnt from the ledger. */

import type { CallRecord } from "./call-record.ts";
import type { Ledger } from "./ledger/ledger.ts";
import type { CheckedTool } from "./tools/definition.ts";
import type { ToolJsonSchema } from "./tools/schema.ts";
import { shapeOf } from "./tools/shape.ts";
import { decodeValue } from "./values.ts";

const MAX_SAMPLES = 5;
const MAX_ANSWER_BYTES = 4 * 2 ** 20;

/** `basis` names the answers that the shape was learnt from, so that they are read once. */
const learnt = new WeakMap<CheckedTool, { basis: string; shape?: ToolJsonSchema }>();

/** As of the last `learnResultTypes`. */
export const learntTypeOf = (tool: CheckedTool): ToolJsonSchema | undefined => learnt.get(tool)?.shape;

export async function learnResultTypes(ledger: Ledger, tools: ReadonlyMap<string, CheckedTool>): Promise<void> {
  if (tools.size === 0) return;
  await ledger.load();
  const done = ledger.index.records.values().filter(({ state, answer }) => state === "done" && answer !== undefined);
  const byTool = Map.groupBy(done, ({ tool }) => tool);
  for (const [name, tool] of tools) {
    if (tool.output) continue;
    // Other code may have answered in another shape.
    const records = (byTool.get(name) ?? []).filter(({ version }) => version === tool.version).slice(-MAX_SAMPLES);
    const basis = records.map(({ answer }) => answer).join();
    if (learnt.get(tool)?.basis !== basis) learnt.set(tool, { basis, shape: await readShape(ledger, records) });
  }
}

async function readShape(ledger: Ledger, records: CallRecord[]): Promise<ToolJsonSchema | undefined> {
  const results: unknown[] = [];
  for (const { answer } of records) {
    const bytes = await ledger.buffer.blob(answer as string);
    const text = bytes && bytes.length <= MAX_ANSWER_BYTES ? bytes.toString() : "";
    if (text.startsWith("T")) results.push(decodeValue(text.slice(1)));
  }
  const isArgument = (word: string): boolean => records.some(({ description }) => description.includes(`'${word}'`));
  return results.length > 0 ? shapeOf(results, isArgument) : undefined;
}
