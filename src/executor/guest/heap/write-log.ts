/**
 * The old objects that the running step may have changed, so that only those need be compared with their shadows.
 *
 * Invariant: when the log is used, it names every member that differs from its shadow. Guarded by
 * test/executor/write-log.test.ts, and by any run with ESG_CHECK_WRITES=1, which also makes the full comparison.
 *
 * Each way in which an object can change is met by one of these:
 * - Assignments, updates and `delete` report their object (compiler/writes.ts).
 * - Built-ins that change their receiver or an argument are wrapped (realm/writes.ts, realm/reflection.ts).
 * - Some kinds of object are compared after every step (survey.ts).
 * - The log is not used: after `eval`, `with`, a constructor that may have returned an old object, too many writes, or
 *   where an opaque value, which may be a function suspended in the middle of an assignment, was in reach.
 */
import { realm } from "../bridge.ts";
import { caution, facts } from "./facts.ts";
import { heap, type Segment, type SegmentMember } from "./segments.ts";
import { MemberSurvey } from "./survey.ts";

/** A step may report this many writes, and one more for each slot that a full comparison would have to look at. */
const FREE_REPORTS = 2_000;
/** An old object in the log costs about as much as this many other reports. */
const ENTRY_COST = 16;
const NONE: readonly number[] = [];

class WriteLog {
  /** The indexes of the reported members. */
  readonly #reported = new Map<Segment, Set<number>>();
  #footprint: ReadonlyMap<string, Segment> = new Map();
  #entries = 0;
  #granted = 0;
  #isUsable = false;
  /** Whether the full comparison is made as well. */
  isChecked = false;

  /** `footprint` grows while the step runs. */
  begin(footprint: ReadonlyMap<string, Segment>, isChecked: boolean): void {
    this.isChecked = isChecked;
    this.#reported.clear();
    this.#footprint = footprint;
    this.#entries = 0;
    this.#granted = 0;
    realm.writeReports.begin();
  }

  /** Returns whether the log is still worth keeping. */
  note(object: unknown): boolean {
    const number = heap.numberOf(object as SegmentMember);
    if (number === undefined) return true;
    const { segment, index, first } = heap.runOf(number);
    const indexes = this.#reported.get(segment) ?? new Set();
    if (indexes.has(index + number - first)) return true;
    this.#reported.set(segment, indexes.add(index + number - first));
    this.#entries++;
    // A proxy passes a write on to its target. That of a new proxy is reported when the proxy is made.
    const known = facts.get(object as object);
    if (known?.kind === "proxy") this.note(known.inner?.[0]);
    return this.#entries < FREE_REPORTS || this.#entries * ENTRY_COST < this.#granted;
  }

  /** How many more reports the step may make. It is 0 once they have cost a fair part of what they could save. */
  allowMore(): number {
    const before = this.#granted;
    this.#granted = FREE_REPORTS;
    if (before > 0) for (const segment of this.#footprint.values()) this.#granted += MemberSurvey.of(segment).size;
    return Math.max(0, this.#granted - before);
  }

  /** Called once the step's code has ended. */
  settle(footprint: readonly Segment[]): void {
    this.#isUsable =
      realm.writeReports.end() &&
      !caution.evalSeen &&
      !footprint.some((segment) => segment.opaque || MemberSurvey.of(segment).defeatsLog);
    if (this.#isUsable) for (const member of heap.redefined) this.note(member);
  }

  /** The indexes, in rising order, of the members that must be compared. Undefined if that is all of them. */
  choose(segment: Segment): readonly number[] | undefined {
    if (!this.#isUsable) return undefined;
    const reported = this.#reported.get(segment);
    const { unreported } = MemberSurvey.of(segment);
    if (!reported) return unreported.size === 0 ? NONE : [...unreported].sort((a, b) => a - b);
    return [...reported.union(unreported)].sort((a, b) => a - b);
  }

  /** Lets go of the segments, which may be dropped before the next step begins. */
  end(): void {
    this.#reported.clear();
    this.#footprint = new Map();
  }
}

export const writeLog = new WriteLog();
