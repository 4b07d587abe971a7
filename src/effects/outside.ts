/**
 * The tool calls and requests of one execution: each is answered from the journal, refused or made.
 *
 * Invariant: a write's intent is in the store before it is made, so a kill leaves it unknown and never forgotten.
 * Guarded by test/effects/table.test.ts and test/effects/kill.test.ts.
 */
import type { Call } from "../model/calls.ts";
import type { Step } from "../model/step.ts";
import { inSpan } from "../telemetry/spans.ts";
import type { Action, Outcome } from "./action.ts";
import { type Entry, isWrite } from "./journal.ts";
import { durableBatch } from "./ledger.ts";
import { type Cursors, contextOf, findChange, OncePlaces } from "./rules.ts";
import type { Basis, Occasion, PassOptions } from "./types.ts";
import { errorAnswer, refusal } from "./wire.ts";
import { findGrantChange, prepare, type World } from "./world.ts";

export interface Flight {
  readonly writes: boolean;
  /** Resolves once the answer is in the store. */
  readonly answer: Promise<string>;
  readonly controller: AbortController;
}

/** What the executions of a step share when one is abandoned and the step is started again. */
export interface Attempts {
  /** The entries that were made for real, and need not be again. */
  readonly made: Set<string>;
  readonly flights: Map<string, Flight>;
}

export type Reply =
  | { basis: Basis; answer: string; latency: number }
  | { basis: Basis; flight: Flight; delivered(latency: number): void };

export interface OutsideOptions extends PassOptions {
  step: Step;
  occasion: Occasion;
  cursors: Cursors;
  attempts: Attempts;
  warn(warning: string): void;
  /** Stores what the call's arguments may hold: the seed, and the clock so far. */
  beforeCall(writes: boolean): void;
}

const MAX_DESCRIPTION = 200;

export class Outside {
  /** Whether a `once` call was refused, and whether one was made. */
  readonly once = { refused: false, made: false };
  readonly #world: World;
  readonly #options: OutsideOptions;
  readonly #repeats = new Map<string, number>();
  readonly #places = new Map<string | undefined, OncePlaces>();
  #count = 0;
  #ended = false;

  constructor(world: World, options: OutsideOptions) {
    this.#world = world;
    this.#options = options;
  }

  async call(call: Call): Promise<Reply> {
    const { journal, callLimit: limit } = this.#world;
    const { step, cursors, attempts } = this.#options;
    if (++this.#count > limit) {
      const message = `A step may make ${limit} tool calls and requests. Split the step, or raise limits.toolCalls.`;
      return known({ type: "limit", limit }, refusal("call-limit", message));
    }
    const action = await prepare(this.#world, call);
    if ("refusal" in action) {
      const { again } = action;
      const basis: Basis = again ? { type: "refused", payload: journal.ledger.keep(again) } : { type: "always" };
      return known(basis, action.refusal);
    }
    const repeat = this.#repeats.get(action.identity) ?? 0;
    this.#repeats.set(action.identity, repeat + 1);
    const name = `${action.identity}.${repeat}`;
    const entries = await journal.entries(step.key);
    const claim = action.effect === "once" ? this.#placesOf(action.tool, entries).claim(name) : undefined;
    this.#options.beforeCall(isWrite(action.effect));

    const flight = attempts.flights.get(name);
    let old = entries.get(name);
    if (old && flight && !flight.controller.signal.aborted) return this.#board(name, old, flight);
    if (old?.answer && (await this.#stands(name, old, action))) {
      const answer = await journal.ledger.blob(old.answer);
      if (answer) {
        const entry = { ...old, effect: action.effect, resource: action.resource };
        if (entry.effect !== old.effect || entry.resource !== old.resource) journal.setEntry(step, name, entry);
        cursors.advance(entry);
        return { basis: { type: "journal", entry: name }, answer: answer.toString(), latency: old.latency ?? 0 };
      }
      old = { ...old, state: "unknown" };
    }
    if (claim && (!this.#options.force || (old?.state === "unknown" && this.#isOwn(old)))) {
      const objection = findOnceObjection(
        action,
        old,
        claim.rival === undefined ? undefined : entries.get(claim.rival),
      );
      if (objection) {
        this.once.refused = true;
        const basis: Basis = { type: "once-refused", entry: name, state: entries.get(name)?.state };
        return known(basis, refusal("once-refused", objection));
      }
    }
    return (await this.#findDisapproval(action)) ?? this.#make(name, action, entries, old, claim);
  }

  /** An abandoned execution leaves its writes in flight, for the next one to wait for. */
  end(abandoned: boolean): void {
    this.#ended = true;
    for (const flight of this.#options.attempts.flights.values()) {
      if (!(abandoned && flight.writes)) flight.controller.abort();
    }
  }

  #placesOf(tool: string | undefined, entries: ReadonlyMap<string, Entry>): OncePlaces {
    const places = this.#places.get(tool) ?? new OncePlaces(tool, entries);
    this.#places.set(tool, places);
    return places;
  }

  /** Whether the call was made by an earlier delivery of the job that this pass serves. */
  #isOwn(entry: Entry): boolean {
    return entry.job !== undefined && entry.job === this.#options.job;
  }

  async #stands(name: string, entry: Entry, { effect, resource }: Action): Promise<boolean> {
    const { occasion, force, cursors, attempts } = this.#options;
    if (!attempts.made.has(name) && !(entry.state === "done" && this.#isOwn(entry))) {
      if (entry.state !== "done") return false;
      if (occasion === "retry" && effect === "read") return false;
      if (occasion === "replay" && effect !== "pure" && (effect !== "once" || force)) return false;
    }
    if (effect === "pure" || effect === "once") return true;
    if (findGrantChange(this.#world, entry)) return false;
    return !findChange(effect, entry, cursors.of(resource), await this.#world.journal.resource(resource));
  }

  async #findDisapproval(action: Action): Promise<Reply | undefined> {
    const { trial, step } = this.#options;
    if (!trial || !isWrite(action.effect)) return undefined;
    const description = action.describe();
    if (await trial.approve?.({ stepId: step.id, description })) return undefined;
    const message = trial.approve
      ? `${description} was not approved, so it was not made. --yes approves every call of a trial.`
      : `${description} would change something outside, which a trial does only when approved. Run it as a step, or give esg fix --yes.`;
    return known({ type: "never", why: "a call was waiting for approval" }, refusal("needs-approval", message));
  }

  async #make(
    name: string,
    action: Action,
    entries: ReadonlyMap<string, Entry>,
    old: Entry | undefined,
    claim: { place: number; rival?: string } | undefined,
  ): Promise<Reply> {
    const { journal } = this.#world;
    const { step, cursors, attempts } = this.#options;
    const { effect, tool } = action;
    const writes = isWrite(effect);
    const cursor = cursors.of(action.resource);
    const resource = await journal.resource(action.resource);
    if (this.#ended) return cutShort();

    const firstId = journal.derive("call", step.key, name).slice(0, 32);
    const entry: Entry = {
      id: old ? (old.state === "done" ? journal.derive("again", old.id).slice(0, 32) : old.id) : firstId,
      effect,
      resource: action.resource,
      tool,
      description: shorten(action.describe()),
      after: contextOf(effect, cursor, resource),
      state: "unknown",
      place: claim?.place,
      job: this.#options.job,
    };
    // Another attempt in the same place leaves the later writes standing, unless it succeeds.
    const inPlace =
      writes && old?.id === entry.id && old.after === entry.after && !findChange(effect, old, cursor, resource);
    if (writes) {
      const changes = new Map([[name, entry]]);
      const rival = !old || old.state === "failed" ? claim?.rival : undefined;
      if (rival !== undefined) {
        changes.set(rival, { ...(entries.get(rival) as Entry), place: undefined });
        this.#places.get(tool)?.replace(rival);
      }
      if (effect === "once") await this.#world.beforeOnce?.(step);
      await journal.commitIntent(step, changes, entry, inPlace ? undefined : cursor.position);
      if (this.#ended) {
        journal.setEntry(step, name, old ?? { ...entry, state: "failed" });
        await journal.ledger.commit();
        return cutShort();
      }
      if (old?.state === "unknown") {
        this.#options.warn(`The outcome of ${old.description} in ${step.id} was unknown, and it was made again.`);
      }
      if (effect === "once") this.once.made = true;
    }

    const controller = new AbortController();
    const before = entries.get(name);
    const settle = async (): Promise<string> => {
      const { answer, ...outcome } = await perform(action, {
        signal: controller.signal,
        stepId: step.id,
        idempotencyKey: entry.id,
      });
      if (attempts.flights.get(name)?.controller === controller) attempts.flights.delete(name);
      // A late answer is worth keeping if it says what became of a write, and nothing has been tried since.
      const late = this.#ended && controller.signal.aborted;
      if (entries.get(name) !== before || (late && !(writes && outcome.state === "done"))) return answer;
      const mended = (inPlace && outcome.state === "done") || undefined;
      if (mended) await journal.cutLog(action.resource, cursor.position);
      journal.setEntry(step, name, { ...entry, ...outcome, answer: journal.ledger.keep(answer), mended });
      attempts.made.add(name);
      await journal.ledger.commit(writes ? durableBatch() : undefined);
      return answer;
    };
    const flight = { writes, controller, answer: settle() };
    attempts.flights.set(name, flight);
    return this.#board(name, entry, flight);
  }

  /** Moves past a call that is being made. */
  #board(name: string, entry: Entry, flight: Flight): Reply {
    const { journal } = this.#world;
    const { step, cursors } = this.#options;
    cursors.advance({ ...entry, mended: false });
    let entries: ReadonlyMap<string, Entry> | undefined;
    const answer = flight.answer.then(async (text) => {
      entries = await journal.entries(step.key);
      if (entries.get(name)?.mended) cursors.of(entry.resource).mended++;
      return text;
    });
    // After the step has ended, nobody waits for it.
    answer.catch(() => {});
    const delivered = (latency: number): void => {
      const settled = entries?.get(name);
      if (settled?.id === entry.id) journal.setEntry(step, name, { ...settled, latency });
    };
    return { basis: { type: "journal", entry: name }, flight: { ...flight, answer }, delivered };
  }
}

function perform(action: Action, context: Parameters<Action["perform"]>[0]): Promise<Outcome> {
  const { tool, effect, resource } = action;
  const attributes = {
    "esg.step.id": context.stepId,
    "esg.tool.name": tool,
    "esg.effect": effect,
    "esg.resource": resource,
  };
  return inSpan(tool === undefined ? "esg.fetch" : "esg.tool", attributes, async (span) => {
    const outcome = await action.perform(context);
    if (outcome.state !== "done") span.fail(outcome.state);
    return outcome;
  });
}

function findOnceObjection(action: Action, own: Entry | undefined, rival: Entry | undefined): string | undefined {
  if (own?.state === "unknown") {
    return `${own.description} was started before, and its outcome is unknown. Check whether it happened; --force makes it again.`;
  }
  if (!rival) return undefined;
  const made = rival.state === "done" ? "has already made" : "may already have made";
  return `${shorten(action.describe())} was refused: this step ${made} ${rival.description} in its place, and the tool is marked "once". --force makes the new call as well.`;
}

const known = (basis: Basis, answer: string): Reply => ({ basis, answer, latency: 0 });

export const CUT_SHORT = {
  basis: { type: "never", why: "it ended before a call was answered" },
  answer: errorAnswer({ name: "AbortError", message: "The step ended before this call was answered" }),
} as const;

const cutShort = (): Reply => known(CUT_SHORT.basis, CUT_SHORT.answer);

function shorten(text: string): string {
  return text.length > MAX_DESCRIPTION ? `${text.slice(0, MAX_DESCRIPTION).toWellFormed()}…` : text;
}
