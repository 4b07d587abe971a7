/** The earlier versions to which the isolate can take its segments back. It mirrors the stacks of guest/heap/undo.ts. */
import type { Version } from "../../core/state.ts";

/** A version that a segment had from one moment until another. Segments that change together do so at the same moment. */
export interface HeldVersion {
  readonly version: Version;
  readonly from: number;
  readonly until: number;
}

interface SegmentHistory {
  /** When it got its present version. */
  since: number;
  /** Oldest first. */
  readonly earlier: HeldVersion[];
  /** How many of those, from the newest, the isolate can go back to. */
  depth: number;
}

/** Tells whether `wanted` can be reached from a version. It must be asked about later versions first. */
export function leadsTo(wanted: Version): (held: HeldVersion) => boolean {
  let ancestor: Version | undefined = wanted;
  return ({ version }) => {
    while (ancestor && ancestor.depth > version.depth) ancestor = ancestor.parent;
    return ancestor?.change.hash === version.change.hash;
  };
}

export class UndoHistory {
  readonly #segments = new Map<string, SegmentHistory>();
  #now = 0;

  /** Begins a new moment. */
  tick(): void {
    this.#now++;
  }

  /** The segment has been made live, or has moved forward from `left`. */
  noteMove(id: string, left: Version | undefined): void {
    const history = this.#segments.get(id);
    if (!history || !left) this.#segments.set(id, { since: this.#now, earlier: [], depth: 0 });
    else {
      history.earlier.push({ version: left, from: history.since, until: this.#now });
      history.since = this.#now;
    }
  }

  setDepth(id: string, depth: number): void {
    const history = this.#segments.get(id);
    if (history) history.depth = depth;
  }

  /** Whether the segment's present version may refer to members that another gained at this moment or later. */
  hasMovedSince(id: string, moment: number): boolean {
    return (this.#segments.get(id)?.since ?? Infinity) >= moment;
  }

  /** Goes back to the latest version that fits, if there is one. `count` is the number of moves that this undoes. */
  rewind(id: string, fits: (held: HeldVersion) => boolean): (HeldVersion & { count: number }) | undefined {
    const history = this.#segments.get(id);
    for (let count = 1; history && count <= Math.min(history.depth, history.earlier.length); count++) {
      const held = history.earlier.at(-count) as HeldVersion;
      if (!fits(held)) continue;
      history.earlier.length -= count;
      history.depth -= count;
      history.since = held.from;
      return { ...held, count };
    }
    return undefined;
  }

  forget(id: string): void {
    this.#segments.delete(id);
  }

  clear(): void {
    this.#segments.clear();
  }
}
