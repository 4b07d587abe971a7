import { AsyncLocalStorage } from "node:async_hooks";
import { randomUUID } from "node:crypto";
import type { Call, ClockReadings } from "../model/calls.ts";
import { hashOf } from "../model/hash.ts";
import type { Step } from "../model/step.ts";
import type { Batch } from "../store/store.ts";
import { countReadings, firstReadings } from "./clock.ts";
import type { StepFiles } from "./files/pass.ts";
import type { Header } from "./journal.ts";
import { type Attempts, CUT_SHORT, Outside } from "./outside.ts";
import { Cursors } from "./rules.ts";
import type { Basis, LiveEffects, Occasion, StartedCall, Tape, TapeCall } from "./types.ts";
import type { Walk } from "./walk.ts";
import { errorAnswer } from "./wire.ts";
import { toolNamesAnswer, type World } from "./world.ts";

/** A step from its first start in a pass to the end that counts. */
export interface Turn extends Attempts {
  /** The journal as it was before a replay. */
  beforeReplay?: { header: Header | undefined; clock: ClockReadings };
}

type Slot = Pick<TapeCall, "kind" | "asked"> & { latency: number; answer?: string; basis?: Basis };

/** One execution of a step, recorded as it happens. */
export class Execution implements LiveEffects {
  readonly clock: ClockReadings;
  readonly #world: World;
  readonly #walk: Walk;
  readonly #step: Step;
  readonly #occasion: Occasion;
  readonly #turn: Turn;
  readonly #cursors: Cursors;
  readonly #slots: Slot[] = [];
  /** Calls arrive in the context of whatever started the sandbox, which would make them children of another span. */
  readonly #inStepContext = AsyncLocalStorage.snapshot();
  readonly #files: StepFiles;
  #outside: Outside | undefined;
  #readings: ClockReadings = [];
  #readingsKept: number;
  #outcome: string | undefined;
  #saved: (() => void) | undefined;

  static async start(world: World, walk: Walk, step: Step, occasion: Occasion): Promise<Execution> {
    const { journal } = world;
    let turn = walk.turns.get(step.key);
    if (!turn) {
      turn = { made: new Set(), flights: new Map() };
      walk.turns.set(step.key, turn);
      const header = journal.header(step.key);
      const clock = await journal.clock(step.key);
      const take = walk.options.job ?? randomUUID();
      if (occasion === "replay" && take !== header?.take) {
        turn.beforeReplay = { header, clock };
        journal.amendHeader(step, { take, pinned: undefined });
        journal.setClock(step, []);
      } else if (occasion === "retry") {
        journal.setClock(step, firstReadings(clock, header?.pinned ?? 0));
      }
    }
    return new Execution(world, walk, step, occasion, turn, await journal.clock(step.key));
  }

  private constructor(world: World, walk: Walk, step: Step, occasion: Occasion, turn: Turn, clock: ClockReadings) {
    this.#world = world;
    this.#walk = walk;
    this.#step = step;
    this.#occasion = occasion;
    this.#turn = turn;
    this.#cursors = new Cursors(walk.cursors);
    this.#files = walk.files.start(step);
    this.clock = clock;
    this.#readingsKept = countReadings(clock);
  }

  get seed(): string {
    return this.#world.journal.seedOf(this.#step.key);
  }

  async call(call: Call, clock: ClockReadings): Promise<StartedCall> {
    if (this.#outcome) return { answer: CUT_SHORT.answer, latency: 0 };
    const { ledger } = this.#world.journal;
    const slot: Slot = { kind: call.kind, asked: hashOf(call.payload), latency: 0 };
    this.#slots.push(slot);
    this.#readings = clock;
    const reply =
      call.kind === "tool" || call.kind === "fetch" ? await this.#callOutside(call) : await this.#answer(call);
    slot.basis = reply.basis;
    if ("answer" in reply) {
      slot.answer = ledger.keep(reply.answer);
      slot.latency = reply.latency;
      return { answer: reply.answer, latency: reply.latency };
    }
    const pending = reply.flight.answer.then((answer) => {
      if (!this.#outcome) slot.answer = ledger.keep(answer);
      return answer;
    });
    pending.catch(() => {});
    const delivered = (latency: number): void => {
      slot.latency = latency;
      reply.delivered(latency);
    };
    return { pending, delivered, cancel: () => reply.flight.controller.abort() };
  }

  async end(
    outcome: "ok" | "failed" | "abandoned",
    used: { seed: boolean; clock: ClockReadings },
    batch: Batch,
  ): Promise<Tape | undefined> {
    const { journal } = this.#world;
    const walk = this.#walk;
    this.#outcome = outcome;
    this.#outside?.end(outcome === "abandoned");
    if (used.seed) journal.keepSecret();
    this.#keepReadings(used.clock);
    const tape = this.#tape(used);
    await this.#files.end(outcome);
    if (outcome !== "abandoned") {
      walk.turns.delete(this.#step.key);
      walk.cursors.merge(this.#cursors);
      if (tape) await walk.noteWrites(this.#step, tape);
      if (outcome === "failed") this.#takeBackRefusedReplay();
    }
    // The journal outlives a trial and an abandoned execution, whose batch may never be committed.
    if (walk.options.trial || outcome === "abandoned") await journal.ledger.commit();
    else this.#saved = journal.ledger.addTo(batch);
    return tape;
  }

  async committed(): Promise<void> {
    this.#saved?.();
    await this.#files.committed();
  }

  async #callOutside(call: Call): ReturnType<Outside["call"]> {
    const { journal } = this.#world;
    // A tool may look at the files that earlier steps wrote, reused ones included.
    await this.#files.expose(undefined);
    this.#outside ??= new Outside(this.#world, {
      ...this.#walk.options,
      step: this.#step,
      occasion: this.#occasion,
      cursors: this.#cursors,
      attempts: this.#turn,
      warn: (warning) => this.#walk.warnings.add(warning),
      beforeCall: (writes) => {
        journal.keepSecret();
        const count = this.#keepReadings(this.#readings);
        if (writes && count > (journal.header(this.#step.key)?.pinned ?? 0)) {
          journal.amendHeader(this.#step, { pinned: count });
        }
      },
    });
    if (this.#outcome) this.#outside.end(false);
    return this.#inStepContext((outside) => outside.call(call), this.#outside);
  }

  async #answer(call: Call): Promise<{ basis: Basis; answer: string; latency: 0 }> {
    const { modules } = this.#world;
    switch (call.kind) {
      case "fs":
        return { ...((await this.#files.answer(call.payload, false)) as { basis: Basis; answer: string }), latency: 0 };
      case "module-resolve":
      case "module-load": {
        // In this order, a file that changes between the two makes the step stale instead of wrong.
        const fingerprint = await modules.fingerprint(call);
        const basis: Basis = { type: "module", payload: call.payload, fingerprint };
        return { basis, answer: await modules.answer(call), latency: 0 };
      }
      case "tool-names":
        return { basis: { type: "tool-names" }, answer: toolNamesAnswer(this.#world), latency: 0 };
      default: {
        const answer = errorAnswer({ name: "TypeError", message: "The host has no such kind of call" });
        return { basis: { type: "always" }, answer, latency: 0 };
      }
    }
  }

  /** The journal keeps the longer run of readings, so that a step that fails early loses none. */
  #keepReadings(readings: ClockReadings): number {
    const count = countReadings(readings);
    if (count > this.#readingsKept) {
      this.#world.journal.setClock(this.#step, readings);
      this.#readingsKept = count;
    }
    return count;
  }

  /** With a new seed or clock in its arguments, a `once` call would be refused on every later run as well. */
  #takeBackRefusedReplay(): void {
    const before = this.#turn.beforeReplay;
    if (!before || !this.#outside?.once.refused || this.#outside.once.made) return;
    this.#world.journal.amendHeader(this.#step, { take: before.header?.take, pinned: before.header?.pinned });
    this.#world.journal.setClock(this.#step, before.clock);
  }

  #tape(used: { seed: boolean; clock: ClockReadings }): Tape | undefined {
    const { journal } = this.#world;
    const hasClock = used.clock.length > 0;
    if (!used.seed && !hasClock && this.#slots.length === 0) return undefined;
    const calls = this.#slots.map(({ answer, basis, ...slot }): TapeCall => {
      if (answer !== undefined && basis) return { ...slot, answer, basis };
      return { ...slot, answer: journal.ledger.keep(CUT_SHORT.answer), basis: basis ?? CUT_SHORT.basis };
    });
    const own = used.seed || hasClock || this.#outside !== undefined;
    const take = journal.header(this.#step.key)?.take;
    return {
      ...(own && { step: this.#step.key }),
      ...(own && take && { take }),
      ...(used.seed && { seed: this.seed }),
      ...(hasClock && { clock: used.clock.slice() }),
      calls,
    };
  }
}
