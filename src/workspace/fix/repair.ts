/** The search for a proven patch to one failure: the rules first, then the model. */
import { analyze } from "../../analyzer/analyze.ts";
import { EsgError, messageOf } from "../../core/errors.ts";
import { hashOf } from "../../core/hash.ts";
import type { ProgramRunner, ResultsProber, StoreAccess, ToolDescriber } from "../../engine/interfaces.ts";
import type { Diagnosis } from "../../feedback/types.ts";
import { findSpentBound } from "../../llm/budget.ts";
import { NO_USAGE } from "../../llm/usage.ts";
import type { PatchAnswer, PatchModel } from "../../patch/ask.ts";
import type { PatchAttempt } from "../../patch/attempt.ts";
import { buildPrompt, type Prompt } from "../../patch/prompt.ts";
import { readReply } from "../../patch/reply.ts";
import { proposeRulePatches } from "../../patch/rules/index.ts";
import type { Patch } from "../../patch/types.ts";
import type { Program } from "../../program/program.ts";
import { diagnoseStep, viewOf } from "../diagnose/diagnose.ts";
import { readAttemptsAt, storeAttempt } from "./attempts.ts";
import { applyPatch, diffOf, findNeeded, findObjection } from "./candidate.ts";
import { type Objection, type TrialOutcome, tryCandidate } from "./trial.ts";
import type { FixBounds, FixOptions } from "./types.ts";

/** How many faults in one step the rules may mend together. */
const MAX_CHAINED_RULES = 5;

export type RepairEngine = ProgramRunner & ResultsProber & ToolDescriber & StoreAccess<"read" | "list" | "commit">;

/** What the repairs of one `fix` share. */
export interface RepairContext {
  engine: RepairEngine;
  options: FixOptions;
  bounds: FixBounds;
  /** Aborts at the time bound, or with the caller's signal. */
  signal: AbortSignal;
  /** The program's name in diffs. */
  label: string;
  attempts: PatchAttempt[];
  asker(): Promise<PatchModel>;
  /** Makes a proven candidate the program. Absent in a dry run. */
  keep?(program: Program, description: string): Promise<void>;
}

interface Verdict {
  /** Present if the candidate passed. */
  proven?: TrialOutcome;
  objection?: Objection;
}

/** Giving up is an `EsgError` whose code is a `StuckCode`. */
export class Repair {
  readonly #context: RepairContext;
  readonly #base: TrialOutcome;
  readonly #diagnosis: Diagnosis;
  readonly #key: string;
  readonly #sources: Map<string, string>;
  /** Tells this failure from the step's others, among stored attempts. */
  readonly #failure: string;
  /** The texts of the candidates so far. */
  readonly #tried = new Set<string>();

  constructor(context: RepairContext, base: TrialOutcome, diagnosis: Diagnosis) {
    this.#context = context;
    this.#base = base;
    this.#diagnosis = diagnosis;
    this.#key = base.program.step(diagnosis.stepId).key;
    this.#sources = new Map(base.program.steps.map(({ id, source }) => [id, source]));
    this.#failure = hashOf(JSON.stringify([diagnosis.kind, diagnosis.slice.map((id) => this.#sources.get(id))]));
  }

  async run(): Promise<TrialOutcome> {
    const { engine, options, signal } = this.#context;
    const view = await viewOf(engine, this.#base.program, signal);
    for (const patch of await proposeRulePatches(this.#diagnosis, view)) {
      const { proven } = await this.#attempt("rule", (attempt) => this.#tryRule(attempt, patch));
      if (proven) return proven;
    }
    const isUngranted = Object.values(engine.options.allow ?? {}).every((grants) => !grants?.length);
    if (isUngranted && this.#diagnosis.error.code === "not-granted") {
      // A model could pass this trial only by making the data up.
      throw new EsgError("grant", "It needs a grant, not a patch: give --allow-read, --allow-write or --allow-net.");
    }
    if (options.model === false) throw new EsgError("no-rule", "No rule mends it, and no model may be asked.");
    return this.#askModel();
  }

  async prompt(): Promise<Prompt> {
    const { engine, options, bounds } = this.#context;
    const { program } = this.#base;
    const { stepId } = this.#diagnosis;
    const earlier = await readAttemptsAt(engine, this.#key, this.#failure);
    const { error, suspects } = this.#diagnosis;
    // The message may name the tool that was meant.
    const code = [stepId, ...suspects.map((suspect) => suspect.stepId)].map((id) => this.#sources.get(id));
    const toolsText = await engine.describeTools([...code, error.message].join(";\n"));
    return buildPrompt({
      diagnosis: this.#diagnosis,
      sources: this.#sources,
      needed: findNeeded(program, program.indexOf(stepId), analyze(program.step(stepId).source).writes),
      toolsText,
      rejections: earlier.filter(({ outcome }) => outcome === "rejected").slice(-5),
      samples: options.samples ?? true,
      maxTokens: bounds.promptTokens,
    });
  }

  async #askModel(): Promise<TrialOutcome> {
    const { bounds, attempts, options, signal } = this.#context;
    const asker = await this.#context.asker();
    const replies = new Set<string>();
    for (let asked = 0; asked < bounds.attempts; asked++) {
      signal.throwIfAborted();
      const used = attempts.map(({ usage }) => usage);
      const spent = findSpentBound(used, { maxCostUsd: bounds.costUsd, maxTokens: bounds.tokens });
      if (spent) throw new EsgError(spent.bound, `${spent.message} --max-${spent.bound} raises the bound.`);
      const prompt = await this.prompt();
      let isRepeat = false;
      const { proven } = await this.#attempt("model", async (attempt) => {
        attempt.model = asker.name;
        const about = { stepId: attempt.stepId, model: asker.name };
        options.onEvent?.({ type: "request", ...about });
        const answer = await asker.ask(prompt.messages, {
          signal,
          price: options.price,
          onRetry: (retry) => options.onEvent?.({ type: "retry", ...about, ...retry }),
        });
        Object.assign(attempt, { model: answer.model, stopReason: answer.stopReason, usage: answer.usage });
        const verdict = await this.#tryAnswer(attempt, answer, prompt);
        isRepeat = attempt.diff !== "" && replies.has(attempt.diff);
        replies.add(attempt.diff);
        return verdict;
      });
      if (proven) return proven;
      if (isRepeat) throw new EsgError("repeated", "The model repeats a rejected patch. Try another with --model.");
    }
    throw new EsgError("attempts", `No patch passed in ${bounds.attempts} attempt(s). --max-attempts allows more.`);
  }

  async #tryAnswer(attempt: PatchAttempt, { text, stopReason }: PatchAnswer, prompt: Prompt): Promise<Verdict> {
    const refuse = (reason: string): Verdict => ({ objection: { reason } });
    if (stopReason === "length") return refuse("the reply was cut off by the token limit");
    if (stopReason === "content_filter") return refuse("the reply was cut off by the provider's content filter");
    const { stepId, affectedSteps } = this.#diagnosis;
    const read = readReply(text, stepId, this.#sources);
    if ("problem" in read) return refuse(read.problem);
    attempt.description = read.patch.description;
    // The model may not rewrite a step that it was not shown, because that code would be lost. Steps that use the
    // failing step's results are exempt, since the trial checks them.
    const unseen = read.patch.edits.find(
      ({ type, stepId }) => type === "set" && !prompt.steps.includes(stepId) && !affectedSteps.includes(stepId),
    );
    if (unseen) return refuse(`it rewrites "${unseen.stepId}", whose whole code was not in the prompt`);
    return this.#try(attempt, this.#base.program, read.patch);
  }

  /** A step with two slips still fails once the first is mended, so the rules get another turn on the candidate. */
  async #tryRule(attempt: PatchAttempt, first: Patch): Promise<Verdict> {
    const { engine } = this.#context;
    let from = this.#base.program;
    let patch = first;
    let { error } = this.#diagnosis;
    for (let chained = 1; ; chained++) {
      attempt.description = [attempt.description, patch.description].filter(Boolean).join("; ");
      const verdict = await this.#try(attempt, from, patch);
      const failed = verdict.objection?.failed;
      const isStill = failed?.error?.message === error.message && failed.error.line === error.line;
      if (!verdict.program || !failed?.error || isStill || chained === MAX_CHAINED_RULES) return verdict;
      from = verdict.program;
      error = failed.error;
      const [next] = await proposeRulePatches(await diagnoseStep(engine, failed.id, from), await viewOf(engine, from));
      if (!next) return verdict;
      patch = next;
    }
  }

  async #try(attempt: PatchAttempt, from: Program, patch: Patch): Promise<Verdict & { program?: Program }> {
    const { engine, options, signal, label } = this.#context;
    let program: Program;
    try {
      program = applyPatch(from, patch);
    } catch (error) {
      if (!(error instanceof EsgError)) throw error;
      return { objection: { reason: `it cannot be applied: ${error.message}` } };
    }
    attempt.diff = diffOf(this.#base.program, program, label);
    if (this.#tried.has(program.text)) return { objection: { reason: "it is the same as a patch that was rejected" } };
    this.#tried.add(program.text);
    const reason = findObjection(this.#base.program, program, this.#diagnosis);
    if (reason) return { objection: { reason } };

    options.onEvent?.({ type: "trial", stepId: attempt.stepId });
    const trial = await tryCandidate(engine, this.#base, this.#key, program, { approve: options.approve, signal });
    return trial.objection ? { objection: trial.objection, program } : { proven: trial };
  }

  /** Runs one attempt, keeps its patch if it passes, and records the attempt however it ends. */
  async #attempt(by: PatchAttempt["by"], task: (attempt: PatchAttempt) => Promise<Verdict>): Promise<Verdict> {
    const { engine, options, attempts, keep, signal } = this.#context;
    const { stepId } = this.#diagnosis;
    const started = performance.now();
    const attempt: PatchAttempt = {
      stepId,
      by,
      outcome: "error",
      diff: "",
      time: Date.now(),
      durationMs: 0,
      usage: NO_USAGE,
    };
    try {
      const verdict = await task(attempt);
      const { proven, objection } = verdict;
      if (objection?.unapproved) {
        throw new EsgError(
          "approval",
          `Trying a patch needs ${objection.detail}, which was not approved. --yes allows it.`,
        );
      }
      if (objection?.held) {
        const next = "If the patch is right, make that edit yourself, and run the program.";
        throw new EsgError("held", `A patch cannot be proven, since ${objection.detail} ${next}`);
      }
      if (!proven) {
        Object.assign(attempt, { outcome: "rejected", reason: objection?.reason, detail: objection?.detail });
        return verdict;
      }
      attempt.outcome = "proven";
      if (!keep) return verdict;
      await keep(proven.program, attempt.description ?? "");
      attempt.outcome = "kept";
      return verdict;
    } catch (error) {
      attempt.reason = signal.aborted && error === signal.reason ? "it was stopped" : messageOf(error);
      throw error;
    } finally {
      attempt.durationMs = performance.now() - started;
      attempts.push(attempt);
      await storeAttempt(engine, this.#key, { attempt, failure: this.#failure });
      options.onEvent?.({ type: "attempt", attempt });
    }
  }
}
