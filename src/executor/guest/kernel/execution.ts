/** What the kernel knows of the step that is running. */
import type { UnseenReads } from "../../../core/fields.ts";
import type { HeapOrder, NameInfo, StartRequest } from "../../protocol.ts";
import { ask, stepError } from "../bridge.ts";
import { loadSegments } from "../heap/restore.ts";
import { heap, type Segment } from "../heap/segments.ts";
import { undoMoves } from "../heap/undo.ts";
import { ownTime } from "../own-time.ts";
import { Clock } from "./clock.ts";
import type { NameEntry, NameLayer } from "./names.ts";
import { OutputBuffer } from "./output.ts";
import { peek } from "./preview.ts";
import { Timers } from "./timers.ts";

/** The step needs something that it cannot be given now. Catching the error that this throws does not undo it. */
export type Halt =
  | { status: "stopped" }
  | { status: "blocked"; name: string }
  | { status: "rebuild"; segments: string[]; unreadable?: string };

export class GuestExecution {
  readonly mode: StartRequest["mode"];
  readonly output = new OutputBuffer();
  readonly clock: Clock;
  readonly stopwatch: Clock;
  readonly timers = new Timers();
  /** What resolves each call that has not been answered. */
  readonly calls = new Map<number, (answer: string) => void>();
  readonly footprint = new Map<string, Segment>();
  /** The segments through which the footprint grew. */
  readonly roots: string[] = [];
  /** What each segment that a name led to can reach. Undefined where it must be rebuilt. */
  readonly reaches: Map<string, readonly string[] | undefined>;
  /** The names that the step has touched. */
  readonly entries = new Map<string, NameEntry>();
  /** In the order of their last declaration, which is the order in which they claim new objects. */
  readonly written = new Set<NameLayer>();
  /** Module ids by request. Each step asks anew, as it must record each answer that it relies on. */
  readonly resolved = new Map<string, string>();
  /** By id: the modules that are awaiting at their top level. */
  readonly evaluating = new Map<string, Promise<void>>();
  /** What the step has been told of its process, which does not change while it runs. */
  readonly facts = new Map<string, string>();
  /** The printed promises that were rejected since the step last waited, with their reasons. */
  readonly printedRejections = new Map<object, unknown>();
  readonly #names: Map<string, NameInfo>;
  settled = false;
  /** Its last statement has run, and only callbacks are left. */
  isPastEnd = false;
  /** One of those has been woken, or has printed or made a call. */
  hasLateWork = false;
  unseenReads: UnseenReads | undefined;
  result: unknown;
  failure: { error: unknown } | undefined;
  thrown: { value: unknown; offset: number } | undefined;
  halt: Halt | undefined;
  /** The status given to `process.exit`. Until the step has unwound, that counts as a failure. */
  exitCode: number | undefined;

  constructor(request: StartRequest) {
    this.mode = request.mode;
    this.clock = new Clock(request.readings.clock, false);
    this.stopwatch = new Clock(request.readings.stopwatch, true);
    this.#names = new Map(request.names);
    this.reaches = new Map(takeReady(request.ready));
    this.#obey(request.orders, request.footprint);
  }

  describe(name: string): NameInfo {
    return this.#names.get(name) ?? ask({ type: "name", name });
  }

  /** Brings a segment, and all that it reaches, into the footprint. Returns whether that could be done. */
  reach(id: string): boolean {
    if (this.halt) return false;
    if (this.footprint.has(id)) return true;
    if (this.reaches.has(id)) {
      this.#obey([], this.reaches.get(id) ?? []);
    } else {
      const answer = ask({ type: "segment", id });
      this.reaches.set(id, answer?.footprint);
      if (answer) this.#obey(answer.orders, answer.footprint);
    }
    return this.footprint.has(id);
  }

  noteWork(): void {
    this.hasLateWork ||= this.isPastEnd;
  }

  stop(halt: Halt): never {
    this.halt ??= halt;
    throw stepError("Error", "The step has been stopped, as it needs a value that is not available");
  }

  /** Nothing that a stopped or failed step goes on to do may reach the outside. */
  checkRunning(): void {
    this.noteWork();
    if (this.halt) this.stop(this.halt);
    if (this.failure) throw stepError("Error", "The step has already failed");
  }

  #obey(orders: readonly HeapOrder[], footprint: readonly string[]): void {
    try {
      ownTime.without(() => {
        for (const order of orders) obey(order);
      });
    } catch (error) {
      const segments = orders.flatMap((order) => (order.type === "load" ? order.segments.map(({ id }) => id) : []));
      this.halt = { status: "rebuild", segments, unreadable: String(peek(error, "message") ?? peek(error, "what")) };
      return;
    }
    // Each list begins with the segment that leads to the others.
    if (footprint[0] !== undefined) this.roots.push(footprint[0]);
    for (const id of footprint) this.footprint.set(id, heap.live.get(id) as Segment);
  }
}

let lastReady = new Map<string, string[]>();

/** A list that cannot be completed is left out, and the step then asks for it. */
function takeReady(ready: StartRequest["ready"]): ReadonlyMap<string, string[]> {
  const lists = new Map<string, string[]>();
  for (const [root, ids, kept] of ready) {
    const known = kept > 0 ? lastReady.get(root) : [];
    if (known?.length === kept) lists.set(root, known.concat(ids));
  }
  lastReady = lists;
  return lists;
}

export let current: GuestExecution;

export function begin(request: StartRequest): GuestExecution {
  current = new GuestExecution(request);
  return current;
}

function obey(order: HeapOrder): void {
  if (order.type === "drop") heap.drop(order.ids);
  else if (order.type === "undo") undoMoves(order.moves);
  else if (order.type === "load") loadSegments(order.segments);
  else {
    for (const [index, segment] of heap.unnamed.splice(0).entries()) {
      segment.ref = order.ids[index] as string;
      heap.live.set(segment.ref, segment);
    }
  }
}
