/** Serves Jupyter's requests: those on the shell channel one at a time, and those on the control channel at once. */
import { setTimeout as sleep } from "node:timers/promises";
import manifest from "../../package.json" with { type: "json" };
import { checkEntry } from "../inspect/entry.ts";
import { EsgError, messageOf } from "../model/errors.ts";
import { LANGUAGE_INFO } from "../notebook/format.ts";
import type { Failure } from "../notebook/outputs.ts";
import { Session } from "../workspace/session.ts";
import type { WorkspaceOptions } from "../workspace/types.ts";
import { completeAt, inspectAt } from "./assist.ts";
import type { Connection } from "./connection.ts";
import { CellOutput } from "./output.ts";
import { CellRunner } from "./runner.ts";
import { SavedNotebook } from "./saved.ts";
import { type Requests, Sockets } from "./sockets.ts";
import { type Message, PROTOCOL_VERSION } from "./wire.ts";

const INFO = {
  protocol_version: PROTOCOL_VERSION,
  implementation: "esg",
  implementation_version: manifest.version,
  language_info: { ...LANGUAGE_INFO, version: process.versions.node },
  banner: `esg ${manifest.version}: JavaScript and TypeScript. Each cell is a step, and %steps lists them.`,
  help_links: [],
};
/** "Run All" sends its cells one by one. Those still on their way when one fails must be aborted too. */
const STRAGGLER_MS = 50;

export class Kernel {
  readonly #sockets: Sockets;
  readonly #session: Session;
  readonly #runner: CellRunner;
  readonly #stopped = Promise.withResolvers<void>();
  readonly #waiting = new Set<Message>();
  readonly #aborted = new WeakSet<Message>();
  #queue: Promise<void> = Promise.resolve();
  #running: AbortController | undefined;
  #count = 0;

  /** `notebook` is the path of the notebook that the kernel was started for, if that is known. */
  static async open(connection: Connection, options: WorkspaceOptions, notebook?: string): Promise<Kernel> {
    const session = await Session.open(options);
    try {
      return new Kernel(await Sockets.bind(connection), session, new SavedNotebook(notebook));
    } catch (error) {
      await session.close();
      throw error;
    }
  }

  private constructor(sockets: Sockets, session: Session, saved: SavedNotebook) {
    this.#sockets = sockets;
    this.#session = session;
    this.#runner = new CellRunner(session, saved);
  }

  /** Ends when the kernel has been shut down. */
  async serve(): Promise<void> {
    using sockets = this.#sockets;
    sockets.publish("status", { execution_state: "starting" });
    try {
      await Promise.race([this.#stopped.promise, this.#listen("shell"), this.#listen("control")]);
      await this.#queue;
    } finally {
      await this.#session.close();
    }
  }

  interrupt(): void {
    this.#running?.abort();
  }

  stop(): void {
    this.#abortWaiting();
    this.interrupt();
    this.#stopped.resolve();
  }

  async #listen(channel: Requests): Promise<void> {
    for await (const request of this.#sockets.receive(channel)) {
      if (channel === "control") await this.#handle(channel, request);
      else {
        this.#waiting.add(request);
        this.#queue = this.#queue.then(() => this.#handle(channel, request));
      }
    }
  }

  async #handle(channel: Requests, request: Message): Promise<void> {
    this.#waiting.delete(request);
    this.#sockets.publish("status", { execution_state: "busy" }, request);
    try {
      const content = this.#control(request) ?? (channel === "shell" ? await this.#answer(request) : undefined);
      if (content) this.#sockets.reply(channel, request, { status: "ok", ...content });
    } catch (error) {
      this.#sockets.reply(channel, request, { status: "error", ...failureFrom(error) });
    }
    this.#sockets.publish("status", { execution_state: "idle" }, request);
    if (request.type === "shutdown_request") this.stop();
  }

  /** The requests that need no workspace, and so may come on either channel. */
  #control({ type, content }: Message): object | undefined {
    if (type === "kernel_info_request") return INFO;
    if (type === "shutdown_request") return { restart: content.restart === true };
    if (type !== "interrupt_request") return undefined;
    this.interrupt();
    return {};
  }

  async #answer(request: Message): Promise<object | undefined> {
    const code = typeof request.content.code === "string" ? request.content.code : "";
    switch (request.type) {
      case "execute_request":
        return this.#execute(request, code);
      case "complete_request":
        return completeAt(this.#session, code, request.content.cursor_pos);
      case "inspect_request":
        return inspectAt(this.#session, code, request.content.cursor_pos);
      case "is_complete_request":
        return checkEntry(code);
      case "history_request":
        return { history: [] };
      case "comm_info_request":
        return { comms: {} };
      default:
        return undefined;
    }
  }

  async #execute(request: Message, code: string): Promise<object> {
    const { content, metadata } = request;
    // JupyterLab reports a deletion once, so it counts even in a request that is aborted.
    if (Array.isArray(metadata.deletedCells)) this.#runner.noteDeleted(metadata.deletedCells);
    if (this.#aborted.has(request)) return { status: "aborted", execution_count: this.#count };
    if (!content.silent && content.store_history !== false) this.#count++;
    const count = this.#count;
    const output = new CellOutput((type, body) => content.silent || this.#sockets.publish(type, body, request));
    output.send("execute_input", { code, execution_count: count });

    this.#running = new AbortController();
    const { signal } = this.#running;
    const cellId = typeof metadata.cellId === "string" ? metadata.cellId : undefined;
    const failure = await (content.silent
      ? this.#evaluate(code, signal).then((result) => ("ename" in result ? result : undefined))
      : this.#runner.run({ code, cellId, count, output, signal })
    ).catch((error: unknown) => output.fail(failureFrom(error)));
    output.flush();

    if (failure) {
      if (!content.silent && content.stop_on_error !== false)
        await sleep(STRAGGLER_MS).then(() => this.#abortWaiting());
      return { ...failure, status: "error", execution_count: count };
    }
    const expressions: [string, object][] = [];
    for (const [name, expression] of Object.entries(content.user_expressions ?? {})) {
      expressions.push([name, await this.#evaluate(String(expression), signal)]);
    }
    return { execution_count: count, payload: [], user_expressions: Object.fromEntries(expressions) };
  }

  /** For code that a front end runs for itself, which must not become a step. */
  async #evaluate(code: string, signal: AbortSignal): Promise<{ status: string } & (Failure | { data: object })> {
    const { value = "undefined", error } = code.trim() === "" ? {} : await this.#session.peek(code, { signal });
    if (error) return { status: "error", ename: error.name, evalue: error.message, traceback: [error.stack] };
    const result = { status: "ok", data: { "text/plain": value }, metadata: {} };
    return result;
  }

  #abortWaiting(): void {
    for (const request of this.#waiting) this.#aborted.add(request);
  }
}

function failureFrom(error: unknown): Failure {
  // The command line's advice does not apply here.
  const evalue = messageOf(error).replace('"esg status"', "%steps");
  const ename = error instanceof Error ? error.name : "Error";
  const isExpected = error instanceof EsgError || !(error instanceof Error);
  return { ename, evalue, traceback: [isExpected ? evalue : (error.stack ?? evalue)] };
}
