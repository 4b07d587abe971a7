/** Serves the protocol: control requests are answered at once, and turns are taken one at a time. */
import { randomUUID } from "node:crypto";
import { messageOf } from "../../core/errors.ts";
import { answerControl } from "./control.ts";
import type { StdioConversation } from "./conversation.ts";
import { MAX_FRAME_BYTES, parseFrame, type UserPrompt } from "./frames.ts";
import { readLines } from "./lines.ts";
import type { ClientRequests } from "./requests.ts";
import { playTurn } from "./turn.ts";

const MAX_WAITING_TURNS = 1_000;
const MAX_WAITING_CHARS = 64_000_000;

export interface ServerOptions {
  conversation: StdioConversation;
  requests: ClientRequests;
  partialMessages: boolean;
  send(frame: object): void;
  note(text: string): void;
}

export class StdioServer {
  readonly #options: ServerOptions;
  /** The turns that have no result yet, the running one first. */
  readonly #turns: AbortController[] = [];
  #waitingChars = 0;
  #last: Promise<void> = Promise.resolve();
  #stopped = false;

  constructor(options: ServerOptions) {
    this.#options = options;
  }

  /** Resolves once the input has ended and every turn that it asked for has its result. */
  async serve(input: AsyncIterable<Buffer>): Promise<void> {
    let number = 0;
    for await (const line of readLines(input, MAX_FRAME_BYTES)) {
      number++;
      if (this.#stopped) break;
      if (line?.trim() === "") continue;
      const frame = parseFrame(line);
      if (frame.type === "skip") this.#options.note(`Skipped line ${number}: ${frame.why}.`);
      else if (frame.type === "reply") this.#options.requests.take(frame.reply);
      else if (frame.type === "user") this.#enqueue(frame.prompt);
      else await this.#control(frame.id, frame.request);
    }
    this.#options.requests.end();
    await this.#last;
  }

  /** Interrupts the running turn and the waiting ones, and resolves once each has its result. */
  stop(): Promise<void> {
    this.#stopped = true;
    for (const turn of this.#turns) turn.abort();
    return this.#last;
  }

  async #control(id: string | number, request: unknown): Promise<void> {
    const { conversation, send } = this.#options;
    let response: object;
    try {
      const reply = await answerControl(request, conversation, () => this.#turns[0]?.abort());
      response = { subtype: "success", response: reply };
    } catch (error) {
      response = { subtype: "error", error: messageOf(error) };
    }
    send({ type: "control_response", response: { request_id: id, ...response } });
  }

  #enqueue(asked: UserPrompt): void {
    const size = "text" in asked ? asked.text.length : 0;
    const full = this.#turns.length >= MAX_WAITING_TURNS || this.#waitingChars + size > MAX_WAITING_CHARS;
    // Results are matched to messages by their order, so even a refusal waits its turn.
    const prompt = full ? { problem: "Too many messages were waiting. Send this one again." } : asked;
    const held = full ? 0 : size;
    const controller = new AbortController();
    this.#turns.push(controller);
    this.#waitingChars += held;
    this.#last = this.#last.then(async () => {
      await this.#play(prompt, controller.signal);
      this.#turns.shift();
      this.#waitingChars -= held;
    });
  }

  #play(prompt: UserPrompt, signal: AbortSignal): Promise<void> {
    const { conversation, partialMessages, send, note } = this.#options;
    return playTurn(
      async (onEvent) =>
        "problem" in prompt
          ? { reason: "error", message: prompt.problem }
          : conversation.ask(prompt.text, { signal, onEvent }),
      {
        turnSetup: conversation.turnSetup,
        account: () => conversation.takeAccount(),
        partialMessages,
        note,
        send: (frame) => send({ ...frame, session_id: conversation.id, uuid: randomUUID() }),
      },
    );
  }
}
