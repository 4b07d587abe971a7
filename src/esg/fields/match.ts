/**
 * Decides whether a step would do just what its record says, although the values that it read have changed.
 *
 * A step comes by an older object only along the paths that its code spells out from top-level names, so what lies
 * beside those paths does not count. Of what it takes hold of, either every field counts, or, where no code that it can
 * reach has a way to read a field without naming it, only the named ones.
 *
 * Invariant: where no difference is found, the step cannot tell the two states apart. Guarded by test/property and
 * test/esg/fields/exactness.test.ts.
 */
import { ACCESSOR, addressOf, BUILTINS, flagsOf, isHidden, nameOfKey } from "../../core/state.ts";
import type { Step } from "../../core/step.ts";
import type { Read, StepRecord } from "../record.ts";
import type { Results } from "../results.ts";
import { findStoredFunctions } from "../stored-functions.ts";
import type { Timeline } from "../timeline.ts";
import { NAMESPACES, NARROW_GLOBALS } from "./built-ins.ts";
import { type ComparedStates, type FieldDifference, type ReadPolicy, StateComparison } from "./comparison.ts";
import { ObjectPairing } from "./pairing.ts";
import { EveryField, NamedFields } from "./policies.ts";
import { PresentInputs } from "./present.ts";
import { type PathTree, StepReads } from "./step-reads.ts";
import { StoredAddress } from "./stored-chunk.ts";
import { StoredHeap } from "./stored-heap.ts";
import { type ComparisonBudget, Unsure } from "./unsure.ts";
import { InputVersions } from "./versions.ts";

/** A name that the step read, and that is bound to an object. */
export interface InputRoot {
  readonly read: Read;
  /** What the record saw. See `Timeline.token`. */
  readonly token: string;
  readonly recorded: StoredAddress;
  readonly present: StoredAddress;
}

/** `byName` says that only the named fields were compared. */
export type MatchOutcome = { byName: boolean } & ({ pairing: ObjectPairing } | { difference: FieldDifference });

/** About what it costs to analyse the code of a step. */
const SLOTS_PER_MATCH = 2_000;

function addressIn(token: string): StoredAddress | undefined {
  const address = addressOf(token.slice(1));
  return address && new StoredAddress(address.segment, address.index);
}

/** Any of its methods may throw `Unsure`. */
export class InputMatch {
  readonly record: StepRecord;
  readonly present: PresentInputs;
  readonly roots: readonly InputRoot[];
  readonly versions: InputVersions;
  readonly states: ComparedStates;
  /** Gathered anew for each way of comparing, as each reaches other functions. */
  reads: StepReads;
  readonly #source: string;
  readonly #readNames: ReadonlySet<string>;
  readonly #budget: ComparisonBudget;
  readonly #results: Results;

  /** The record's tokens must differ from the present ones in nothing but addresses. */
  constructor(step: Step, record: StepRecord, timeline: Timeline, results: Results, budget: ComparisonBudget) {
    budget.spend(SLOTS_PER_MATCH);
    this.record = record;
    this.#readNames = new Set(record.reads.map(([name]) => name));
    const inputs = new PresentInputs(record, timeline, budget);
    this.present = inputs;
    const roots = record.reads.flatMap((read, at) => {
      const token = record.tokens[at] as string;
      const [recorded, present] = [addressIn(token), addressIn(inputs.tokens[at] as string)];
      return recorded && present ? { read, token, recorded, present } : [];
    });
    // Small values are mostly functions and settings. With those first, a large one is seldom compared twice.
    const sizeOf = ({ present }: InputRoot): number => inputs.versions.get(present.segment)?.change.size ?? 0;
    this.roots = roots.sort((a, b) => sizeOf(a) - sizeOf(b));
    const versions = new InputVersions(record, inputs, results);
    if (!versions.isUnchanged(BUILTINS)) throw new Unsure("a change to a built-in");
    this.versions = versions;
    this.#budget = budget;
    this.#results = results;
    const heapOf = (side: "recorded" | "present"): StoredHeap =>
      new StoredHeap(
        (segment) => versions[side](segment),
        (hashes) => results.readBlobs(hashes),
        this.#budget,
      );
    this.states = { recorded: heapOf("recorded"), present: heapOf("present") };
    this.#source = step.source;
    this.reads = new StepReads(step.source);
  }

  async compare(): Promise<MatchOutcome> {
    const whole = await this.compareEveryField();
    if ("pairing" in whole) return whole;
    try {
      return await this.compareNamedFields();
    } catch (error) {
      if (error instanceof Unsure) return whole;
      throw error;
    }
  }

  compareEveryField(): Promise<MatchOutcome> {
    this.reads = new StepReads(this.#source);
    const policy = new EveryField(this.reads, this.versions);
    return this.#settle(policy, false, () => this.#gatherFunctions(policy.skipped));
  }

  /** With `maxItems`, the outcome is only a guess. */
  async compareNamedFields(maxItems?: number): Promise<MatchOutcome> {
    this.reads = new StepReads(this.#source);
    const policy = new NamedFields(this.reads, maxItems);
    this.#checkFieldsAreNamed();
    return this.#settle(policy, true, () => this.#checkFieldsAreNamed());
  }

  /** Compares again for as long as that turns up functions which read more. A difference stays one, so it ends this. */
  async #settle(policy: ReadPolicy, byName: boolean, afterwards: () => Promise<void> | void): Promise<MatchOutcome> {
    for (;;) {
      const { extent } = this.reads;
      const pairing = new ObjectPairing((segment) => this.versions.isUnchanged(segment));
      const comparison = new StateComparison(this.states, pairing, policy);
      for (const root of this.roots) {
        const { recorded, present, read } = root;
        // A function that is yet to be met may be what reads it.
        if (this.#isUnexplained(root)) continue;
        const isIndexed = byName && this.reads.indexed.has(read[0]);
        const difference = await comparison.findDifference({
          recorded,
          present,
          key: read[0],
          isIndexed,
          paths: this.pathsOf(root),
        });
        if (difference) return { byName, difference };
      }
      await afterwards();
      if (this.reads.extent > extent) continue;
      const unexplained = this.roots.filter((root) => this.#isUnexplained(root));
      if (unexplained.length === 0) return { byName, pairing };
      for (const { read } of unexplained) this.reads.addPath([read[0]]);
    }
  }

  /** Undefined if the step takes hold of the root itself. */
  pathsOf(root: InputRoot): PathTree | undefined {
    const paths = this.#followsPaths(root) ? this.reads.paths.below.get(root.read[0]) : undefined;
    return paths?.isTaken ? undefined : paths;
  }

  #isUnexplained(root: InputRoot): boolean {
    return this.#followsPaths(root) && !this.reads.paths.below.has(root.read[0]);
  }

  /** Whether the code's paths show every use of the root. */
  #followsPaths({ read: [name, view], token }: InputRoot): boolean {
    if (view !== "value" || isHidden(name) || flagsOf(token.slice(1)) & ACCESSOR) return false;
    // A `var` takes over the value of an earlier step, although no code need mention it.
    return !this.#readsAnyVariable() && !this.#isHidingBuiltIn(name) && !this.#writes(name);
  }

  #readsAnyVariable(): boolean {
    const { traits, calledOnThis } = this.reads;
    if (traits.has("any-variable")) return true;
    return calledOnThis.values().some((key) => this.#readNames.has(key) || this.#writes(key));
  }

  /** Whether the program has a variable of its own where the code was taken to call a built-in. */
  #isHidingBuiltIn(name: string): boolean {
    if (!this.reads.assumedBuiltIn.has(name)) return false;
    const { reads, tokens } = this.record;
    return reads.some(([read], at) => read === name && tokens[at] !== "") || this.#writes(name);
  }

  #writes(name: string): boolean {
    return this.record.names.some(([key]) => nameOfKey(key) === name);
  }

  async #gatherFunctions(segments: Iterable<string>): Promise<void> {
    // Once the step takes hold of every root, no function can add to what counts.
    if (!this.roots.some((root) => this.pathsOf(root) || this.#isUnexplained(root))) return;
    for (const change of [...this.present.closure(segments)].flatMap((segment) => this.versions.present(segment))) {
      const { codes, isComplete } = await findStoredFunctions(change, (hashes) => {
        this.#budget.spendOnReading(change.size);
        return this.#results.readBlobs(hashes);
      });
      if (!isComplete) throw new Unsure("a stored value that is missing");
      this.#budget.spend(1 + codes.length);
      for (const code of codes) this.reads.addFunction(code);
    }
  }

  #checkFieldsAreNamed(): void {
    const { reads, record } = this;
    const isNarrow = (read: Read, at: number): boolean => this.#isNarrow(read, record.tokens[at] as string);
    const isNamed =
      !reads.readsAnyField &&
      !record.unseenReads &&
      !this.versions.areBuiltInsPatched &&
      record.reads.every(isNarrow) &&
      !reads.assumedBuiltIn.values().some((name) => this.#isHidingBuiltIn(name)) &&
      !reads.indexed.values().some((name) => this.#writes(name));
    if (!isNamed) throw new Unsure("code that can read any field");
  }

  /** Whether what a read gave the step leaves it with the fields that its code names. */
  #isNarrow([name, view]: Read, token: string): boolean {
    const { paths, indexed, assumedOwn } = this.reads;
    if (view === "kind" || view === "assign") return !indexed.has(name);
    if (view !== "value" || assumedOwn.has(name)) return false;
    // The kernel reads a module's exports for an `import`, which names no field.
    if (isHidden(name)) return name === "@console";
    // Only a constant is sure to be the same object whenever its fields are read.
    if (token !== "") return indexed.has(name) ? token.startsWith("L0") : !(flagsOf(token.slice(1)) & ACCESSOR);
    if (indexed.has(name)) return false;
    const uses = paths.below.get(name);
    return NARROW_GLOBALS.has(name) || (NAMESPACES.has(name) && (!uses || (name === "Math" && !uses.isTaken)));
  }
}
