/**
 * Which version of each segment the isolate holds, and the orders that bring it to the versions that a step needs.
 *
 * Invariant: whatever a live segment links to is live, and is the very same objects. A segment can therefore move
 * forward in place. It goes back in place only if the isolate has kept what that takes, and otherwise is dropped together
 * with all that link to it.
 */
import { BUILTINS, blobsOfChange, PRISTINE_BUILTINS, type Version } from "../../core/state.ts";
import type { Store } from "../../store/store.ts";
import type { HeapOrder } from "../protocol.ts";
import { chunkReader } from "./chunks.ts";
import { type HeldVersion, leadsTo, UndoHistory } from "./undo-history.ts";

/** The content of a version is missing from the store, or damaged. */
export class LostVersion extends Error {
  readonly version: Version;

  constructor(version: Version) {
    super(`The stored content of ${version.change.segment} is lost`);
    this.version = version;
  }
}

export class LiveHeap {
  readonly #store: Store;
  readonly #live = new Map<string, Version>();
  /** For each segment, the live ones that link to it. */
  readonly #users = new Map<string, Set<string>>();
  readonly #history = new UndoHistory();
  #orders: HeapOrder[] = [];
  #reset = true;

  constructor(store: Store) {
    this.#store = store;
    this.clear();
  }

  get size(): number {
    return this.#live.size;
  }

  /** Whether all that it holds can be loaded again without running a step. */
  get isReplaceable(): boolean {
    return this.#live.values().every(({ change }) => !change.opaque);
  }

  holds({ change }: Version): boolean {
    return this.#live.get(change.segment)?.change.hash === change.hash;
  }

  /** Orders that `wanted`, which holds all that it links to, be made live. False if some of it can only be rebuilt. */
  async prepare(wanted: readonly Version[]): Promise<boolean> {
    const astray = wanted.filter((version) => this.#live.has(version.change.segment) && !this.#findPath(version));
    if (astray.length > 0) this.#goBack(astray);
    const missing = wanted.filter((version) => !this.holds(version));
    if (missing.length === 0) return true;
    if (missing.some(({ change }) => change.opaque)) return false;

    const paths = missing.map((version) => this.#findPath(version) as Version[]);
    const blobs = await this.#store.readBlobs(paths.flat().flatMap(({ change }) => blobsOfChange(change)));
    const lost = paths.flat().find(({ change }) => blobsOfChange(change).some((hash) => !blobs.has(hash)));
    if (lost) throw new LostVersion(lost);
    const chunkOf = chunkReader(blobs);
    const segments = missing.map(({ change }, at) => ({
      id: change.segment,
      chunks: (paths[at] as Version[]).map((step) => chunkOf(step.change)),
    }));
    this.#orders.push({ type: "load", segments });
    this.#history.tick();
    for (const version of missing) this.#note(version);
    return true;
  }

  /** Takes in what the last step made and changed. The new segments come in the order that the kernel gave them. */
  adopt(versions: readonly Version[]): void {
    const ids = versions.filter(({ change }) => change.born).map(({ change }) => change.segment);
    this.drop(ids);
    if (this.#reset) return;
    if (ids.length > 0) this.#orders.push({ type: "name", ids });
    this.#history.tick();
    for (const version of versions) this.#note(version);
  }

  /** Takes in how many of its latest moves the isolate can undo, for each segment that an execution has moved. */
  noteUndoDepths(depths: readonly (readonly [id: string, depth: number])[]): void {
    for (const [id, depth] of depths) this.#history.setDepth(id, depth);
  }

  drop(ids: Iterable<string>): void {
    const dropped = new Set<string>();
    for (const id of ids) if (this.#live.has(id)) dropped.add(id);
    if (dropped.size === 0) return;
    for (const id of dropped) for (const user of this.#users.get(id) ?? []) dropped.add(user);
    if (dropped.has(BUILTINS)) {
      this.clear();
      return;
    }
    for (const id of dropped) {
      for (const link of this.#live.get(id)?.links ?? []) this.#users.get(link)?.delete(id);
      this.#live.delete(id);
      this.#users.delete(id);
      this.#history.forget(id);
    }
    this.#orders.push({ type: "drop", ids: [...dropped] });
  }

  keepOnly(isWanted: (id: string) => boolean): void {
    this.drop([...this.#live.keys()].filter((id) => id !== BUILTINS && !isWanted(id)));
  }

  /** The next step starts in a new isolate. */
  clear(): void {
    this.#live.clear();
    this.#users.clear();
    this.#history.clear();
    this.#live.set(BUILTINS, PRISTINE_BUILTINS);
    this.#orders = [];
    this.#reset = true;
  }

  takeOrders(): { orders: HeapOrder[]; reset: boolean } {
    const taken = { orders: this.#orders, reset: this.#reset };
    this.#orders = [];
    this.#reset = false;
    return taken;
  }

  /** Brings each segment to a version from which the wanted one can be reached, or else drops it. */
  #goBack(astray: readonly Version[]): void {
    const lost = new Set<string>();
    const counts = new Map<string, number>();
    const rewound: { id: string; until: number }[] = [];
    const rewind = (id: string, fits: (held: HeldVersion) => boolean): void => {
      const live = this.#live.get(id) as Version;
      // What links to the built-ins is not recorded, as everything may.
      const held = id === BUILTINS || live.change.opaque ? undefined : this.#history.rewind(id, fits);
      if (!held) return void lost.add(id);
      for (const link of live.links.slice(held.version.links.length)) this.#users.get(link)?.delete(id);
      this.#live.set(id, held.version);
      counts.set(id, (counts.get(id) ?? 0) + held.count);
      rewound.push({ id, until: held.until });
    };
    for (const wanted of astray) rewind(wanted.change.segment, leadsTo(wanted));
    // A user that has changed since may refer to a member that is now gone. An opaque one may be iterating over a Map.
    for (const { id, until } of rewound) {
      for (const user of this.#users.get(id) ?? []) {
        if (this.#history.hasMovedSince(user, until) || this.#live.get(user)?.change.opaque)
          rewind(user, ({ from }) => from < until);
      }
    }
    this.drop(lost);
    const moves = [...counts].filter(([id]) => this.#live.has(id)).map(([id, count]) => ({ id, count }));
    if (moves.length > 0) this.#orders.push({ type: "undo", moves });
  }

  /** The versions that lead from the live one to `wanted`, or undefined if the live one is not on the way there. */
  #findPath(wanted: Version): Version[] | undefined {
    const live = this.#live.get(wanted.change.segment);
    const path: Version[] = [];
    let version: Version | undefined = wanted;
    for (; version && version.depth > (live?.depth ?? -1); version = version.parent) path.push(version);
    return version?.change.hash === live?.change.hash ? path.reverse() : undefined;
  }

  #note(version: Version): void {
    const id = version.change.segment;
    const known = this.#live.get(id)?.links.length ?? 0;
    this.#history.noteMove(id, this.#live.get(id));
    this.#live.set(id, version);
    for (const link of version.links.slice(known))
      this.#users.set(link, (this.#users.get(link) ?? new Set<string>()).add(id));
  }
}
