/** What a step changed, down to paths such as `rows[3].price`. No getter or proxy trap runs for it. */
import { diffArrays } from "diff";
import { EsgError } from "../../core/errors.ts";
import type { CodeEvaluator } from "../../engine/interfaces.ts";
import { type SnapshotSlot, takeSnapshot, type ValueSnapshot } from "./snapshot.ts";

/** Without `before` the path was added, and without `after` removed. Without either, the change is out of sight. */
export interface ValueChange {
  path: string;
  before?: string;
  after?: string;
  /** How many more were left out whose paths differ only in their indexes. */
  alike?: number;
}

export interface StepDiff {
  step: string;
  changes: ValueChange[];
  /** How many more there are. */
  omitted: number;
  /** The values were too large to compare in full. */
  partial: boolean;
}

const MAX_CHANGES = 40;
const MAX_ALIKE = 5;
const MAX_ALIGNED_EDITS = 1_000;
const PREVIEW_ENTRIES = 5;

export async function diffStep(engine: CodeEvaluator, given: string, signal?: AbortSignal): Promise<StepDiff> {
  const { id } = engine.program.step(given);
  await engine.catchUp({ at: id, signal });
  const trace = await engine.trace();
  const index = engine.program.indexOf(id);
  const step = trace.steps[index];
  if (step?.state !== "fresh")
    throw new EsgError("no-result", `${id} changed nothing: it has not succeeded (${step?.reason}).`);
  const previous = trace.steps[index - 1];
  const earlier = new Map((previous ? trace.variables(previous.id) : []).map((each) => [each.name, each]));
  const later = new Map(trace.variables(id).map((each) => [each.name, each]));
  const names = [...new Set([...step.binds, ...step.mutates])];
  const kept = names.filter((name) => earlier.has(name) && later.has(name) && !earlier.get(name)?.blockedBy);
  const before = await takeSnapshot(
    engine,
    kept.map((name) => earlier.get(name) ?? { name }),
    { before: id, signal },
  );
  const after = await takeSnapshot(
    engine,
    kept.map((name) => later.get(name) ?? { name }),
    { at: id, signal },
  );

  const comparison = new Comparison(before, after);
  for (const name of names) {
    const at = kept.indexOf(name);
    if (at >= 0) comparison.compare(name, before.roots[at] as SnapshotSlot, after.roots[at] as SnapshotSlot);
    else if (later.has(name)) comparison.add(name, () => ({ after: later.get(name)?.preview }));
    else if (earlier.has(name)) comparison.add(name, () => ({ before: earlier.get(name)?.preview }));
  }
  const partial = before.partial || after.partial;
  if (comparison.foundInside === 0 && !partial) for (const path of step.mutates) comparison.add(path, () => ({}));
  return { step: id, changes: comparison.changes, omitted: comparison.omitted, partial };
}

class Comparison {
  readonly changes: ValueChange[] = [];
  omitted = 0;
  foundInside = 0;
  readonly #before: ValueSnapshot;
  readonly #after: ValueSnapshot;
  /** Each object is compared once, under the shortest path to it. */
  readonly #seen = new Set<string>();
  readonly #alike = new Map<string, ValueChange[]>();

  constructor(before: ValueSnapshot, after: ValueSnapshot) {
    this.#before = before;
    this.#after = after;
  }

  /** `describe` is called only for a change that is listed. */
  add(path: string, describe: () => Omit<ValueChange, "path">): void {
    const pattern = path.replace(/\[\d+\]/g, "[]");
    const group = this.#alike.get(pattern) ?? [];
    const last = group[MAX_ALIKE - 1];
    if (last) last.alike = (last.alike ?? 0) + 1;
    else if (this.changes.length >= MAX_CHANGES) this.omitted++;
    else {
      const change = { path, ...describe() };
      this.changes.push(change);
      this.#alike.set(pattern, [...group, change]);
    }
  }

  compare(name: string, first: SnapshotSlot, second: SnapshotSlot): void {
    const pending: [string, SnapshotSlot | undefined, SnapshotSlot | undefined][] = [[name, first, second]];
    for (const [path, a, b] of pending) {
      const old = typeof a === "number" ? this.#before.nodes[a] : undefined;
      const now = typeof b === "number" ? this.#after.nodes[b] : undefined;
      if ((typeof a === "number" && !old) || (typeof b === "number" && !now)) continue;
      if (!old || !now || old.label !== now.label) {
        if (!old && a === b) continue;
        if (path !== name) this.foundInside++;
        this.add(path, () => ({ before: preview(this.#before, a), after: preview(this.#after, b) }));
      } else if (this.#seen.size < this.#seen.add(`${a} ${b}`).size) {
        for (const [key, x, y] of this.#pair(a as number, b as number)) {
          if (typeof x === "number" || x !== y) pending.push([path + key, x, y]);
        }
      }
    }
  }

  *#pair(a: number, b: number): Generator<[string, SnapshotSlot | undefined, SnapshotSlot | undefined]> {
    const [old, now] = [this.#before.nodes[a], this.#after.nodes[b]] as [
      ValueSnapshot["nodes"][0],
      ValueSnapshot["nodes"][0],
    ];
    // Where items came or went, those that only moved are not changes.
    const shapes = (snapshot: ValueSnapshot, items: SnapshotSlot[]): string[] =>
      items.map((item) => shapeOf(snapshot, item, 2));
    const parts =
      old.items.length === now.items.length
        ? undefined
        : diffArrays(shapes(this.#before, old.items), shapes(this.#after, now.items), {
            maxEditLength: MAX_ALIGNED_EDITS,
          });
    let [from, to] = [0, 0];
    for (const { count, added, removed } of parts ?? [
      { count: Math.max(old.items.length, now.items.length), added: false, removed: false },
    ]) {
      for (let left = count; left > 0; left--) {
        yield [
          `[${removed ? from : to}]`,
          added ? undefined : old.items[from++],
          removed ? undefined : now.items[to++],
        ];
      }
    }
    const [was, is] = [new Map(old.entries), new Map(now.entries)];
    for (const key of new Set([...was.keys(), ...is.keys()])) yield [key, was.get(key), is.get(key)];
  }
}

function shapeOf(snapshot: ValueSnapshot, slot: SnapshotSlot, depth: number): string {
  const node = typeof slot === "number" ? snapshot.nodes[slot] : undefined;
  if (!node || depth === 0) return node?.label ?? String(slot);
  const inner = [...node.items, ...node.entries.flat()].slice(0, 100);
  return `${node.label}(${inner.map((each) => shapeOf(snapshot, each, depth - 1))})`;
}

function preview(snapshot: ValueSnapshot, slot: SnapshotSlot | undefined, depth = 1): string | undefined {
  if (typeof slot !== "number") return slot;
  const { label = "…", items = [], entries = [] } = snapshot.nodes[slot] ?? {};
  const [name, open, close] = label === "Array" ? ["", "[", "]"] : [label === "Object" ? "" : `${label} `, "{", "}"];
  const size = items.length + entries.length;
  if (size === 0) return name.trimEnd() || open + close;
  if (depth === 0) return `${name}${open}…${close}`;
  const parts = [
    ...items.slice(0, PREVIEW_ENTRIES).map((item) => preview(snapshot, item, 0)),
    ...entries
      .slice(0, PREVIEW_ENTRIES)
      .map(([key, value]) => `${key.replace(/^\./, "")}: ${preview(snapshot, value, 0)}`),
  ];
  return `${name}${open} ${parts.join(", ")}${size > parts.length ? ", …" : ""} ${close}`;
}
