/**
 * The effects table: which recorded calls still stand.
 *
 * Invariant: a `write` stands only while its resource's log has it at the same position, after the same writes.
 * Performing a write cuts the log there, so the log is always the sequence that was last performed.
 * Guarded by test/effects/table.test.ts.
 */
import { hashOf } from "../model/hash.ts";
import { type Entry, isWrite, type Resource } from "./journal.ts";

/** How far a walk down the program has come through the writes to one resource. */
export interface Cursor {
  /** A hash of every `write` and `once` so far. */
  head: string;
  /** How many were `write` calls: the position in the resource's log. */
  position: number;
  /** How many succeeded only when made again. */
  mended: number;
}

/** The cursors of one walk. A fork moves alone, until it is merged. */
export class Cursors {
  readonly #own = new Map<string, Cursor>();
  readonly #parent: Cursors | undefined;

  constructor(parent?: Cursors) {
    this.#parent = parent;
  }

  of(resource: string): Cursor {
    let cursor = this.#own.get(resource);
    if (!cursor) {
      cursor = { head: "", position: 0, mended: 0, ...(this.#parent ? this.#parent.#own.get(resource) : {}) };
      this.#own.set(resource, cursor);
    }
    return cursor;
  }

  /** Moves past a call. A failed write counts: it keeps its id when made again, so later writes keep their places. */
  advance(entry: Entry): void {
    if (!isWrite(entry.effect)) return;
    const cursor = this.of(entry.resource);
    cursor.head = hashOf(cursor.head + entry.id);
    if (entry.effect === "write") cursor.position++;
    if (entry.mended) cursor.mended++;
  }

  merge(fork: Cursors): void {
    for (const [resource, cursor] of fork.#own) this.#own.set(resource, cursor);
  }
}

/** The `after` of a call made now. */
export function contextOf(effect: Entry["effect"], cursor: Cursor, resource: Resource): string {
  return effect === "read" ? `${cursor.head}/${cursor.mended}/${resource.generation}` : cursor.head;
}

/** Why the table does not answer a call of this effect from `entry`, or undefined if it does. */
export function findChange(
  effect: Entry["effect"],
  entry: Entry,
  cursor: Cursor,
  resource: Resource,
): string | undefined {
  if (effect === "pure" || effect === "once") return undefined;
  const name = JSON.stringify(entry.resource);
  if (entry.after !== contextOf(effect, cursor, resource)) {
    const invalidated = effect === "read" && !entry.after.endsWith(`/${resource.generation}`);
    return invalidated ? `${name} was invalidated` : `the earlier writes to ${name} changed`;
  }
  if (effect === "write" && resource.log[cursor.position] !== entry.id) return `${name} was last written otherwise`;
  return undefined;
}

/** The `once` calls of one tool that a step has made before, and which of them this execution has come to. */
export class OncePlaces {
  readonly #byPlace = new Map<number, string>();
  readonly #unclaimed = new Set<string>();
  #calls = 0;

  constructor(tool: string | undefined, entries: ReadonlyMap<string, Entry>) {
    for (const [name, entry] of entries) {
      if (entry.tool !== tool || entry.place === undefined || entry.state === "failed") continue;
      this.#byPlace.set(entry.place, name);
      this.#unclaimed.add(name);
    }
  }

  /** Gives the call its place, and names the earlier call that it would stand in for, if any. */
  claim(name: string): { place: number; rival?: string } {
    const place = this.#calls++;
    this.#unclaimed.delete(name);
    const holder = this.#byPlace.get(place);
    if (holder === undefined) return { place };
    // Where the holder has only moved up, the call stands in for whichever one was dropped.
    return { place, rival: this.#unclaimed.has(holder) ? holder : this.#unclaimed.values().next().value };
  }

  replace(rival: string): void {
    this.#unclaimed.delete(rival);
  }
}
