import { randomUUID } from "node:crypto";
import { addAbortListener, EventEmitter, on } from "node:events";
import { EsgError } from "../core/errors.ts";
import { Workspace } from "../workspace/workspace.ts";
import { Conversation } from "./conversation.ts";
import { readHeader, readLog, requireHeader } from "./log.ts";
import { Loop } from "./loop.ts";
import { type AgentSettings, checkConversationId, checkOptions, checkPrompt, resolveOptions } from "./options.ts";
import { openTranscriptFile, Recorder } from "./recorder.ts";
import { AgentStop, interrupted } from "./stops.ts";
import type { AgentEvent, AgentOptions, AgentResult, AgentRunOptions, HarnessOptions } from "./types.ts";
import { ContextWindow } from "./window.ts";

/** The conversations that are running on each workspace. Two runs of one would write over each other's log. */
const running = new WeakMap<Workspace, Set<string>>();
/** The signals of the runs in this process. A run that is given one was started by another agent's tool or stage. */
const runSignals = new WeakSet<AbortSignal>();

const busy = (): EsgError =>
  new EsgError(
    "agent-busy",
    "The conversation is running already. Wait for its result, or use steer() or interrupt().",
  );

/** One conversation on one workspace. */
export class AgentHarness {
  #options: HarnessOptions;
  #id: string | undefined;
  #conversation: Conversation | undefined;
  #controller: AbortController | undefined;
  /** Resolves the options again, while a run is going on. */
  #reconfigure: ((options: AgentOptions) => void) | undefined;
  readonly #window: ContextWindow;
  readonly #steering: string[] = [];

  constructor(options: HarnessOptions) {
    if (!(options?.workspace instanceof Workspace)) {
      throw new EsgError("bad-option", "An agent needs a workspace: pass { workspace: await Workspace.open() }.");
    }
    checkOptions(options);
    if (options.id !== undefined) checkConversationId(options.id);
    this.#options = { ...options };
    this.#id = options.id ?? (options.resume ? undefined : randomUUID());
    this.#window = new ContextWindow(options.workspace);
  }

  /** With `resume` and no `id`, it is empty until the first run has begun. */
  get id(): string {
    return this.#id ?? "";
  }

  /** The result so far, whose status is "running" during a run. */
  get result(): AgentResult | undefined {
    return this.#conversation?.asked && this.#conversation.result;
  }

  /** Changes options, such as the model, from the next model call on. A time budget holds from the next run. */
  configure(options: AgentOptions): void {
    checkOptions(options);
    const { workspace, id, resume, transcriptFile } = this.#options;
    const merged = { ...this.#options, ...options, workspace, id, resume, transcriptFile };
    this.#reconfigure?.(merged);
    this.#options = merged;
  }

  /**
   * With a prompt, begins a new task in the conversation; without, goes on with the last one.
   * Every stop, an error included, is a result. It rejects only where no run can begin, as without an API key.
   */
  async run(prompt?: string, { signal, onEvent }: AgentRunOptions = {}): Promise<AgentResult> {
    if (prompt !== undefined) checkPrompt(prompt);
    if (this.#controller) throw busy();
    const controller = new AbortController();
    const emit = (event: AgentEvent): void => {
      try {
        onEvent?.(event);
      } catch (error) {
        controller.abort(AgentStop.from(error));
      }
    };
    this.#controller = controller;
    runSignals.add(controller.signal);
    let result: AgentResult;
    try {
      using _ = signal && addAbortListener(signal, () => controller.abort(interrupted()));
      result = await this.#run(prompt, controller, emit, signal !== undefined && runSignals.has(signal));
    } finally {
      this.#controller = this.#reconfigure = undefined;
    }
    emit({ type: "result", result });
    return result;
  }

  /** The same run as events, of which the last is `result`. Leaving the loop interrupts it. */
  async *runStream(prompt?: string, { signal }: { signal?: AbortSignal } = {}): AsyncGenerator<AgentEvent, void> {
    if (this.#controller) throw busy();
    const channel = new EventEmitter();
    const events = on(channel, "event", { close: ["end"] });
    const run = this.run(prompt, { signal, onEvent: (event) => channel.emit("event", event) });
    const controller = this.#controller as AbortController | undefined;
    const end = (): boolean => channel.emit("end");
    run.then(end, end);
    try {
      for await (const [event] of events) yield event;
    } finally {
      controller?.abort(interrupted());
      await run;
    }
  }

  /** Stops the model call or step that is running. */
  interrupt(): void {
    this.#controller?.abort(interrupted());
  }

  /** Sends the model a message before its next turn. */
  steer(text: string): void {
    checkPrompt(text);
    this.#steering.push(text);
  }

  async #run(
    prompt: string | undefined,
    controller: AbortController,
    emit: (event: AgentEvent) => void,
    delegated: boolean,
  ): Promise<AgentResult> {
    const { workspace, resume, transcriptFile } = this.#options;
    if (resume) this.#id = (await requireHeader(workspace, this.#id)).summary.id;
    await using cleanup = new AsyncDisposableStack();
    const ids = running.get(workspace) ?? new Set();
    if (ids.has(this.id)) throw busy();
    running.set(workspace, ids.add(this.id));
    cleanup.defer(() => void ids.delete(this.id));

    const conversation = await this.#load();
    if (prompt === undefined && !conversation.summary.task) {
      throw new EsgError("bad-prompt", "The conversation has no task to go on with. Give the agent one.");
    }
    const { asked } = conversation;
    let settings: AgentSettings = resolveOptions(this.#options, asked, prompt === undefined);
    this.#reconfigure = (options) => {
      settings = resolveOptions(options, asked, prompt === undefined);
    };
    const file = transcriptFile === undefined ? undefined : cleanup.use(await openTranscriptFile(transcriptFile));
    if (conversation.program !== workspace.source()) this.#window.rebrief();

    const recorder = new Recorder({ workspace, conversation, delegated, file, onEvent: emit });
    const parts = { workspace, conversation, recorder, controller, emit };
    const loop = new Loop({ ...parts, window: this.#window, steering: this.#steering, settings: () => settings });
    const record = ({ status, reason, message, errorCode, waiting }: AgentStop): Promise<void> =>
      recorder.event({ type: "stop", status, reason, message, errorCode, waiting });
    // A stop that cannot be stored is an error, whatever it was. The second attempt changes only the result.
    await record(await loop.run(prompt)).catch((error) => record(AgentStop.from(error)).catch(() => {}));
    return conversation.result;
  }

  async #load(): Promise<Conversation> {
    const { workspace } = this.#options;
    const length = (await readHeader(workspace, this.id))?.length ?? 0;
    if (this.#conversation?.length !== length) {
      this.#conversation = new Conversation(this.id, length > 0 ? await readLog(workspace, this.id) : []);
      this.#window.rebrief();
    }
    return this.#conversation;
  }
}
