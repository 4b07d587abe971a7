/** Brings segments to a later version in place, or into being: first every new member is made empty, then all are filled. */
import type { FunctionCode } from "../../code.ts";
import type { Chunk } from "../../protocol.ts";
import { realm } from "../bridge.ts";
import type { AnyFunction } from "../realm-api.ts";
import { lineages } from "./classify.ts";
import { probing } from "./closures.ts";
import { codeTable } from "./code-table.ts";
import { Address, decodeChunk } from "./decode.ts";
import { editOf } from "./edits.ts";
import { caution, facts, factsOf } from "./facts.ts";
import { KINDS, type ObjectKind } from "./kinds.ts";
import { heap, Segment, type SegmentMember } from "./segments.ts";
import { DENSE, END, Mark, PRIVATE, Shape, type Slots, Tag } from "./slots.ts";
import { keepForUndo } from "./undo.ts";
import { extendRecord, parseSlots, writeSlots } from "./write.ts";

/** A shape that is met this often gets a literal of its own, which is quicker and gives objects V8's compact layout. */
const LITERAL_AFTER = 8;
const isAddress = (slot: unknown): slot is Address => Mark.is(slot) && slot instanceof Address;

class Restoration {
  readonly #literals = new Map<Shape, number | ((slots: Slots, prototype: unknown) => object)>();
  /** The slots of the records that a literal made, which need only their references put in. */
  readonly #prefilled = new Map<Segment, Uint8Array>();
  /** Derived classes, with their real parents, while they build on `#blank` instead. */
  readonly #detached = new Map<AnyFunction, object | null>();
  #blank: object | undefined;
  readonly #base: AnyFunction;

  constructor() {
    const blank = (): object | undefined => this.#blank;
    // biome-ignore lint/complexity/useArrowFunction: it is called as a constructor
    this.#base = function (): object | undefined {
      return blank();
    };
  }

  resolve(slot: unknown): unknown {
    return isAddress(slot) ? (slot.segment.members[slot.index] ?? this.create(slot.segment, slot.index)) : slot;
  }

  create(segment: Segment, index: number): SegmentMember {
    const slots = segment.shadows[index] as Slots;
    const first = slots[0];
    let member: SegmentMember;
    if (first instanceof Shape) member = this.#createRecord(segment, index, first, slots);
    else if (first === DENSE) member = realm.newArray();
    else member = this.#createOther(slots);
    segment.members[index] = member;
    return member;
  }

  #createRecord(segment: Segment, index: number, shape: Shape, slots: Slots): object {
    shape.prototype = this.resolve(shape.prototype);
    let literal = this.#literals.get(shape) ?? 0;
    if (typeof literal === "number") {
      literal = literal < LITERAL_AFTER ? literal + 1 : compileLiteral(shape);
      this.#literals.set(shape, literal);
      if (typeof literal === "number")
        return shape.prototype === lineages.objectPrototype
          ? realm.newObject()
          : Object.create(shape.prototype as object | null);
    }
    if (!this.#prefilled.has(segment)) this.#prefilled.set(segment, new Uint8Array(segment.shadows.length));
    (this.#prefilled.get(segment) as Uint8Array)[index] = 1;
    return literal(slots, shape.prototype);
  }

  #createOther(slots: Slots): SegmentMember {
    const name = (slots[0] as Tag).name as string;
    const innerAt = slots.indexOf(END) + 1;
    const create = (): SegmentMember =>
      (KINDS[name] as ObjectKind<SegmentMember>).create(
        (at) => this.resolve(slots[innerAt + at]),
        slots.length - innerAt,
      );
    if (!slots.includes(PRIVATE)) return create();

    const { privates } = parseSlots(slots, (slot) => Mark.is(slot) && slot instanceof Tag);
    const classes = privates.map(({ at }) => this.resolve(slots[at]) as AnyFunction);
    let member = facts.get(classes[0] as AnyFunction)?.hooks?.derived ? create() : undefined;
    // Only a constructor can add private members. Under a probe it does nothing else.
    for (const maker of classes) {
      this.#blank = member as object | undefined;
      if (member && !this.#detached.has(maker)) {
        this.#detached.set(maker, Reflect.getPrototypeOf(maker));
        if (!Reflect.setPrototypeOf(maker, this.#base)) throw new Error("A frozen class cannot restore its instances");
      }
      member = probing(codeTable.find(maker)?.code.arity ?? 0, (args) => Reflect.construct(maker, args));
    }
    Object.assign(factsOf(member as object), { origin: (classes.at(-1) as AnyFunction).prototype, stamps: classes });
    return member as SegmentMember;
  }

  reattach(): void {
    for (const [maker, parent] of this.#detached) Reflect.setPrototypeOf(maker, parent);
  }

  /** `before` is an older member's first slot, as it was. */
  fill(segment: Segment, index: number, isNew: boolean, before?: unknown): void {
    const slots = segment.shadows[index] as Slots;
    const member = segment.members[index] as SegmentMember;
    const first = slots[0];
    const prefilled = isNew && this.#prefilled.get(segment)?.[index] === 1;
    if (first instanceof Shape) first.prototype = this.resolve(first.prototype);
    for (let at = 1; at < slots.length; at++) {
      const slot = slots[at];
      if (typeof slot !== "object" || !isAddress(slot)) continue;
      const value = slot.segment.members[slot.index];
      if (value === undefined) throw new Error("A stored value refers to one that is missing");
      slots[at] = value;
      caution.evalSeen ||= value === realm.native.eval;
      if (prefilled) (member as Record<string, unknown>)[(first as Shape).keys[at - 1] as string] = value;
    }
    if (!isNew) segment.survey?.review(segment, index);
    if (!prefilled && (isNew || !extendRecord(member, before, slots))) writeSlots(member, slots, isNew);
  }
}

function compileLiteral({ prototype, keys }: Shape): (slots: Slots, prototype: unknown) => object {
  const fields = keys.map((key, at) => `${key === "__proto__" ? '["__proto__"]' : JSON.stringify(key)}:s[${at + 1}]`);
  return realm.evaluate(
    `(s,p)=>({${[...(prototype === lineages.objectPrototype ? [] : ["__proto__:p"]), ...fields].join(",")}})`,
  ) as AnyFunction;
}

/** If this throws, the heap is in no known state. */
export function loadSegments(wanted: readonly { id: string; chunks: Chunk[] }[]): void {
  for (const { id } of wanted) if (!heap.live.has(id)) heap.live.set(id, new Segment(id));
  const codes = new Set<FunctionCode>();
  const loads = wanted.map(({ id, chunks }) => {
    const segment = heap.live.get(id) as Segment;
    const first = segment.members.length;
    segment.watchlist = undefined;
    const edited = new Map<number, Slots>();
    for (const chunk of chunks.splice(0)) decodeChunk(segment, chunk, codes, edited);
    // Filled in order, so that making a member early leaves no gap in the list.
    for (let index = first; index < segment.shadows.length; index++) segment.members.push(undefined as never);
    return { segment, first, edited };
  });
  codeTable.prepare(codes);

  const restoration = new Restoration();
  for (const { segment, first } of loads) {
    for (let index = first; index < segment.members.length; index++)
      if (segment.members[index] === undefined) restoration.create(segment, index);
  }
  restoration.reattach();
  for (const { segment, first, edited } of loads) {
    for (const [index, before] of edited) restoration.fill(segment, index, false, before[0]);
    for (let index = first; index < segment.members.length; index++) {
      heap.register(segment, index);
      restoration.fill(segment, index, true);
    }
  }
  for (const { segment, first, edited } of loads) {
    if (first === 0) continue;
    const edits = [...edited].flatMap(([index, old]) => editOf(index, old, segment.shadows[index] as Slots) ?? []);
    keepForUndo(segment, first, edits);
  }
}
