/** The ledger's records in memory, on lists that let every rule find its record without looking at the others. */
import { type CallFacts, type CallRecord, changesOutside, isAction } from "../call-record.ts";

/** Where an earlier action that bears on a new one is looked for. */
export type RivalScope = "done" | "waiting" | "unknown";
/** What a new action may share with it. `ownTarget` is its step and target, and `keyless` the target of a `once` call that has no key. */
export type RivalTrait = "shape" | "looseShape" | "target" | "ownTarget" | "once" | "keyless" | "token";

/** The names of the lists. */
export const lists = {
  /** The calls that are identical, and that could answer this one. `context` is a read's `after`. */
  twins(state: "done" | "open", call: CallFacts, run: string | undefined, context: string | undefined): string {
    if (call.effect === "pure") return `${state} ${call.exact}`;
    return call.effect === "read" ? `${state} ${call.exact} ${context} ${run}` : `${state} ${call.identity} ${run}`;
  },
  /** Calls with an unknown outcome bear on every run. */
  rivals: (scope: RivalScope, trait: RivalTrait, value: string, run: string | undefined): string =>
    `${trait} ${scope} ${value} ${scope === "unknown" ? "" : run}`,
  /** The reads that an action of their step followed, in any context. */
  feeding: ({ exact }: CallFacts, run: string | undefined): string => `feeding ${exact} ${run}`,
  unknown: (identity: string): string => `unknown ${identity}`,
  keyed: (key: string): string => `key ${key}`,
  repeatsOf: (id: string): string => `repeats ${id}`,
  standing: (resource: string): string => `standing ${resource}`,
  ofStep: (stepKey: string): string => `step ${stepKey}`,
  former: (identity: string): string => `former ${identity}`,
  formerOfStep: (stepKey: string, target: string): string => `formerly ${stepKey} ${target}`,
  made: (run: string | undefined): string => `made ${run}`,
  allUnknown: "all unknown",
  allHeld: "all held",
};

function listsOf(record: CallRecord): string[] {
  const { state, effect, run, target, likeness } = record;
  const names = [lists.ofStep(record.stepKey)];
  if (record.hold) names.push(lists.allHeld);
  if (record.superseded) return names;
  if (record.former) names.push(lists.former(record.identity), lists.formerOfStep(record.stepKey, target));
  // Until a repeat may have happened, the call that it repeats is the one that matches.
  if (record.repeats !== undefined && (state === "new" || state === "failed"))
    return [...names, lists.repeatsOf(record.repeats)];
  if (!record.former) names.push(lists.twins(state === "done" ? "done" : "open", record, run, record.after));
  if (record.feeds !== undefined && state === "done") names.push(lists.feeding(record, run));
  if (!changesOutside(effect)) return names;
  if (record.key !== undefined) names.push(lists.keyed(record.key));
  if (record.standing) names.push(lists.standing(record.resource));
  if (state === "unknown") names.push(lists.unknown(record.identity), lists.allUnknown);
  if ((state === "failed" && !record.caught) || record.excused === "all") return names;
  if (state === "done" && !record.excused) names.push(lists.made(run));
  if (!isAction(effect)) return names;
  const add = (trait: RivalTrait, value: string): unknown =>
    names.push(lists.rivals(state === "new" || state === "failed" ? "waiting" : state, trait, value, run));
  if (record.readings) add("target", target);
  if (record.readings) add("ownTarget", `${record.stepKey} ${target}`);
  if (likeness) add("shape", likeness.shape);
  if (record.excused) return names;
  if (effect === "once") add("once", target);
  if (effect === "once" && record.key === undefined) add("keyless", target);
  if (!likeness || !record.followsRandom) return names;
  add("looseShape", likeness.looseShape);
  for (const token of likeness.tokens) add("token", token);
  return names;
}

const NONE: readonly CallRecord[] = [];

export class CallIndex {
  readonly #byId = new Map<string, CallRecord>();
  /** Each in order of place. */
  readonly #lists = new Map<string, CallRecord[]>();
  readonly #generations = new Map<string, number>();
  #lastPlace = 0;

  constructor(records: readonly CallRecord[] = []) {
    for (const record of records.toSorted((a, b) => a.place - b.place)) this.add(record);
  }

  get records(): ReadonlyMap<string, CallRecord> {
    return this.#byId;
  }

  list(name: string): readonly CallRecord[] {
    return this.#lists.get(name) ?? NONE;
  }

  /** Greater than that of every record. */
  nextPlace(): number {
    return ++this.#lastPlace;
  }

  /** How often the resource was invalidated. */
  generation(resource: string): number {
    return this.#generations.get(resource) ?? 0;
  }

  setGeneration(resource: string, generation: number): void {
    this.#generations.set(resource, generation);
  }

  add(record: CallRecord): void {
    this.#byId.set(record.id, record);
    this.#lastPlace = Math.max(this.#lastPlace, record.place);
    for (const name of listsOf(record)) this.#insert(name, record);
  }

  remove(record: CallRecord): void {
    if (this.#byId.delete(record.id)) for (const name of listsOf(record)) this.#delete(name, record);
  }

  /** Changes the record in place, so that whoever holds it sees the change. One that is not listed yet is added. */
  update(record: CallRecord, changes: Partial<CallRecord>): void {
    const before = this.#byId.has(record.id) ? listsOf(record) : [];
    const after = listsOf({ ...record, ...changes });
    const keepsPlace = (changes.place ?? record.place) === record.place;
    for (const name of before) if (!keepsPlace || !after.includes(name)) this.#delete(name, record);
    this.#byId.set(record.id, Object.assign(record, changes));
    for (const name of after) if (!keepsPlace || !before.includes(name)) this.#insert(name, record);
  }

  #insert(name: string, record: CallRecord): void {
    const list = this.#lists.get(name);
    if (list) list.splice(indexAfter(list, record.place), 0, record);
    else this.#lists.set(name, [record]);
  }

  #delete(name: string, record: CallRecord): void {
    const list = this.#lists.get(name) as CallRecord[];
    list.splice(list.lastIndexOf(record, indexAfter(list, record.place) - 1), 1);
    if (list.length === 0) this.#lists.delete(name);
  }
}

/** The index of the first record whose place is greater. */
export function indexAfter(list: readonly CallRecord[], place: number): number {
  let [low, high] = [0, list.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((list[middle] as CallRecord).place <= place) low = middle + 1;
    else high = middle;
  }
  return low;
}
