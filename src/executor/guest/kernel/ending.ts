/** Turns a finished execution into what the host is told. */
import { ACCESSOR, addressOf, isHidden, nameOfKey, type ReadKind, sharedKey } from "../../../core/state.ts";
import type { Ending, GuestTurn, NameWrite, Observed } from "../../protocol.ts";
import { capture } from "../heap/capture.ts";
import { endLook } from "../heap/edits.ts";
import { encodePrimitive, isMember } from "../heap/encode.ts";
import { factsOf } from "../heap/facts.ts";
import { heap } from "../heap/segments.ts";
import { Boxed } from "../heap/slots.ts";
import { rollBack, takeUndoDepths } from "../heap/undo.ts";
import { ownTime } from "../own-time.ts";
import { describeError } from "./errors.ts";
import { current } from "./execution.ts";
import { ABSENT, clearNames, type NameLayer, settleNames } from "./names.ts";
import { clip, preview } from "./preview.ts";
import { showValue } from "./printing.ts";
import { findUnseenReads } from "./unseen-reads.ts";

/** A longer primitive is stored like an object, so that records and messages stay small. */
const INLINE_CHARS = 200;
const VALUE_CHARS = 100_000;

type Unprinted<T> = T extends unknown ? Omit<T, "output" | "stdout"> : never;
/** The sandbox process keeps the output, and adds it. */
export type KernelTurn = Unprinted<GuestTurn>;

export function observed(): Unprinted<Observed> {
  const reads: [string, ReadKind][] = [];
  for (const { name, views } of current.entries.values()) {
    for (const view of views)
      if (!((view === "kind" || view === "assign") && views.has("value"))) reads.push([name, view]);
  }
  return {
    reads,
    roots: current.roots,
    clock: current.clock.readings,
    stopwatch: current.stopwatch.readings,
    ownMs: ownTime.ms,
    undoDepths: takeUndoDepths(),
  };
}

function rootOf(value: unknown): unknown {
  const length = typeof value === "string" ? value.length : typeof value === "bigint" ? value.toString(16).length : 0;
  if (length <= INLINE_CHARS) return value;
  const box = new Boxed(value);
  factsOf(box).kind = "boxed";
  return box;
}

function bindingOf({ key, flags }: NameLayer, root: unknown): NameWrite {
  if (flags === ABSENT) return { key };
  if (!isMember(root)) return { key, binding: { flags, json: JSON.stringify(encodePrimitive(root)) } };
  const number = heap.numberOf(root) as number;
  const { segment, index, first } = heap.runOf(number);
  return { key, binding: { flags, segment: segment.ref, index: index + number - first } };
}

async function succeed(layers: NameLayer[], value: string | undefined): Promise<Ending> {
  const roots = layers.map((layer): [string, unknown] => [nameOfKey(layer.key), rootOf(layer.value)]);
  // Modules come first, or a name that holds one's export would claim the module's objects.
  const ordered = roots.toSorted(([a], [b]) => Number(isHidden(b)) - Number(isHidden(a)));
  const { segments, born, changed } = await capture(ordered, [...current.footprint.values()]);
  heap.unnamed.push(...segments);

  const writes = new Map<string, string>();
  for (const [index, { key, flags, value }] of layers.entries()) {
    const name = roots[index]?.[0] as string;
    if (flags !== ABSENT && !isHidden(name) && key !== sharedKey(name))
      writes.set(name, flags & ACCESSOR ? "[Getter]" : preview(value));
  }
  const changedIds = new Set(changed.map(({ name }) => name));
  for (const { name, installed } of changed.length > 0 ? current.entries.values() : []) {
    const id = addressOf(installed?.stored)?.segment;
    if (id && !writes.has(name) && (current.reaches.get(id) ?? [id]).some((reached) => changedIds.has(reached)))
      writes.set(name, preview(installed?.value));
  }
  const names = layers.map((layer, index) => bindingOf(layer, roots[index]?.[1]));
  return {
    status: "ok",
    hasLateWork: current.hasLateWork || undefined,
    unseenReads: findUnseenReads(),
    value,
    names,
    born,
    changed,
    writes: [...writes].map(([name, text]) => ({ name, preview: text })),
  };
}

/** What still runs step code: showing the value or the error, which may call getters. Returns the rest of the work. */
export async function conclude(): Promise<() => Promise<KernelTurn>> {
  let value: string | undefined;
  let layers: NameLayer[] = [];
  current.isPastEnd = false;
  if (current.exitCode === 0) Object.assign(current, { failure: undefined, result: undefined });
  if (!current.halt && !current.failure) {
    if (current.mode === "preview") value = preview(current.result);
    else if (current.result !== undefined && current.mode !== "clone")
      value = clip(await showValue(current.result), VALUE_CHARS);
    try {
      layers = settleNames();
    } catch (error) {
      current.failure = { error };
    }
  }
  const { failure, thrown } = current;
  const error = failure && !current.halt ? describeError(failure.error) : undefined;

  return async () => {
    const { halt, mode, footprint } = current;
    const spoiled = (): string[] => rollBack([...footprint.values()]);
    let ending: Ending;
    if (halt) ending = { ...halt, spoiled: halt.status === "rebuild" && halt.unreadable ? [] : spoiled() };
    else if (error)
      ending = {
        status: "failed",
        error,
        spoiled: spoiled(),
        thrownAt: thrown?.value === failure?.error ? thrown?.offset : undefined,
      };
    else if (mode === "step") ending = await succeed(layers, value);
    else ending = { status: "peeked", value, spoiled: spoiled() };
    const turn: KernelTurn = { type: "ended", ending, ...observed(), comparison: endLook() };
    clearNames();
    heap.redefined.clear();
    current.result = undefined;
    return turn;
  };
}
