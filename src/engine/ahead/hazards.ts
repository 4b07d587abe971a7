/**
 * What the unfinished steps above a step may still do to it.
 *
 * Computation is started on a good guess, as a wrong one costs only the work. A call is made only where the text of the
 * steps above rules out that they change what it is asked with, or what it would be told.
 */
import { LAZY_GLOBALS } from "../../core/globals.ts";
import type { EarlyPermit } from "../../effects/types.ts";
import type { Ability } from "./abilities.ts";
import type { StepReach } from "./reach.ts";

/** A step above that may do one of these keeps every call below it waiting. */
const BEFORE_ANY_CALL: readonly Ability[] = ["unknown", "exit", "write-files", "sleep"];

export class Hazards {
  /** By name: the step that may bind it. */
  readonly #binders = new Map<string, StepReach>();
  /** By segment: the step that can be seen to change it. */
  readonly #mutators = new Map<string, StepReach>();
  /** The segments that a step may change. */
  readonly #exposed = new Set<string>();
  readonly #abilities = new Set<Ability>();
  /** Any step below may depend on one above. */
  isOpen = false;
  /** A result above was reached on a guess, so the steps below it may be working with values that will not stand. */
  #isInDoubt = false;

  /** The unfinished steps that the step is likely to need. One that may use any name stands in its own way. */
  findBlockers(reach: StepReach): StepReach[] {
    if (this.isOpen || reach.isOpen) return [reach];
    const binders = [...reach.names].map((name) => this.#binders.get(name));
    return [...binders, ...[...reach.segments].map((id) => this.#mutators.get(id))].filter((one) => one !== undefined);
  }

  permit(reach: StepReach): EarlyPermit {
    const { abilities, segments } = reach;
    const mayMissFile = this.#abilities.has("lend-files") && (abilities.has("read-files") || abilities.has("unknown"));
    const isSure = !mayMissFile && this.findBlockers(reach).length === 0 && segments.isDisjointFrom(this.#exposed);
    return isSure ? this.permitOnceFree() : { pure: false, read: false };
  }

  /** The permit of a step that shares no value with those above. */
  permitOnceFree(): EarlyPermit {
    const pure = !this.#isInDoubt && !BEFORE_ANY_CALL.some((ability) => this.#abilities.has(ability));
    return { pure, read: pure && !this.#abilities.has("act") };
  }

  /** Moves past a step that has no result yet. */
  addUnfinished(reach: StepReach): void {
    // Through a name that is not bound yet, it gets the values and the functions of the step that binds it.
    for (const name of reach.names) {
      const binder = this.#binders.get(name);
      for (const segment of binder?.segments ?? []) reach.segments.add(segment);
      reach.mayMutate ||= binder?.mayMutate === true;
    }
    const isBuiltIn = (name: string): boolean => name in globalThis || Object.hasOwn(LAZY_GLOBALS, name);
    this.isOpen ||=
      reach.isOpen || reach.mutatedUnbound.values().some((name) => !this.#binders.has(name) && isBuiltIn(name));
    for (const name of reach.binds) this.#binders.set(name, reach);
    for (const segment of reach.mutated) this.#mutators.set(segment, reach);
    for (const segment of reach.mayMutate ? reach.segments : []) this.#exposed.add(segment);
    for (const ability of reach.abilities) this.#abilities.add(ability);
  }

  /** Moves past a step whose result is expected to stand. */
  addFinished(reach: StepReach): void {
    const { abilities } = reach;
    const looksOutside = abilities.has("read") || abilities.has("read-files") || abilities.has("unknown");
    const isSure = looksOutside ? this.permit(reach).read : reach.segments.isDisjointFrom(this.#exposed);
    this.#isInDoubt ||= !isSure;
  }
}
