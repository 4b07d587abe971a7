/**
 * Executes code in the state at the end of a timeline. Where that state holds what cannot be restored, the steps that
 * made it are first run again on their recorded effects.
 */

import { NOTHING_USED } from "../core/calls.ts";
import { EsgError } from "../core/errors.ts";
import { BUILTINS, type Version } from "../core/state.ts";
import { replayTape } from "../effects/replay.ts";
import type { LiveEffects } from "../effects/types.ts";
import type { StepRecord } from "../esg/record.ts";
import type { Conditions } from "../esg/staleness.ts";
import { findMakers, Timeline, type TimelineEntry } from "../esg/timeline.ts";
import type { Executed, ExecutionRequest } from "../executor/host/execution.ts";
import { LostVersion } from "../executor/host/live-heap.ts";
import type { Sandbox } from "../executor/host/sandbox.ts";
import { Batch, type Store } from "../store/store.ts";
import { recordOf } from "./recording.ts";

/** A stored result turned out to be of no use. It must be forgotten, and the walk begun again. */
export class UnusableResult extends Error {
  readonly entry: TimelineEntry;

  constructor(entry: TimelineEntry, why: string) {
    super(why);
    this.entry = entry;
  }
}

export class Interrupted extends Error {}

export interface StepAttempt
  extends Pick<ExecutionRequest, "source" | "next" | "mode" | "signal" | "onOutput" | "pace"> {
  timeoutMs?: number;
  /** Called for each try. All but the last are ended here. */
  startEffects(): Promise<LiveEffects>;
  /** Called before an earlier step is run again. It returns what to call afterwards. */
  onRebuild?(entry: TimelineEntry, what: string): () => void;
}

/** A step that once met its limit is not failed by a slower machine when it is only being rebuilt. */
const REBUILD_PATIENCE = 10;

/** After this many executions beyond what the program accounts for, a new sandbox frees their code and garbage. */
const SPARE_CODE = 1_000;

export class Runner {
  readonly timeline = new Timeline();
  readonly #store: Store;
  readonly #conditions: Conditions;
  readonly #env: Readonly<Record<string, string>>;
  #sandbox: Sandbox | undefined;

  constructor(store: Store, conditions: Conditions, env: Readonly<Record<string, string>>) {
    this.#store = store;
    this.#conditions = conditions;
    this.#env = env;
  }

  /** The effects are left for the caller to end. */
  async execute(attempt: StepAttempt): Promise<{ executed: Executed; effects: LiveEffects; durationMs: number }> {
    const sandbox = await this.#open();
    if (sandbox.age > SPARE_CODE + 2 * this.timeline.entries.length && sandbox.heap.isReplaceable)
      await sandbox.close();
    const needed = new Set<string>();
    let isLastChance = false;
    let wholly: string | undefined;
    for (;;) {
      if (needed.size > 0 || wholly) await this.#rebuild(needed, wholly, attempt);
      await sandbox.start(attempt.signal);
      const held = sandbox.heap.size;
      const effects = await attempt.startEffects();
      const abandon = (used: Partial<Executed> = {}): Promise<unknown> => {
        const { leftMs } = used;
        return effects.end(
          { outcome: "abandoned", used: { ...NOTHING_USED, ...used }, leftMs, signal: attempt.signal },
          new Batch(),
        );
      };
      const began = performance.now();
      const timeoutMs = attempt.timeoutMs ?? this.#conditions.timeoutMs;
      const executed = await this.executeOnce({ ...attempt, state: this.timeline, effects, timeoutMs }).catch(
        async (error) => {
          await abandon();
          throw error;
        },
      );
      const { ending } = executed;
      if (ending.status === "rebuild") {
        const isNew = ending.segments.some((id) => !needed.has(id));
        if (wholly && !isNew)
          throw new EsgError("not-rebuilt", "A value that the step needs could not be rebuilt. Please report this.");
        if (ending.unreadable || !isNew)
          wholly = `a value that could not be restored (${ending.unreadable ?? "it is opaque"})`;
        for (const id of ending.segments) needed.add(id);
      } else if (!isLastChance && (ending.status === "crashed" || (ending.status === "memory" && held > 1))) {
        // The values that were kept for other steps may have been what filled the memory.
        isLastChance = true;
      } else {
        return { executed, effects, durationMs: performance.now() - began };
      }
      await abandon(executed);
    }
  }

  /** Tells the heap what the last execution did. It must come before the record is pushed on the timeline. */
  adopt(record: StepRecord, { crowded }: Partial<Executed> = {}): void {
    const heap = this.#sandbox?.heap;
    if (!heap) return;
    const versions = record.changes.map((change) => this.timeline.versionAfter(change));
    heap.adopt(versions);
    if (!crowded) return;
    const reached = this.timeline.closure(record.footprint.map(([id]) => id)).map(({ change }) => change);
    const used = new Set([...reached, ...record.changes].map(({ segment }) => segment));
    heap.keepOnly((id) => used.has(id) || !!this.timeline.version(id)?.change.opaque);
  }

  /** Frees the values that are no part of the program's state. */
  sweep(): void {
    this.#sandbox?.heap.keepOnly((id) => !!this.timeline.version(id));
  }

  /** Forgets what the isolate holds, as when a result could not be stored. */
  reset(): void {
    this.#sandbox?.heap.clear();
  }

  /** Runs an entry's step again, at the end of the timeline, with the outside as it was recorded. */
  async repeat(entry: TimelineEntry, signal?: AbortSignal): Promise<{ record: StepRecord; executed: Executed }> {
    const step = entry.prelude ?? entry.step;
    const previous = entry.record as StepRecord;
    const { tape, cause: why, durationMs } = previous;
    const timeoutMs = Math.max(
      this.#conditions.timeoutMs,
      previous.status === "ok" ? durationMs * REBUILD_PATIENCE : 0,
    );
    let executed: Executed;
    try {
      const effects = await replayTape(this.#store, tape);
      executed = await this.executeOnce({
        source: step.source,
        mode: "step",
        state: this.timeline,
        effects,
        timeoutMs,
        instant: true,
        signal,
      });
    } catch (error) {
      if (error instanceof EsgError && /^(?:diverged|missing-blob)$/.test(error.code))
        throw new UnusableResult(entry, error.message);
      throw error;
    }
    if (executed.ending.status === "interrupted") throw new Interrupted();
    const { timeline } = this;
    const record = recordOf({
      step,
      executed,
      tape,
      why,
      durationMs,
      timeline,
      conditions: this.#conditions,
      batch: new Batch(),
      previous,
    });
    this.adopt(record);
    return { record, executed };
  }

  /** Waits until a step can start at once. */
  async start(signal: AbortSignal): Promise<void> {
    const sandbox = await this.#open();
    if (sandbox.age > SPARE_CODE) await sandbox.close();
    await sandbox.start(signal);
  }

  /** How much of these values the sandbox does not hold. */
  bytesToLoad(versions: readonly Version[]): number {
    let bytes = 0;
    for (let version of versions as (Version | undefined)[]) {
      for (; version && !this.#sandbox?.heap.holds(version); version = version.parent) bytes += version.change.size;
    }
    return bytes;
  }

  /** Goes on in the sandbox of `other`, unless its own holds values that cannot be loaded again. Returns whether it does. */
  takeSandboxOf(other: Runner): boolean {
    if (this.#sandbox?.heap.isReplaceable === false) return false;
    void this.#sandbox?.close();
    [this.#sandbox, other.#sandbox] = [other.#sandbox, undefined];
    return true;
  }

  async close(): Promise<void> {
    await this.#sandbox?.close();
  }

  async #open(): Promise<Sandbox> {
    this.#sandbox ??= new (await import("../executor/host/sandbox.ts")).Sandbox(this.#store, {
      ...this.#conditions,
      env: this.#env,
    });
    return this.#sandbox;
  }

  /** One try, with nothing rebuilt. */
  async executeOnce(job: ExecutionRequest): Promise<Executed> {
    try {
      return await (await this.#open()).execute(job);
    } catch (error) {
      if (!(error instanceof LostVersion)) throw error;
      throw new UnusableResult(
        this.timeline.entries[error.version.madeAt] as TimelineEntry,
        "a stored value is missing or damaged",
      );
    }
  }

  /** With `wholly`, which says why, every step is run again, so that nothing need be loaded. */
  async #rebuild(
    needed: Iterable<string>,
    wholly: string | undefined,
    { signal, onRebuild }: StepAttempt,
  ): Promise<void> {
    const { timeline } = this;
    const makers = wholly ? undefined : findMakers(timeline.closure([BUILTINS, ...needed]));
    const first = wholly ? 0 : [...(makers?.keys() ?? [])].reduce((a, b) => Math.min(a, b), timeline.entries.length);
    if (wholly) this.reset();
    const entries = timeline.rewind(first);
    try {
      for (const [at, entry] of entries.entries()) {
        const what = wholly ?? makers?.get(first + at);
        if (what && entry.status === "ok" && entry.record?.changes.length) {
          const done = onRebuild?.(entry, what);
          const { record, executed } = await this.repeat(entry, signal).finally(done);
          // The step that asked will ask again, and then everything is rebuilt.
          if (executed.ending.status === "rebuild" || executed.ending.status === "crashed") return;
          if (findDifference(entry.record, record))
            throw new UnusableResult(entry, "it gave another result when it ran again");
        }
        timeline.push(entry);
      }
    } finally {
      for (const entry of entries.slice(timeline.entries.length - first)) timeline.push(entry);
    }
  }
}

/** What two executions of a step disagree on, if anything. */
export function findDifference(stored: StepRecord, repeated: StepRecord): string | undefined {
  const aspects: [what: string, of: (record: StepRecord) => unknown][] = [
    ["its outcome", ({ status, error }) => [status, error?.name, error?.message]],
    ["its output", ({ stdout }) => stdout],
    ["its value", ({ value }) => value],
    ["the names that it binds", ({ names }) => names],
    ["the values that it makes or changes", ({ changes }) => changes.map(({ segment, hash }) => [segment, hash])],
  ];
  return aspects.find(([, of]) => JSON.stringify(of(stored)) !== JSON.stringify(of(repeated)))?.[0];
}
