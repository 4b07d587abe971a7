/** Puts a difference between two states into words: which field changed, and in which step. */
import { isHidden, type SegmentChange } from "../../core/state.ts";
import { isNumericKey } from "./built-ins.ts";
import type { FieldDifference, ObjectVisit } from "./comparison.ts";
import type { InputMatch } from "./match.ts";
import { isSameSlot, ownValueOf } from "./stored-object.ts";

export interface ChangedField {
  /** The top-level name. */
  readonly name: string;
  /** Such as "config.rate" or "rows[2].price". */
  readonly field: string;
  /** The change that made it differ. Without one, the name was bound to another object. */
  readonly change?: SegmentChange;
}

export function keyText(key: string | number): string {
  if (typeof key === "number" || isNumericKey(key)) return `[${key}]`;
  return /^[A-Za-z_$][\w$]*$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`;
}

/** Undefined if the step depends on the whole value, or no path leads to the field. */
export function findChangedField(
  match: InputMatch,
  { at, key }: FieldDifference,
  byName: boolean,
): ChangedField | undefined {
  const hops: FieldDifference[] = key === undefined ? [] : [{ at, key }];
  let root: ObjectVisit = at;
  for (; root.from; root = root.from) hops.unshift({ at: root.from, key: root.key });
  const name = root.key as string;
  let text = name;
  let field: string | undefined;
  for (const hop of hops) {
    const { kind } = match.states.present.objectAt(hop.at.present);
    const isEntry = kind === "map" || kind === "set";
    if (hop.key === undefined || (typeof hop.key === "number" && kind !== "dense" && !isEntry)) break;
    text += isEntry && typeof hop.key === "number" ? "[*]" : keyText(hop.key);
    const isField = byName && typeof hop.key === "string" && kind === "object";
    if (hop.at.paths || isField) field = text;
  }
  if (!field || isHidden(name)) return undefined;
  const change =
    findFieldChange(match, { at, key }) ?? findLastChange(match, [at, ...hops.map((hop) => hop.at).reverse()]);
  return { name, field, change };
}

/** The last change to the first of these objects' segments that is not as the record saw it. */
function findLastChange({ versions }: InputMatch, visits: readonly ObjectVisit[]): SegmentChange | undefined {
  return visits
    .map(({ present }) => versions.present(present.segment).at(-1))
    .find((change) => change && versions.recorded(change.segment).at(-1)?.hash !== change.hash);
}

/** The last change to the field, or else to its segment, unless the record has seen that one. */
function findFieldChange(
  { states, versions }: InputMatch,
  { at: { present }, key }: FieldDifference,
): SegmentChange | undefined {
  const slotAfter = (count: number): unknown => {
    const holder = states.present.objectAfter(count, present);
    const own = holder && ownValueOf(holder, String(key));
    return typeof own === "object" ? own.slot : own && Symbol.for(own);
  };
  const last = versions
    .present(present.segment)
    .findLast((_, depth) => typeof key !== "string" || !isSameSlot(slotAfter(depth), slotAfter(depth + 1)));
  return versions.recorded(present.segment).some(({ hash }) => hash === last?.hash) ? undefined : last;
}
