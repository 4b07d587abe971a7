/** What the write log must know of a segment's members. Each member is looked at once, and again when it is edited. */
import { realm } from "../bridge.ts";
import { codeTable } from "./code-table.ts";
import { facts } from "./facts.ts";
import type { Segment } from "./segments.ts";
import { isShortForm, type Slots, type Tag } from "./slots.ts";

/** The kinds that change without the log hearing of it. Reporting those changes would slow the loops that make them. */
const UNREPORTED = new Set(["buffer", "typed", "data-view", "regexp", "set", "cell", "error"]);

/** Whether `new` on this proxy or bound function may give an old object, without any `return` of a compiled constructor. */
export function mayConstructOld(object: object): boolean {
  const { kind, inner: [target] = [] } = facts.get(object) ?? {};
  if (kind === "bound") return facts.get(target as object)?.kind === "builtin" && target === realm.native.Object;
  if (kind !== "proxy" || typeof target !== "function") return false;
  const form = codeTable.find(target)?.code.form;
  return form !== "arrow" && form !== "method";
}

export class MemberSurvey {
  /** The indexes of the members that are compared after every step that reaches them. */
  readonly unreported = new Set<number>();
  /** While it is in the footprint, any object may change without a report. */
  defeatsLog = false;
  /** How many slots a full comparison would look at, roughly. */
  size = 0;
  #count = 0;

  static of(segment: Segment): MemberSurvey {
    segment.survey ??= new MemberSurvey();
    const { survey, shadows } = segment;
    if (survey.#count < shadows.length) survey.#extend(segment);
    return survey;
  }

  #extend(segment: Segment): void {
    const { shadows } = segment;
    let size = 0;
    let previous: unknown;
    for (let index = this.#count; index < shadows.length; index++) {
      const slots = shadows[index] as Slots;
      size += slots.length;
      // The rows of a table share their first slot.
      if (slots[0] === previous) continue;
      previous = isShortForm(slots) ? slots[0] : undefined;
      this.review(segment, index);
    }
    this.size += size;
    this.#count = shadows.length;
  }

  review({ members, shadows }: Segment, index: number): void {
    const slots = shadows[index] as Slots;
    if (isShortForm(slots)) return;
    const kind = (slots[0] as Tag).name as string;
    if (kind === "proxy" || kind === "bound") this.defeatsLog ||= mayConstructOld(members[index] as object);
    // The setter of V8's `stack` changes whichever object in the receiver's prototype chain has one.
    if (UNREPORTED.has(kind) || slots.includes("stack")) this.unreported.add(index);
  }

  /** The segment has lost its members from `count` on. */
  truncate(count: number): void {
    if (count >= this.#count) return;
    this.size = Math.round((this.size * count) / this.#count);
    this.#count = count;
    for (const index of this.unreported) if (index >= count) this.unreported.delete(index);
  }
}
