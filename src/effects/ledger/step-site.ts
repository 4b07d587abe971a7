/** What the rules may ask about one execution of a step, and the counts that this takes. */
import type { Effect } from "../../core/ledger.ts";
import type { Step } from "../../core/step.ts";
import { type CallRecord, changesOutside } from "../call-record.ts";
import { type EffectsContext, findGrantChange } from "../context.ts";
import type { FilePass, StepFiles } from "../files/pass.ts";
import type { LiveReadings, ReadingsTrail } from "../readings/trail.ts";
import { codeHashOf, type RunState, type SeenFailure } from "../run.ts";
import type { StartReason, Tape } from "../types.ts";
import type { HoldSite } from "./holds.ts";
import { type IssuedCall, type JudgedCall, judgeCall } from "./judge.ts";
import { LayeredMap } from "./layer.ts";
import type { LedgerProgress } from "./progress.ts";

export interface StepSetting {
  context: EffectsContext;
  run: RunState;
  step: Step;
  startReason: StartReason;
  /** The tape of the step's last result. */
  previous: Tape | undefined;
  progress: LedgerProgress;
  isBelowFailure: boolean;
  /** The id of the first step above that failed. */
  failedStep: string | undefined;
  files: StepFiles;
  filePass: FilePass;
  trail: ReadingsTrail;
  readings: LiveReadings;
}

export type JudgingSetting = Pick<
  StepSetting,
  "context" | "run" | "step" | "startReason" | "previous" | "progress" | "isBelowFailure"
>;

export interface Judgement {
  site: HoldSite;
  judged: JudgedCall[];
  /** Makes the claims the step's own. Until then, judging has left no trace. */
  accept(): void;
}

export class StepSite {
  /** The kinds of recorded call that are to be made again. */
  readonly repeats = new Set<Effect>();
  readonly #setting: JudgingSetting;
  readonly #counts = new LayeredMap<string, number>();
  readonly #skipped = new Map<string, number>();
  #ownReads: Map<string, CallRecord[]> | undefined;
  #ownActions: Map<string, CallRecord[]> | undefined;
  #seen: Map<string, SeenFailure[]> | undefined;

  constructor(setting: JudgingSetting) {
    this.#setting = setting;
    const { refresh, again, force } = setting.run.settings;
    if (refresh) this.repeats.add("read");
    if (setting.startReason !== "replay") return;
    this.repeats.add("read").add("write");
    if (again !== false) this.repeats.add("action");
    if (force) this.repeats.add("once");
  }

  /** `prepare` is called just before each call is matched. */
  judge(
    issued: readonly IssuedCall[],
    facts: Pick<HoldSite, "outrun" | "hasOwnReadings" | "hasRandom" | "oldDraws">,
    prepare: (call: IssuedCall, progress: LedgerProgress) => void,
  ): Judgement {
    const { context, run, step, startReason, isBelowFailure } = this.#setting;
    const { runId, again, force, isSent } = run.settings;
    const progress = this.#setting.progress.fork();
    const counts = new LayeredMap(this.#counts);
    const next = (name: string): number => {
      const count = counts.get(name) ?? 0;
      counts.set(name, count + 1);
      return count;
    };
    const siblings = new Map<string, CallRecord>();
    const site: HoldSite = {
      ...{ ...facts, progress, again, force, isBelowFailure },
      stepKey: step.key,
      run: runId,
      now: Date.now(),
      code: codeHashOf(step),
      repeats: this.repeats,
      skipped: this.#skipped,
      isUpgrade: startReason === "upgrade",
      isLook: startReason === "look",
      ownAction: (target) => {
        const left = this.#findOwnActions().get(target) ?? [];
        while (left.length > 0 && this.#setting.progress.isClaimed(left.at(-1) as CallRecord)) left.pop();
        return left.findLast((record) => !progress.isClaimed(record));
      },
      isSent: isSent?.(step),
      isFresh: (record) => run.isFresh(record),
      isBelow: (stepKey, code) => run.isBelow(stepKey, step.key, code),
      lacksGrant: (record) => findGrantChange(context, record) !== undefined,
      sibling: (key) => siblings.get(key),
      errorsGiven: ({ id }) => counts.get(`error ${id}`) ?? 0,
      ownRead: (identity) => {
        const own = this.#findOwnReads().get(identity)?.[next(`read ${identity}`)];
        return own && context.ledger.index.records.has(own.id) ? own : undefined;
      },
    };
    const judged = issued.map((one) => {
      prepare(one, progress);
      const { identity, key } = one.call;
      const earlier = this.#findSeen().get(identity);
      const result = judgeCall(context.ledger, step, one, site, earlier?.[next(`seen ${identity}`)]);
      if (result.match.type === "error") next(`error ${result.record.id}`);
      if (result.match.type === "attempt" && key !== undefined && !siblings.has(key)) siblings.set(key, result.record);
      return result;
    });
    const accept = (): void => {
      progress.merge();
      counts.merge();
    };
    return { site, judged, accept };
  }

  /** By identity: the reads that the step's last result was given. */
  ownReadsOf(identity: string): readonly CallRecord[] {
    return this.#findOwnReads().get(identity) ?? [];
  }

  #findOwnReads(): Map<string, CallRecord[]> {
    const { previous, context, run } = this.#setting;
    this.#ownReads ??= Map.groupBy(
      (previous?.calls ?? [])
        .flatMap(
          ({ basis }) => (basis.type === "call" && !basis.state && context.ledger.index.records.get(basis.id)) || [],
        )
        .filter(
          (record) => !changesOutside(record.effect) && (record.effect === "pure" || record.run === run.settings.runId),
        ),
      ({ identity }) => identity,
    );
    return this.#ownReads;
  }

  /** By target, last first. */
  #findOwnActions(): Map<string, CallRecord[]> {
    const { previous, context } = this.#setting;
    this.#ownActions ??= Map.groupBy(
      (previous?.calls ?? [])
        .flatMap(({ basis }) => (basis.type === "call" && context.ledger.index.records.get(basis.id)) || [])
        .filter(({ state, superseded }) => state === "done" && !superseded)
        .reverse(),
      ({ target }) => target,
    );
    return this.#ownActions;
  }

  #findSeen(): Map<string, SeenFailure[]> {
    const { run, step } = this.#setting;
    this.#seen ??= Map.groupBy(run.failures.get(step.key) ?? [], ({ record }) => record.identity);
    return this.#seen;
  }
}
