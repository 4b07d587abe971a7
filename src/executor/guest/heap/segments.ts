/** The live segments, and the address of each of their members. */
import type { SegmentRef } from "../../protocol.ts";
import type { Slots } from "./slots.ts";
import type { MemberSurvey } from "./survey.ts";
import type { UndoStack } from "./undo.ts";
import type { Watchlist } from "./watchlist.ts";

export type SegmentMember = object | symbol;

export class Segment {
  ref: SegmentRef;
  readonly members: SegmentMember[] = [];
  /** Each member as it was when this version was made. Not kept up once the segment is opaque. */
  readonly shadows: Slots[] = [];
  opaque: string | undefined;
  /** Made from the shadows, and dropped whenever they change. */
  watchlist: Watchlist | undefined;
  survey: MemberSurvey | undefined;
  undoStack: UndoStack | undefined;

  constructor(ref: SegmentRef) {
    this.ref = ref;
  }
}

/** Members that were numbered one after another. A member's number is then all that a map must hold for it. */
interface Run {
  first: number;
  count: number;
  segment: Segment;
  index: number;
}

/** V8's limit on the size of one map is about twice this. */
const MAP_SIZE = 8_000_000;

/** The segments that the isolate holds. It lasts as long as the isolate. */
class SegmentTable {
  readonly live = new Map<string, Segment>();
  /** The members whose flags or prototype the running step may have changed. */
  readonly redefined = new Set<SegmentMember>();
  /** The segments that the last step made, which wait for their ids. */
  readonly unnamed: Segment[] = [];
  #numbers = [new Map<SegmentMember, number>()];
  #runs: Run[] = [];
  #nextNumber = 0;
  #lastRun: Run | undefined;

  numberOf(member: SegmentMember): number | undefined {
    const numbers = this.#numbers;
    for (let index = 0; index < numbers.length; index++) {
      const number = (numbers[index] as Map<SegmentMember, number>).get(member);
      if (number !== undefined) return number;
    }
    return undefined;
  }

  /** Gives an address to `segment.members[index]`. */
  register(segment: Segment, index: number): void {
    const numbers = this.#numbers;
    const number = this.#nextNumber++;
    let run = this.#runs.at(-1);
    if (run?.segment !== segment || run.index + run.count !== index || run.first + run.count !== number) {
      run = { first: number, count: 0, segment, index };
      this.#runs.push(run);
    }
    run.count++;
    if ((numbers[numbers.length - 1] as Map<SegmentMember, number>).size >= MAP_SIZE) numbers.push(new Map());
    (numbers[numbers.length - 1] as Map<SegmentMember, number>).set(segment.members[index] as SegmentMember, number);
  }

  /** The run that holds a number. The member's index in its segment is `run.index + number - run.first`. */
  runOf(number: number): Run {
    const last = this.#lastRun;
    if (last && number >= last.first && number < last.first + last.count) return last;
    const runs = this.#runs;
    let [low, high] = [0, runs.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if ((runs[middle] as Run).first <= number) low = middle;
      else high = middle - 1;
    }
    this.#lastRun = runs[low] as Run;
    return this.#lastRun;
  }

  /** Takes the segment's members from `count` on out of it. */
  truncate(segment: Segment, count: number): void {
    let left = segment.members.length - count;
    for (const member of segment.members.splice(count)) for (const map of this.#numbers) map.delete(member);
    segment.shadows.length = count;
    for (let at = this.#runs.length - 1; left > 0; at--) {
      const run = this.#runs[at] as Run;
      if (run.segment !== segment) continue;
      const removed = Math.min(left, run.count);
      left -= removed;
      run.count -= removed;
      if (run.count === 0) this.#runs.splice(at, 1);
    }
  }

  drop(ids: readonly string[]): void {
    const dropped = new Set(ids.flatMap((id) => this.live.get(id) ?? []));
    for (const id of ids) this.live.delete(id);
    for (const { members } of dropped)
      for (const map of this.#numbers) for (const member of members) map.delete(member);
    this.#numbers = this.#numbers.filter((map, index) => map.size > 0 || index === 0);
    this.#runs = this.#runs.filter((run) => !dropped.has(run.segment));
    this.#lastRun = undefined;
  }
}

export const heap = new SegmentTable();
