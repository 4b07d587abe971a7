/** The program's state as hashes: the results applied so far, in order. It can go back to any earlier point. */
import { hashOf } from "../core/hash.ts";
import { SegmentLinks } from "../core/links.ts";
import type { StepStatus } from "../core/report.ts";
import {
  addressOf,
  type Binding,
  BUILTINS,
  DELETED,
  flagsOf,
  ORDINARY,
  PRISTINE_BUILTINS,
  propertyKey,
  type ReadKind,
  type SegmentChange,
  sharedKey,
  type Version,
} from "../core/state.ts";
import type { Step } from "../core/step.ts";
import { exitOf, runsOutOfOrder } from "./exit.ts";
import type { Read, StepRecord } from "./record.ts";
import { type HeapRegion, HeapRegions, type Outline } from "./regions.ts";

export interface TimelineEntry {
  readonly step: Step;
  /** Set where this is not the step's own result, but that of loading a module ahead of it. */
  readonly prelude?: Step;
  /** Only an "ok" result changes the state. */
  readonly status: StepStatus;
  /** Absent where the step is blocked without being run. */
  readonly record?: StepRecord;
  /** The names that later steps cannot use because this step did not succeed. */
  readonly blocks?: Iterable<string>;
  /** The failed step that is the root of the block. */
  readonly blockedBy?: string;
  /** What that step did, where it has not failed. */
  readonly why?: string;
  /** The earlier step that called `process.exit(0)`, so that this one did not run. */
  readonly endedBy?: string;
}

interface Bound {
  readonly binding: Binding;
  readonly madeAt: number;
}

/** The part of a segment's id that comes from its name and first content. */
export const stemOf = (segment: string): string => segment.slice(0, segment.lastIndexOf("#"));

const seesValue = (view: ReadKind): boolean => view === "value" || view === "property" || view === "shared";

export class Timeline {
  readonly #entries: TimelineEntry[] = [];
  readonly #names = new Map<string, Bound>();
  readonly #segments = new Map<string, Version>([[BUILTINS, PRISTINE_BUILTINS]]);
  readonly #regions = new HeapRegions(this.#segments);
  readonly #stems = new Map<string, number>();
  readonly #blocked = new Map<string, TimelineEntry>();
  readonly #preludes = new Map<string, StepStatus>();
  /** The undo log for `rewind`, as flat triples of a map, a key and the key's earlier value. */
  readonly #undo: unknown[] = [];
  readonly #marks: number[] = [];
  #exitedAt = Infinity;

  get entries(): readonly TimelineEntry[] {
    return this.#entries;
  }

  /** For each blocked name, the failed or blocked step that should have set it. */
  get blocked(): ReadonlyMap<string, TimelineEntry> {
    return this.#blocked;
  }

  /** The step that ended the program with `process.exit`, or the statement after which a split script cannot go on in order. */
  get exited(): TimelineEntry | undefined {
    return this.#exitedAt < this.#entries.length ? this.#entries[this.#exitedAt] : undefined;
  }

  push(entry: TimelineEntry): void {
    const madeAt = this.#entries.push(entry) - 1;
    if (exitOf(entry)?.ends || runsOutOfOrder(entry)) this.#exitedAt = Math.min(this.#exitedAt, madeAt);
    this.#marks.push(this.#undo.length);
    if (entry.prelude) this.#set(this.#preludes, entry.prelude.key, entry.status);
    for (const name of entry.blocks ?? []) this.#set(this.#blocked, name, entry);
    if (entry.status !== "ok" || !entry.record) return;
    for (const change of entry.record.changes) {
      this.#set(this.#segments, change.segment, this.versionAfter(change, madeAt));
      if (change.born) this.#set(this.#stems, stemOf(change.segment), this.countOf(stemOf(change.segment)) + 1);
    }
    this.#regions.follow(entry.record.changes);
    for (const [key, binding] of entry.record.names) {
      this.#set(this.#names, key, binding === null ? undefined : { binding, madeAt });
      if (this.#blocked.size > 0) this.#set(this.#blocked, key.replace(/^\./, ""), undefined);
    }
  }

  /** Keeps the first `length` entries, and returns the others. */
  rewind(length: number): TimelineEntry[] {
    const undo = this.#undo;
    const mark = this.#marks[length] ?? undo.length;
    if (mark < undo.length) this.#regions.forget();
    for (let at = undo.length - 3; at >= mark; at -= 3)
      assign(undo[at] as Map<string, unknown>, undo[at + 1] as string, undo[at + 2]);
    undo.length = mark;
    this.#marks.splice(length);
    if (this.#exitedAt >= length) this.#exitedAt = Infinity;
    return this.#entries.splice(length);
  }

  /** Becomes the same as the first `length` entries of `other`, and keeps those that it already has. */
  follow(other: Timeline, length: number = other.entries.length): void {
    let same = 0;
    while (same < length && this.#entries[same] === other.entries[same]) same++;
    this.rewind(same);
    for (const entry of other.entries.slice(same, length)) this.push(entry);
  }

  versionAfter(change: SegmentChange, madeAt: number = this.#entries.length): Version {
    const parent = change.born ? undefined : this.#segments.get(change.segment);
    const added = change.links.filter((link) => link !== BUILTINS && link !== change.segment);
    const links = (parent?.links ?? SegmentLinks.NONE).with(added);
    return { change, parent, depth: parent ? parent.depth + 1 : 0, links, madeAt };
  }

  version(segment: string): Version | undefined {
    return this.#segments.get(segment);
  }

  countOf(stem: string): number {
    return this.#stems.get(stem) ?? 0;
  }

  preludeStatus(key: string): StepStatus | undefined {
    return this.#preludes.get(key);
  }

  closure(ids: Iterable<string>): Version[] {
    const reached = new Set(ids);
    const versions: Version[] = [];
    for (const id of reached) {
      const version = this.#segments.get(id);
      if (!version) continue;
      versions.push(version);
      for (const link of version.links) reached.add(link);
    }
    return versions;
  }

  region(root: string): HeapRegion {
    return this.#regions.of(root);
  }

  largeRegion(root: string): ReadonlyMap<string, Version> | undefined {
    return this.#regions.ofLarge(root)?.versions;
  }

  /** These segments and all that they lead to, as a record holds them. */
  outline(ids: Iterable<string>): Outline {
    return this.#regions.outline(ids);
  }

  /** The binding that a read of this kind meets. */
  bound(name: string, view: ReadKind = "value"): Bound | undefined {
    if (view === "shared") return this.#names.get(sharedKey(name));
    const isProperty = view === "property" || view === "property-kind";
    return (isProperty ? undefined : this.#names.get(name)) ?? this.#names.get(propertyKey(name));
  }

  /** The segments that a read of this kind reaches. */
  reach([name, view]: Read): Version[] {
    const segment = seesValue(view) ? addressOf(this.bound(name, view)?.binding)?.segment : undefined;
    return segment === undefined ? [] : this.closure([segment]);
  }

  describe(name: string): { lexical?: Binding; property?: Binding; shared?: Binding; blocked: boolean } {
    return {
      lexical: this.#names.get(name)?.binding,
      property: this.#names.get(propertyKey(name))?.binding,
      shared: this.#names.get(sharedKey(name))?.binding,
      blocked: this.#blocked.has(name),
    };
  }

  /** What steps have put on the global object, in the order of its keys. */
  properties(): [name: string, binding: Binding][] {
    const properties = new Map<string, Binding>();
    for (const { status, record } of this.#entries) {
      for (const [key, binding] of status === "ok" ? (record?.names ?? []) : []) {
        if (!key.startsWith(".") || binding === null) continue;
        if (properties.get(key.slice(1)) === DELETED) properties.delete(key.slice(1));
        properties.set(key.slice(1), binding);
      }
    }
    return [...properties];
  }

  /**
   * Returns a string that changes whenever a read of this kind would see another binding. Changes inside the value are
   * tracked by segment versions instead.
   */
  token([name, view]: Read): string {
    if (view === "keys")
      return hashOf(JSON.stringify(this.properties().map(([key, binding]) => [key, flagsOf(binding)])));
    if (view !== "assign" && this.#blocked.has(name)) return "!";
    const bound = this.bound(name, view);
    if (!bound || bound.binding === DELETED) return bound && view !== "assign" ? DELETED : "";
    const layer = bound === this.#names.get(name) ? "L" : "P";
    if (seesValue(view)) return layer + bound.binding;
    const kind = layer + flagsOf(bound.binding);
    return view === "assign" && kind === `P${ORDINARY}` ? "" : kind;
  }

  situation(reads: readonly Read[]): string {
    const tokens = reads.map((read) => this.token(read));
    const roots = tokens.flatMap((token) => addressOf(token.slice(1))?.segment ?? []);
    const { footprint, regions } = this.outline([BUILTINS, ...roots]);
    return hashOf(JSON.stringify([tokens, footprint.map(([, hash]) => hash), regions]));
  }

  /** Returns a hash of all the results that have been applied. */
  digest(): string {
    return hashOf(this.#entries.map(({ record, status }) => `${status}${record?.id}`).join());
  }

  #set<T>(map: Map<string, T>, key: string, value: T | undefined): void {
    this.#undo.push(map, key, map.get(key));
    assign(map, key, value);
  }
}

/**
 * The positions of the results that changed a segment while `root` led to it, given that the segment `root` has been in
 * use since position `since`. What was done to a value before it became part of another is no change to that other.
 */
export function findChangers(timeline: Timeline, root: string, since: number): number[] {
  const heldSince = new Map([[root, since]]);
  const changers = new Set<number>();
  const pending = new Set([root]);
  for (const segment of pending) {
    pending.delete(segment);
    const held = heldSince.get(segment) as number;
    for (let version = timeline.version(segment); version; version = version.parent) {
      if (version.parent && version.madeAt > held) changers.add(version.madeAt);
      const linkedAt = Math.max(held, version.madeAt);
      for (const link of version.change.links) {
        if (link === BUILTINS || linkedAt >= (heldSince.get(link) ?? Infinity)) continue;
        heldSince.set(link, linkedAt);
        pending.add(link);
      }
    }
  }
  return [...changers].sort((a, b) => a - b);
}

/** The positions of the results that made or may have changed the opaque segments among these, and what is opaque there. */
export function findMakers(versions: readonly Version[]): Map<number, string> {
  const makers = new Map<number, string>();
  for (const last of versions) {
    for (let version: Version | undefined = last; version?.change.opaque; version = version.parent)
      makers.set(version.madeAt, version.change.opaque);
  }
  return makers;
}

function assign<T>(map: Map<string, T>, key: string, value: T | undefined): void {
  if (value === undefined) map.delete(key);
  else map.set(key, value);
}
