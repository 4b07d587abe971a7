/**
 * dagre keeps edges straight at any cost in width: five strands of 40 steps come out three screens wide.
 * This narrows a layout to about its fullest row, and keeps each row's order, so no crossing is added.
 */
export interface LayoutItem {
  /** Its centre across the flow, which is changed. */
  across: number;
  /** Items with the same value share a row. */
  readonly along: number;
  /** With the gap that it needs. */
  readonly breadth: number;
}

const SLACK = 1.1;

/** A layout no broader than `comfortable` only has its overlaps removed. Gives the new breadth, from 0. */
export function squeeze(items: readonly LayoutItem[], comfortable: number): number {
  const rows = [...Map.groupBy(items, ({ along }) => Math.round(along)).values()];
  const fullest = Math.max(0, ...rows.map((row) => row.reduce((sum, { breadth }) => sum + breadth, 0)));
  const [low, high] = extentOf(items);
  const factor = Math.min(1, Math.max(comfortable, fullest * SLACK) / (high - low));
  for (const row of rows) {
    row.sort((a, b) => a.across - b.across);
    spread(row, factor);
  }
  const [start, end] = extentOf(items);
  for (const item of items) item.across -= start;
  return end - start;
}

function extentOf(items: readonly LayoutItem[]): [number, number] {
  return [
    items.reduce((least, { across, breadth }) => Math.min(least, across - breadth / 2), Infinity),
    items.reduce((most, { across, breadth }) => Math.max(most, across + breadth / 2), -Infinity),
  ];
}

/** Items that would overlap become a run, placed where its members would be on average. */
function spread(row: readonly LayoutItem[], factor: number): void {
  const runs: { items: LayoutItem[]; start: number; breadth: number }[] = [];
  for (const item of row) {
    let run = { items: [item], start: item.across * factor - item.breadth / 2, breadth: item.breadth };
    for (let last = runs.at(-1); last && last.start + last.breadth > run.start; last = runs.at(-1)) {
      const items = [...last.items, ...run.items];
      const start = (last.start * last.items.length + (run.start - last.breadth) * run.items.length) / items.length;
      run = { items, start, breadth: last.breadth + run.breadth };
      runs.pop();
    }
    runs.push(run);
  }
  for (let { items, start } of runs) {
    for (const item of items) {
      item.across = start + item.breadth / 2;
      start += item.breadth;
    }
  }
}
