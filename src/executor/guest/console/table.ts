import type { Port } from "esg:inspect-port";
import type { ConsoleHooks } from "./methods.ts";
import { types } from "./types.ts";

export type Column = [heading: string, cells: string[]];

/** The columns that `console.table` shows for `data`, with every cell formatted. */
export function findColumns(data: object, only: unknown[] | undefined, port: Port, hooks: ConsoleHooks): Column[] {
  const cell = (value: unknown): string => {
    const isRecord = typeof value === "object" && value !== null && !Array.isArray(value) && !types.isTypedArray(value);
    const depth = isRecord && Object.keys(value).length > 2 ? -1 : 0;
    return port.inspect(value, { depth, maxArrayLength: 3, breakLength: Number.POSITIVE_INFINITY });
  };

  const iterated = iteratedEntries(data, hooks);
  if (iterated) {
    const cells = iterated.entries.map(cell);
    const values = iterated.pairs ? cells.filter((_, index) => index % 2 === 1) : cells;
    const keys: Column[] = iterated.pairs ? [["Key", cells.filter((_, index) => index % 2 === 0)]] : [];
    return [["(iteration index)", values.map((_, index) => String(index))], ...keys, ["Values", values]];
  }

  // An object rather than a Map, because Node puts the columns in the order of an object's keys.
  const named: Record<string, string[]> = Object.create(null);
  const primitives: string[] = [];
  const indexes = Object.keys(data);
  for (const [row, index] of indexes.entries()) {
    const item: unknown = Reflect.get(data, index);
    const record = Object(item) === item ? (item as Record<string, unknown>) : undefined;
    if (record === undefined && only === undefined) primitives[row] = cell(item);
    for (const key of (only ?? Object.keys(record ?? {})) as string[]) {
      named[key] ??= [];
      named[key][row] = record && Object.hasOwn(record, key) ? cell(record[key]) : "";
    }
  }
  const values: Column[] = primitives.length > 0 ? [["Values", primitives]] : [];
  return [["(index)", indexes], ...Object.entries(named), ...values];
}

function iteratedEntries(data: object, hooks: ConsoleHooks): { entries: unknown[]; pairs: boolean } | undefined {
  if (types.isMap(data)) return { entries: [...Map.prototype.entries.call(data)].flat(), pairs: true };
  if (types.isSet(data)) return { entries: [...Set.prototype.values.call(data)], pairs: false };
  const preview = (types.isMapIterator(data) || types.isSetIterator(data)) && hooks.iteratorEntries?.(data);
  return preview ? { entries: preview[0], pairs: preview[1] && types.isMapIterator(data) } : undefined;
}

export function drawTable(columns: Column[], widthOf: (text: string) => number): string {
  const height = columns[0]?.[1].length ?? 0;
  const widths = columns.map(([heading, cells]) =>
    cells.reduce((widest, text) => Math.max(widest, widthOf(text)), widthOf(heading)),
  );
  const rule = (left: string, middle: string, right: string): string =>
    left + widths.map((width) => "─".repeat(width + 2)).join(middle) + right;
  const line = (cells: string[]): string =>
    `│ ${cells.map((text, index) => text + " ".repeat((widths[index] ?? 0) - widthOf(text))).join(" │ ")} │`;
  return [
    rule("┌", "┬", "┐"),
    line(columns.map(([heading]) => heading)),
    rule("├", "┼", "┤"),
    ...Array.from({ length: height }, (_, row) => line(columns.map(([, cells]) => cells[row] ?? ""))),
    rule("└", "┴", "┘"),
  ].join("\n");
}
