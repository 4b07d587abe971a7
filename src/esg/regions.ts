/**
 * A region is a segment and all that it leads to. A record names a large one by its root and one digest, or the records
 * of steps that each add to one array would grow with every step.
 *
 * Invariant: a region that has followed the timeline equals one that is worked out afresh. Guarded by
 * test/esg/regions.test.ts.
 */
import { hash } from "node:crypto";
import { hashOf } from "../core/hash.ts";
import type { SegmentChange, Version } from "../core/state.ts";

/** The state that a step could reach, as its record holds it. */
export interface Outline {
  /** Segments and their versions. Of a region, only the root is listed. */
  readonly footprint: readonly (readonly [segment: string, hash: string])[];
  readonly regions?: readonly (readonly [root: string, digest: string])[];
}

/** A segment that leads to more than this many others is recorded as a region. */
const MAX_LISTED = 32;
/** Each region that is kept costs a look at every change that is applied. */
const MAX_KEPT = 16;

const terms = new WeakMap<SegmentChange, bigint>();

/** A region's digest is the sum of these, so that one segment can be exchanged without visiting the others. */
function termOf({ change }: Version): bigint {
  let term = terms.get(change);
  if (term === undefined) {
    term = BigInt(`0x${hash("sha256", `${change.hash} ${change.segment}`)}`);
    terms.set(change, term);
  }
  return term;
}

export class HeapRegion {
  readonly #segments: ReadonlyMap<string, Version>;
  readonly #versions = new Map<string, Version>();
  /** Links to segments that do not exist. A forecast has them, as it applies results that are stale. */
  readonly #absent = new Set<string>();
  readonly #opaque = new Set<string>();
  #sum = 0n;

  constructor(segments: ReadonlyMap<string, Version>, root: string) {
    this.#segments = segments;
    this.#include([root]);
  }

  /** The root comes first. As the timeline goes on, versions are replaced, and segments are added at the end. */
  get versions(): ReadonlyMap<string, Version> {
    return this.#versions;
  }

  /** The segments in it that cannot be stored. */
  get opaque(): ReadonlySet<string> {
    return this.#opaque;
  }

  get digest(): string {
    return hashOf(this.#sum.toString(16));
  }

  /** Takes in one result's changes, once all are applied. False if it cannot, as a segment was replaced by a new one. */
  follow(changes: readonly SegmentChange[]): boolean {
    for (const { segment } of changes) {
      const [old, version] = [this.#versions.get(segment), this.#segments.get(segment) as Version];
      if (this.#absent.delete(segment)) this.#include([segment]);
      if (!old || old === version) continue;
      if (version.parent !== old) return false;
      this.#sum -= termOf(old);
      this.#add(version);
      this.#include(version.links.slice(old.links.length));
    }
    return true;
  }

  #include(pending: string[]): void {
    for (const id of pending) {
      if (this.#versions.has(id)) continue;
      const version = this.#segments.get(id);
      if (!version) {
        this.#absent.add(id);
        continue;
      }
      this.#add(version);
      for (const link of version.links) pending.push(link);
    }
  }

  #add(version: Version): void {
    const { segment, opaque } = version.change;
    this.#versions.set(segment, version);
    this.#opaque[opaque ? "add" : "delete"](segment);
    this.#sum += termOf(version);
  }
}

/** The regions of a timeline. Those that were asked for last are kept up to date. */
export class HeapRegions {
  readonly #segments: ReadonlyMap<string, Version>;
  readonly #kept = new Map<string, HeapRegion>();

  constructor(segments: ReadonlyMap<string, Version>) {
    this.#segments = segments;
  }

  of(root: string): HeapRegion {
    const region = this.#kept.get(root) ?? new HeapRegion(this.#segments, root);
    this.#kept.delete(root);
    this.#kept.set(root, region);
    if (this.#kept.size > MAX_KEPT) this.#kept.delete(this.#kept.keys().next().value as string);
    return region;
  }

  /** Undefined for a segment that leads to few others. */
  ofLarge(root: string): HeapRegion | undefined {
    return this.#listFrom(root, () => false) ? undefined : this.of(root);
  }

  follow(changes: readonly SegmentChange[]): void {
    for (const [root, region] of this.#kept) if (!region.follow(changes)) this.#kept.delete(root);
  }

  forget(): void {
    this.#kept.clear();
  }

  /** Describes these segments and all that they lead to. */
  outline(ids: Iterable<string>): Outline {
    const listed = new Set<string>();
    const regions = new Map<string, HeapRegion>();
    const inRegions: ReadonlyMap<string, Version>[] = [];
    const isCovered = (id: string): boolean => listed.has(id) || inRegions.some((versions) => versions.has(id));
    for (const id of ids) {
      if (isCovered(id)) continue;
      const few = this.#listFrom(id, isCovered);
      for (const reached of few ?? [id]) listed.add(reached);
      if (few) continue;
      const region = this.of(id);
      regions.set(id, region);
      inRegions.push(region.versions);
    }
    return {
      footprint: Array.from(listed, (id) => [id, this.#segments.get(id)?.change.hash ?? ""]),
      regions: regions.size > 0 ? Array.from(regions, ([root, { digest }]) => [root, digest]) : undefined,
    };
  }

  /** The root and the segments that it adds to those covered, unless they are too many. */
  #listFrom(root: string, isCovered: (id: string) => boolean): Set<string> | undefined {
    const reached = new Set([root]);
    for (const id of reached) {
      for (const link of this.#segments.get(id)?.links ?? [])
        if (!isCovered(link) && reached.add(link).size > 1 + MAX_LISTED) return undefined;
    }
    return reached;
  }
}
