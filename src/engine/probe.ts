/**
 * Evaluates code in the state that the stored results give, and rolls it back.
 *
 * Invariant: unlike `Session.peek`, it runs no edited step, makes and holds no call, and stores nothing: its only
 * answers from outside are those on a step's tape. Guarded by test/frontends/cli/read-only.test.ts.
 */

import type { Call } from "../core/calls.ts";
import { hashOf } from "../core/hash.ts";
import type { Step } from "../core/step.ts";
import { replayTape } from "../effects/replay.ts";
import type { LiveEffects, Tape } from "../effects/types.ts";
import { errorAnswer, jsonAnswer } from "../effects/wire.ts";
import type { Forecast } from "../esg/forecast.ts";
import { isLoading } from "../esg/preludes.ts";
import { codeOfRecord, type StepRecord } from "../esg/record.ts";
import { codeOf } from "../esg/results.ts";
import { appliesTo } from "../esg/staleness.ts";
import { Timeline, type TimelineEntry } from "../esg/timeline.ts";
import type { Executed } from "../executor/host/execution.ts";
import type { Program } from "../program/program.ts";
import { toSource } from "../program/text.ts";
import { showOf } from "./reports.ts";
import { Interrupted, UnusableResult } from "./runner.ts";
import type { Session } from "./session.ts";

const TIMEOUT_MS = 10_000;
const NOT_RECORDED = errorAnswer({ name: "Error", message: "A probe makes no call that its step did not make" });

/** Just before a step, or just after one. With `asStep`, calls, the clock and random numbers are as that step saw them. */
export type ProbePoint = { before: string; asStep?: boolean } | { at: string };

export class Prober {
  readonly #session: Session;
  readonly #program: Program;
  readonly #signal: AbortSignal | undefined;
  #entries: readonly TimelineEntry[] | undefined;

  constructor(session: Session, program: Program, signal?: AbortSignal) {
    this.#session = session;
    this.#program = program;
    this.#signal = signal;
  }

  /** A structured clone of the code's value, or undefined if it failed. */
  async clone(source: string, point: ProbePoint): Promise<unknown> {
    const ending = (await this.#evaluate(source, point, "clone"))?.ending;
    return ending?.status === "peeked" ? ending.clone?.[0] : undefined;
  }

  /** The value on one line, or undefined if it cannot be had. No getter is run. */
  async preview(source: string, point: ProbePoint): Promise<string | undefined> {
    const executed = await this.#evaluate(source, point, "preview");
    if (executed?.ending.status !== "peeked") return undefined;
    const visible = { sites: {}, ...executed.compiled, stdout: "", value: executed.ending.value };
    return showOf({ id: "expression", key: "", source }, visible, this.#entries ?? []).value;
  }

  async #evaluate(source: string, point: ProbePoint, mode: "clone" | "preview"): Promise<Executed | undefined> {
    const session = this.#session;
    this.#entries ??= keepCoherent(await session.forecast(this.#program));
    const { id } = this.#program.step("at" in point ? point.at : point.before);
    const depth = this.#entries.findIndex(({ step, prelude }) => step.id === id && !prelude);
    const tape = "asStep" in point && point.asStep ? this.#entries[depth]?.record?.tape : undefined;
    const { timeline } = session.runner;
    // The session's own sandbox is used, since it may hold values that are costly to load or rebuild.
    const restore = borrow(timeline, this.#entries.slice(0, "at" in point ? depth + 1 : depth));
    try {
      const { executed } = await session.runner.execute({
        source: toSource(source),
        mode,
        signal: this.#signal,
        timeoutMs: Math.min(TIMEOUT_MS, session.options.limits?.timeoutMs ?? TIMEOUT_MS),
        startEffects: () => answerFrom(tape, session),
      });
      return executed;
    } catch (error) {
      if (error instanceof UnusableResult || error instanceof Interrupted) return undefined;
      throw error;
    } finally {
      restore();
    }
  }
}

/**
 * Leaves out the old results of edited steps, and those that were made from them. A change that was applied to another
 * version than the one it came from would leave the sandbox holding a wrong value under a right hash.
 */
function keepCoherent({ entries }: Forecast): readonly TimelineEntry[] {
  const timeline = new Timeline();
  const fits = (record: StepRecord, step: Step): boolean =>
    codeOfRecord(record.id) === codeOf(step) && appliesTo(record, timeline);
  for (const entry of entries) {
    const isCoherent = !entry.record || fits(entry.record, entry.prelude ?? entry.step);
    timeline.push(isCoherent ? entry : { ...entry, record: undefined });
  }
  return timeline.entries;
}

/** Puts `entries` on the timeline, and returns what puts it back as the last run left it. */
function borrow(timeline: Timeline, entries: readonly TimelineEntry[]): () => void {
  const isSame = (a: TimelineEntry, b: TimelineEntry | undefined): boolean =>
    a.step === b?.step && a.record === b.record && a.status === b.status;
  const differing = entries.findIndex((entry, at) => !isSame(entry, timeline.entries[at]));
  const shared = differing < 0 ? entries.length : differing;
  const replaced = timeline.rewind(shared);
  for (const entry of entries.slice(shared)) timeline.push(entry);
  return () => {
    timeline.rewind(shared);
    for (const entry of replaced) timeline.push(entry);
  };
}

/**
 * Answers a probe's calls from the step's recording. They are matched by content and not by position, because a probe
 * makes extra calls about modules and tools.
 */
async function answerFrom(tape: Tape | undefined, { store, modules, options, effects }: Session): Promise<LiveEffects> {
  const recorded = Map.groupBy(tape?.calls ?? [], ({ kind, asked }) => `${kind} ${asked}`);
  const findRecorded = async ({ kind, payload }: Call): Promise<{ answer: string; latency: number } | undefined> => {
    const next = recorded.get(`${kind} ${hashOf(payload)}`)?.shift();
    const bytes = next && (await store.readBlobs([next.answer])).get(next.answer);
    return next && bytes && { answer: Buffer.from(bytes).toString(), latency: next.latency };
  };
  return {
    readings: (await replayTape(store, tape && { ...tape, calls: [] })).readings,
    async answer(call) {
      const found = await findRecorded(call);
      if (found) return found.answer;
      if (call.kind === "tool-names") return jsonAnswer(Object.keys(options.tools ?? {}).sort());
      if (call.kind === "fact") return effects.answerFact(call.payload);
      return isLoading(call.kind) ? modules.answer(call) : NOT_RECORDED;
    },
    start: (calls) =>
      Promise.all(calls.map(async (call) => (await findRecorded(call)) ?? { answer: NOT_RECORDED, latency: 0 })),
    goesBack: async () => false,
    end: async () => undefined,
    committed: async () => {},
  };
}
