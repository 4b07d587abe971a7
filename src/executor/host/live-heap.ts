/**
 * Which version of each segment the isolate holds, and the orders that bring it to the versions that a step needs.
 *
 * Invariant: whatever a live segment links to is live, and is the very same objects. A segment can therefore move
 * forward in place, but one that must go back is dropped together with all that link to it.
 */
import { BUILTINS, blobsOfChange, PRISTINE_BUILTINS, type Version } from "../../core/state.ts";
import type { Store } from "../../store/store.ts";
import type { HeapOrder } from "../protocol.ts";
import { chunkReader } from "./chunks.ts";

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
    this.drop(astray.map(({ change }) => change.segment));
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
    for (const version of missing) this.#note(version);
    return true;
  }

  /** Takes in what the last step made and changed. The new segments come in the order that the kernel gave them. */
  adopt(versions: readonly Version[]): void {
    const ids = versions.filter(({ change }) => change.born).map(({ change }) => change.segment);
    this.drop(ids);
    if (this.#reset) return;
    if (ids.length > 0) this.#orders.push({ type: "name", ids });
    for (const version of versions) this.#note(version);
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
    this.#live.set(id, version);
    for (const link of version.links.slice(known))
      this.#users.set(link, (this.#users.get(link) ?? new Set<string>()).add(id));
  }
}
