/**
 * Makes, from a record whose inputs match, the one that running its step now would give.
 *
 * Invariant: the two are equal in every binding, hash and preview. Guarded by test/esg/fields/exactness.test.ts.
 */
import { PREVIEW_DEPTH, PREVIEW_ITEMS } from "../../core/fields.ts";
import { hashOf } from "../../core/hash.ts";
import {
  addressOf,
  type Binding,
  BUILTINS,
  flagsOf,
  isHidden,
  nameOfKey,
  type SegmentChange,
} from "../../core/state.ts";
import { codeOfRecord, digestOf, hashOfChange, type StepRecord } from "../record.ts";
import { StateComparison } from "./comparison.ts";
import type { InputMatch } from "./match.ts";
import type { ObjectPairing } from "./pairing.ts";
import { EveryField } from "./policies.ts";
import { StoredAddress } from "./stored-chunk.ts";
import { Unsure } from "./unsure.ts";

export async function rebase(match: InputMatch, pairing: ObjectPairing, byName: boolean): Promise<StepRecord> {
  const { record } = match;
  const born = new Set(record.changes.flatMap(({ born, segment }) => (born ? segment : [])));
  const changed = record.changes.flatMap(({ born, segment }) => (born ? [] : segment));
  if (changed.length > 0) checkChangesAreApart(match, born, changed);
  if (byName) await checkPreviews(match, pairing, born);

  const rebind = (binding: Binding | null): Binding | null => {
    const address = addressOf(binding ?? undefined);
    if (!binding || !address || born.has(address.segment)) return binding;
    const partner = pairing.partnerOf(new StoredAddress(address.segment, address.index));
    if (!partner) throw new Unsure("a name for an object that was not compared");
    return `${flagsOf(binding)}@${partner.index}@${partner.segment}`;
  };
  // The content names other segments by their position among its links, so it holds if their objects have not moved.
  const relink = (change: SegmentChange): SegmentChange => {
    const links = change.links.flatMap((link) => (born.has(link) ? link : (pairing.successorOf(link) ?? [])));
    if (new Set(links).size < change.links.length) throw new Unsure("a reference to an object that has moved");
    return { ...change, links, hash: hashOfChange(change.parent, digestOf(change), links) };
  };

  const { tokens, situation, outline } = match.present;
  return {
    ...record,
    id: `${codeOfRecord(record.id)}/${hashOf(JSON.stringify([record.id, situation, outline]))}`,
    tokens,
    footprint: outline.footprint,
    regions: outline.regions,
    situation,
    names: record.names.map(([key, binding]) => [key, rebind(binding)]),
    changes: record.changes.map(relink),
  };
}

/**
 * A change is stored as splices that span other fields, so it fits only the version that it was made for. Its record
 * also has a preview of each name that leads to it.
 */
function checkChangesAreApart(match: InputMatch, born: ReadonlySet<string>, changed: readonly string[]): void {
  const { record, versions, roots } = match;
  const isUnchanged = (segment: string): boolean => born.has(segment) || versions.isUnchanged(segment);
  const others = roots.filter(({ recorded }) => !isUnchanged(recorded.segment));
  const bound = new Set(record.names.map(([key]) => nameOfKey(key)));
  const isApart =
    record.changes.every(({ segment, links }) => isUnchanged(segment) && links.every(isUnchanged)) &&
    !others.some(({ read: [name] }) => !bound.has(name) && record.writes.some((write) => write.name === name)) &&
    match.present.closure(others.map(({ present }) => present.segment)).isDisjointFrom(new Set(changed));
  if (!isApart || changed.includes(BUILTINS)) throw new Unsure("a change to a value that is different now");
}

/** The preview of a name shows fields that the step need not have read, of the older objects that its value holds. */
async function checkPreviews(match: InputMatch, pairing: ObjectPairing, born: ReadonlySet<string>): Promise<void> {
  const { record, states, versions, reads } = match;
  const comparison = new StateComparison(states, pairing, new EveryField(reads, versions));
  const check = async (slot: unknown, depth: number): Promise<void> => {
    if (!(slot instanceof StoredAddress) || versions.isUnchanged(slot.segment)) return;
    await states.recorded.load(slot.segment);
    const { kind, keys, values, flags, inner } = states.recorded.objectAt(slot);
    // These show a name that the step's own reads already cover: their own, or that of their constructor.
    if (kind === "function" || (depth === 0 && (kind === "object" || kind === "dense"))) return;
    if (born.has(slot.segment)) {
      const isListed = kind === "dense" || (kind === "object" && !flags);
      const shown = isListed ? (keys.length > 0 ? values : inner).slice(0, PREVIEW_ITEMS) : [...values, ...inner];
      for (const part of depth > 0 ? shown : []) await check(part, depth - 1);
      return;
    }
    const present = pairing.partnerOf(slot);
    if (!present || (await comparison.findDifference({ recorded: slot, present })))
      throw new Unsure("a preview that shows a field which has changed");
  };
  for (const [key, binding] of record.names) {
    const address = isHidden(nameOfKey(key)) ? undefined : addressOf(binding ?? undefined);
    if (address) await check(new StoredAddress(address.segment, address.index), PREVIEW_DEPTH);
  }
}
