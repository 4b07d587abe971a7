/**
 * One run of an agent: repair the transcript, call the model, run its tools, decide whether to stop.
 *
 * Invariant: a reply is in the store before any of its calls begins, and the model is never called while a call has
 * no result. Guarded by test/agent/resume.test.ts.
 */
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { RunEvent } from "../core/report.ts";
import type { ModelReply, ModelRetry, ToolCall } from "../llm/model.ts";
import { usageOf } from "../llm/usage.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { ask, isTooLong } from "./ask.ts";
import type { Conversation, OpenTurn, Reply } from "./conversation.ts";
import { type AgentSettings, checkPrompt } from "./options.ts";
import type { Recorder } from "./recorder.ts";
import { AgentStop, findBudgetStop, findLimitStop, fingerprintOf, heldAt, outOfTime } from "./stops.ts";
import { abridge } from "./tools/abridge.ts";
import { type AwaitedCall, findAwaited, forPerson } from "./tools/holds.ts";
import { describeRun } from "./tools/replies.ts";
import { type CallContext, callTool, MAX_REPLY_CHARS, type ToolReply } from "./tools/tool.ts";
import { workspaceTools } from "./tools/workspace-tools.ts";
import type { AgentEvent, TranscriptEntry, Turn } from "./types.ts";
import type { ContextWindow } from "./window.ts";

/** A call that has twice taken the process down with it is not tried a third time. */
const MAX_ATTEMPTS = 2;
const MAX_SHRINKS = 3;
/** How long a user's tool or stage has to notice an interrupt, before the run ends without it. */
const GRACE_MS = 1000;

const refusal = (text: string): ToolReply => ({ text: abridge(text, MAX_REPLY_CHARS), isError: true });
const NOT_BEGUN = refusal("The agent was interrupted before this call began. Nothing was done.");
const CUT_SHORT = refusal(
  "This call was interrupted, and may have been done in part or in full. Check before repeating it.",
);
const CUT_OFF = "Your reply was cut off at the limit on its length. Go on, in smaller pieces.";

export interface LoopOptions {
  workspace: Workspace;
  conversation: Conversation;
  recorder: Recorder;
  window: ContextWindow;
  settings(): AgentSettings;
  /** Messages that wait for the next turn. */
  steering: string[];
  /** Aborted with a `AgentStop`. */
  controller: AbortController;
  emit(event: AgentEvent): void;
}

export class Loop {
  readonly #options: LoopOptions;
  readonly #signal: AbortSignal;
  #ended = false;

  constructor(options: LoopOptions) {
    this.#options = options;
    this.#signal = options.controller.signal;
  }

  /** Never rejects. */
  async run(prompt: string | undefined): Promise<AgentStop> {
    const { conversation, recorder, controller, settings } = this.#options;
    const { config, tools } = settings();
    let timer: NodeJS.Timeout | undefined;
    try {
      await recorder.event({ type: "start", id: conversation.id, config, tools: tools.map(({ name }) => name) });
      const limit = config.maxDurationMs;
      if (limit !== undefined) {
        const left = limit - (prompt === undefined ? conversation.summary.durationMs : 0);
        if (left <= 0 && !conversation.lastWord) throw outOfTime(limit);
        if (left > 0) timer = setTimeout(() => controller.abort(outOfTime(limit)), left);
      }
      if (prompt !== undefined) {
        if (conversation.openTurn?.attempts) await this.#answerNext();
        await this.#abandonTurn();
        await recorder.event({ type: "user", text: prompt, from: "task" });
      }
      for (;;) {
        if (!conversation.openTurn) {
          await this.#decide();
          await this.#callModel();
        }
        while (conversation.dangling.length > 0) {
          const waiting = await this.#answerNext();
          if (waiting) throw heldAt(waiting);
        }
        for (const stage of settings().stages) await this.#runStage((turn) => stage.afterTurn?.(turn));
        await this.#deliverSteering();
        await this.#checkpoint();
      }
    } catch (error) {
      const stop = AgentStop.from(this.#signal.aborted ? this.#signal.reason : error);
      controller.abort(stop);
      // The held call stays without a result, so that a resumed run goes on with it and asks the model nothing first.
      if (stop.reason === "held") return stop;
      // A last word stays open, so that a resumed run puts it before the stages. If the store fails, so will the stop.
      if (!conversation.lastWord || stop.reason === "stopped") await this.#abandonTurn().catch(() => {});
      return stop;
    } finally {
      this.#ended = true;
      clearTimeout(timer);
    }
  }

  /** Throws the stop, if it is time for one. */
  async #decide(): Promise<void> {
    const { workspace, conversation, recorder, settings } = this.#options;
    this.#signal.throwIfAborted();
    await this.#deliverSteering();
    if (conversation.lastWord) {
      let objection = conversation.lastWord.truncated ? CUT_OFF : undefined;
      if (!objection && settings().edits) {
        const onEvent = (event: RunEvent): void => this.#progress(event);
        const report = await workspace.run({ signal: this.#signal, onEvent, approve: forPerson(settings().approve) });
        this.#signal.throwIfAborted();
        const waiting = findAwaited(report.steps);
        if (waiting) throw heldAt(waiting);
        const advice = "You are not done while a step fails or is held. Mend it with edit_step, or remove it.";
        if (!report.ok) objection = describeRun(advice, report, () => undefined).text;
      }
      if (objection) await recorder.event({ type: "user", text: objection, from: "harness" });
      await this.#deliverSteering();
      if (conversation.lastWord) throw new AgentStop("done", "The agent is done.");
    }
    const stop = findLimitStop(conversation, settings().config);
    if (stop) throw stop;
  }

  async #callModel(): Promise<void> {
    const { conversation, recorder, window, settings, emit } = this.#options;
    for (const stage of settings().stages) await this.#runStage((turn) => stage.beforeModel?.(turn));
    await this.#deliverSteering();
    for (let shrinks = 0; ; shrinks++) {
      const current = settings();
      const { model, config } = current;
      const view = await window.fit(conversation, current, (keepFrom) =>
        recorder.event({ type: "compaction", keepFrom }),
      );
      this.#signal.throwIfAborted();
      const onText = (text: string): void => void (this.#signal.aborted || emit({ type: "text", text }));
      const onRestart = (): void => emit({ type: "text-restart" });
      const onRetry = (retry: ModelRetry): void => emit({ type: "retry", ...retry });
      const request = { ...view, effort: config.effort, signal: this.#signal, onText, onRestart, onRetry };
      const started = Date.now();
      let reply: ModelReply;
      try {
        reply = await this.#unlessStopped(ask(model, request, conversation.callIds, config.price), 0);
      } catch (error) {
        if (shrinks === MAX_SHRINKS || !isTooLong(error)) throw error;
        window.shrink();
        continue;
      }
      const { text, toolCalls, truncated, effort = config.effort } = reply;
      const entry: TranscriptEntry = {
        type: "assistant",
        text,
        toolCalls,
        ...(truncated && { truncated }),
        model: model.name,
        effort: effort ?? undefined,
        usage: { ...usageOf(reply), ...(reply.cacheWriteTokens && { cacheWriteTokens: reply.cacheWriteTokens }) },
        durationMs: Date.now() - started,
      };
      await recorder.event(entry, reply.native);
      return window.learn(conversation.openTurn?.reply as Reply);
    }
  }

  /** Gives the calls that wait for a person, if the tool stopped at any. It then has no result yet. */
  async #answerNext(): Promise<AwaitedCall[] | undefined> {
    const { conversation, recorder } = this.#options;
    this.#signal.throwIfAborted();
    const call = conversation.dangling[0] as ToolCall;
    const { waiting, ...reply } = await this.#perform(call, conversation.openTurn as OpenTurn);
    if (waiting) await recorder.note({ type: "held", callId: call.id, text: reply.text });
    else await recorder.event({ type: "tool-result", callId: call.id, name: call.name, ...reply });
    return waiting;
  }

  async #perform(call: ToolCall, { reply, attempts, memo, heldText }: OpenTurn): Promise<ToolReply> {
    const { workspace, recorder, settings } = this.#options;
    const { tools, stages, approve } = settings();
    const tool = tools.find(({ name }) => name === call.name);
    if (attempts > 0 && (!tool?.resumable || attempts >= MAX_ATTEMPTS)) return CUT_SHORT;
    if (!tool) return refusal(`There is no such tool. The tools are: ${tools.map(({ name }) => name).join(", ")}.`);
    // What is left of the arguments may well parse.
    if (reply.truncated && call === reply.toolCalls.at(-1)) return refusal(`${CUT_OFF} This call was not made.`);
    for (const stage of attempts === 0 ? stages : []) {
      const objection = await this.#runStage((turn) => stage.beforeTool?.(call, turn));
      if (typeof objection === "string") return refusal(objection || "The call was refused.");
    }

    await recorder.note({ type: "attempt", callId: call.id });
    const context: CallContext = {
      workspace,
      callId: call.id,
      afterHold: heldText !== undefined,
      approve,
      signal: this.#signal,
      onEvent: (event) => this.#progress(event, call.id),
      remember: async <T>(decide: () => T): Promise<T> => {
        if (memo) return memo.value as T;
        const value = decide();
        if (!this.#ended) await recorder.note({ type: "memo", callId: call.id, value });
        return value;
      },
    };
    const work = callTool(tool, call.input, context);
    return workspaceTools.some(({ name }) => name === tool.name) ? work : this.#unlessStopped(work, GRACE_MS);
  }

  /** Closes the open turn without running anything more. */
  async #abandonTurn(): Promise<void> {
    const { conversation, recorder } = this.#options;
    for (const { id, name } of conversation.dangling) {
      const { attempts, heldText } = conversation.openTurn as OpenTurn;
      const reply = attempts > 0 ? CUT_SHORT : heldText === undefined ? NOT_BEGUN : refusal(heldText);
      await recorder.event({ type: "tool-result", callId: id, name, ...reply });
    }
    await this.#checkpoint();
  }

  async #checkpoint(): Promise<void> {
    const { workspace, conversation, recorder } = this.#options;
    const { openTurn } = conversation;
    if (!openTurn) return;
    const { steps } = await workspace.internal.trace();
    await recorder.note({
      type: "checkpoint",
      turn: conversation.turn,
      time: Date.now(),
      tools: openTurn.reply.toolCalls.map(({ name }) => name),
      fingerprint: fingerprintOf(workspace.source(), steps, openTurn),
    });
  }

  async #deliverSteering(): Promise<void> {
    const { steering, recorder } = this.#options;
    while (steering.length > 0) await recorder.event({ type: "user", text: steering.shift() as string, from: "steer" });
  }

  async #runStage<T>(hook: (turn: Turn) => T | Promise<T>): Promise<T> {
    const { workspace, conversation, steering, controller } = this.#options;
    this.#signal.throwIfAborted();
    const turn: Turn = {
      number: conversation.openTurn ? conversation.turn : conversation.turn + 1,
      workspace,
      transcript: conversation.transcript,
      reply: conversation.openTurn?.reply,
      signal: this.#signal,
      onEvent: (event) => this.#progress(event),
      steer: (text) => {
        checkPrompt(text);
        if (!this.#signal.aborted) steering.push(text);
      },
      stop: (message) => controller.abort(new AgentStop("stopped", message)),
    };
    const result = await this.#unlessStopped(Promise.try(hook, turn), GRACE_MS);
    this.#signal.throwIfAborted();
    return result;
  }

  #progress(event: RunEvent | AgentEvent, callId?: string): void {
    const { conversation, recorder, controller, settings, emit } = this.#options;
    if (this.#ended) return;
    emit({ type: "progress", callId, event });
    // An inner agent records what those below it spend as "usage" of its own, so there is no need to look deeper.
    if (event.type !== "assistant" && event.type !== "usage") return;
    const { usage, model } = event;
    recorder.event({ type: "usage", usage, model }).catch((error) => controller.abort(AgentStop.from(error)));
    const stop = findBudgetStop(conversation.spending, settings().config);
    if (stop) controller.abort(stop);
  }

  /** Code that is not ours may ignore the signal. */
  async #unlessStopped<T>(work: Promise<T>, graceMs: number): Promise<T> {
    const settled = new AbortController();
    const giveUp = async (): Promise<never> => {
      if (!this.#signal.aborted) await once(this.#signal, "abort", { signal: settled.signal });
      await sleep(graceMs, undefined, { signal: settled.signal });
      throw this.#signal.reason;
    };
    try {
      return await Promise.race([work, giveUp()]);
    } finally {
      settled.abort();
    }
  }
}
