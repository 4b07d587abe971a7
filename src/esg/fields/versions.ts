/** The state that a record saw, beside the present one, as versions of segments. */
import { BUILTINS, type SegmentChange, type Version } from "../../core/state.ts";
import type { StepRecord } from "../record.ts";
import type { Results } from "../results.ts";
import type { PresentInputs } from "./present.ts";
import { Unsure } from "./unsure.ts";

/** The changes of the records that have been looked through, by segment and hash. */
const indexes = new WeakMap<Results, { records: Set<string>; changes: Map<string, SegmentChange> }>();

function findChange(results: Results, segment: string, hash: string): SegmentChange {
  let index = indexes.get(results);
  // Records that were collected since are let go once they are the greater part.
  if (!index || index.records.size > 2 * results.summaries.size) {
    index = { records: new Set(), changes: new Map() };
    indexes.set(results, index);
  }
  const key = `${hash} ${segment}`;
  for (const id of index.changes.has(key) ? [] : results.summaries.keys()) {
    if (index.records.has(id)) continue;
    index.records.add(id);
    for (const change of results.get(id)?.changes ?? []) index.changes.set(`${change.hash} ${change.segment}`, change);
  }
  const change = index.changes.get(key);
  if (!change) throw new Unsure("a version that is no longer stored");
  return change;
}

/** Oldest first, without the built-ins as they come. */
function versionsUpTo(last: Version | undefined): Version[] {
  const versions: Version[] = [];
  for (let version = last; version?.change.hash; version = version.parent) {
    // A forecast applies stale results, which may have been made for another version.
    if (version.change.parent !== version.parent?.change.hash) throw new Unsure("a result that is stale");
    versions.push(version);
  }
  return versions.reverse();
}

export class InputVersions {
  readonly #inputs: PresentInputs;
  readonly #results: Results;
  readonly #record: StepRecord;
  readonly #hashes: Map<string, string>;
  readonly #histories = new Map<string, readonly SegmentChange[]>();
  readonly #unchanged: Set<string>;

  constructor(record: StepRecord, inputs: PresentInputs, results: Results) {
    this.#inputs = inputs;
    this.#results = results;
    this.#record = record;
    this.#hashes = new Map(record.footprint);
    for (const { change } of inputs.inRegions) this.#hashes.set(change.segment, change.hash);
    const equal = this.#hashes.keys().filter((id) => inputs.versions.get(id)?.change.hash === this.#hashes.get(id));
    this.#unchanged = new Set(equal);
    for (let size = Infinity; this.#unchanged.size < size; ) {
      size = this.#unchanged.size;
      for (const id of this.#unchanged)
        if (![...(inputs.versions.get(id)?.links ?? [])].every((link) => this.isUnchanged(link)))
          this.#unchanged.delete(id);
    }
  }

  /** Whether the segment, and all that it leads to, is as the record saw it. */
  isUnchanged(segment: string): boolean {
    return this.#unchanged.has(segment);
  }

  get areBuiltInsPatched(): boolean {
    return this.#inputs.versions.get(BUILTINS)?.change.hash !== "";
  }

  present(segment: string): SegmentChange[] {
    return versionsUpTo(this.#inputs.versions.get(segment)).map(({ change }) => change);
  }

  /** The segments that the record made are included, as it left them. */
  recorded(segment: string): readonly SegmentChange[] {
    let history = this.#histories.get(segment);
    if (history) return history;
    const born = this.#record.changes.filter((change) => change.born && change.segment === segment);
    history = born.length > 0 ? born : this.#findHistory(segment);
    this.#histories.set(segment, history);
    return history;
  }

  #findHistory(segment: string): SegmentChange[] {
    const present = this.present(segment);
    const depths = new Map(present.map(({ hash }, depth) => [hash, depth]));
    const own: SegmentChange[] = [];
    let hash = this.#hashes.get(segment);
    while (hash && !depths.has(hash)) {
      own.push(findChange(this.#results, segment, hash));
      hash = own.at(-1)?.parent;
    }
    return [...present.slice(0, (depths.get(hash ?? "") ?? -1) + 1), ...own.reverse()];
  }
}
