import { hashOf } from "../core/hash.ts";
import type { Step } from "../core/step.ts";
import type { CallRecord } from "./call-record.ts";
import { ReadingsSearch } from "./readings/search.ts";
import type { CallBasis, PassOptions } from "./types.ts";

/** An error that a step was given in this run. */
export interface SeenFailure extends Pick<CallBasis, "round" | "state"> {
  record: CallRecord;
  /** The hash of a blob. */
  answer: string;
}

export interface RunSettings extends PassOptions {
  runId: string | undefined;
  /** A fork's passes are trials, but its holds are stored and asked about, as its calls are real. */
  isFork: boolean;
}

const codes = new WeakMap<Step, string>();

export function codeHashOf(step: Step): string {
  if (!codes.has(step)) codes.set(step, hashOf(step.source));
  return codes.get(step) as string;
}

/** What the passes of one run share. A walk may begin again from the top, and must then make no call a second time. */
export class RunState {
  readonly settings: RunSettings;
  readonly search = new ReadingsSearch();
  /** The calls that were attempted, and the resources that this changed. */
  readonly attempted = new Set<CallRecord>();
  readonly changedResources = new Set<string>();
  /** The first of them that changed something. What lies below it has a new past. */
  firstWrite: CallRecord | undefined;
  /** The reads that gave another answer than before. */
  readonly news = new Set<CallRecord>();
  /** By step key: the errors that its abandoned tries were given, which its next try is given in place of new attempts. */
  readonly failures = new Map<string, SeenFailure[]>();
  /** The keys of the steps whose replay has begun, and of those that have run to an end. */
  readonly replayed = new Set<string>();
  readonly executed = new Set<string>();
  /** The held calls that a step has come to. */
  readonly reached = new Set<CallRecord>();
  readonly warnings = new Set<string>();
  #positions: Map<string, number> | undefined;

  constructor(settings: RunSettings) {
    this.settings = settings;
  }

  /** Whether what happens is the program's own doing, and not that of a look or a candidate patch. */
  get isReal(): boolean {
    return !this.settings.trial || this.settings.isFork;
  }

  isFresh(record: CallRecord): boolean {
    return this.attempted.has(record) || (record.job !== undefined && record.job === this.settings.job);
  }

  positionOf(stepKey: string): number | undefined {
    this.#positions ??= new Map(this.settings.program.map(({ key }, at) => [key, at]));
    return this.#positions.get(stepKey);
  }

  isBelow(stepKey: string, above: string, code?: string): boolean {
    const at = this.positionOf(stepKey) ?? -1;
    if (at <= (this.positionOf(above) ?? Infinity)) return false;
    return code === undefined || codeHashOf(this.settings.program[at] as Step) === code;
  }
}
