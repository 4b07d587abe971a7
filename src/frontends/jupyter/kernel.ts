/** Serves Jupyter's requests: those on the shell channel one at a time, and those on the control channel at once. */
import { setTimeout as sleep } from "node:timers/promises";
import manifest from "../../../package.json" with { type: "json" };
import { EsgError, messageOf } from "../../core/errors.ts";
import { LANGUAGE_INFO } from "../../program/notebook/format.ts";
import type { CellError } from "../../program/notebook/outputs.ts";
import { checkEntry } from "../../workspace/inspect/entry.ts";
import { completeAt, inspectAt } from "./assist.ts";
import type { ConnectionInfo } from "./connection.ts";
import { CellOutput } from "./output.ts";
import { type CellRequest, CellRequests } from "./requests.ts";
import { CellRunner } from "./runner.ts";
import { type RequestChannel, Sockets } from "./sockets.ts";
import { NotebookStorage, type OptionsResolver } from "./storage.ts";
import { type JupyterMessage, PROTOCOL_VERSION } from "./wire.ts";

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
/** How long the shell must be quiet before a cell runs, so that the rest of its batch is known. */
const QUIET_MS = { alone: 30, inBatch: 250 };
const RENAME_CHECK_MS = 500;

export class JupyterKernel {
  readonly #sockets: Sockets;
  readonly #storage: NotebookStorage;
  readonly #requests = new CellRequests();
  readonly #runner: CellRunner;
  readonly #stopped = Promise.withResolvers<void>();
  readonly #waiting = new Set<JupyterMessage>();
  readonly #aborted = new WeakSet<JupyterMessage>();
  readonly #cells = new WeakMap<JupyterMessage, CellRequest>();
  #queue: Promise<void> = Promise.resolve();
  #running: AbortController | undefined;
  #count = 0;

  /** `notebook` is the path of the notebook that the kernel was started for, if that is known. */
  static async open(
    connection: ConnectionInfo,
    resolveOptions: OptionsResolver,
    notebook?: string,
  ): Promise<JupyterKernel> {
    const storage = new NotebookStorage(resolveOptions, notebook);
    // Bad options end the kernel here, where Jupyter reports it.
    await storage.current();
    try {
      return new JupyterKernel(await Sockets.bind(connection), storage);
    } catch (error) {
      await storage.close();
      throw error;
    }
  }

  private constructor(sockets: Sockets, storage: NotebookStorage) {
    this.#sockets = sockets;
    this.#storage = storage;
    this.#runner = new CellRunner(storage, this.#requests.deleted);
  }

  /** Ends when the kernel has been shut down. */
  async serve(): Promise<void> {
    using sockets = this.#sockets;
    sockets.publish("status", { execution_state: "starting" });
    const timer = setInterval(() => this.#followRename(), RENAME_CHECK_MS);
    try {
      await Promise.race([this.#stopped.promise, this.#listen("shell"), this.#listen("control")]);
      clearInterval(timer);
      await this.#queue;
    } finally {
      clearInterval(timer);
      await this.#storage.close();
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

  /** Moves the workspace if the notebook was renamed. If that fails, the next cell tries again and shows the error. */
  #followRename(): void {
    if (!this.#running) this.#queue = this.#queue.then(() => this.#storage.follow()).catch(() => {});
  }

  async #listen(channel: RequestChannel): Promise<void> {
    for await (const request of this.#sockets.receive(channel)) {
      if (channel === "control") await this.#handle(channel, request);
      else {
        this.#waiting.add(request);
        // JupyterLab reports a deletion once, so it counts even in a request that is then aborted.
        if (request.type === "execute_request" && !request.content.silent)
          this.#cells.set(request, this.#requests.add(request, Date.now()));
        this.#queue = this.#queue.then(() => this.#handle(channel, request));
      }
    }
  }

  async #handle(channel: RequestChannel, request: JupyterMessage): Promise<void> {
    this.#waiting.delete(request);
    this.#sockets.publish("status", { execution_state: "busy" }, request);
    try {
      const content = this.#control(request) ?? (channel === "shell" ? await this.#answer(request) : undefined);
      const cell = this.#cells.get(request);
      if (cell) this.#requests.noteAnswered(cell, Date.now());
      if (content) this.#sockets.reply(channel, request, { status: "ok", ...content });
    } catch (error) {
      this.#sockets.reply(channel, request, { status: "error", ...failureFrom(error) });
    }
    this.#sockets.publish("status", { execution_state: "idle" }, request);
    if (request.type === "shutdown_request") this.stop();
  }

  /** The requests that need no workspace, and so may come on either channel. */
  #control({ type, content }: JupyterMessage): object | undefined {
    if (type === "kernel_info_request") return INFO;
    if (type === "shutdown_request") return { restart: content.restart === true };
    if (type !== "interrupt_request") return undefined;
    this.interrupt();
    return {};
  }

  async #answer(request: JupyterMessage): Promise<object | undefined> {
    const code = typeof request.content.code === "string" ? request.content.code : "";
    switch (request.type) {
      case "execute_request":
        return this.#execute(request, code).finally(() => {
          this.#running = undefined;
        });
      case "complete_request":
        return completeAt(await this.#storage.current(), code, request.content.cursor_pos);
      case "inspect_request":
        return inspectAt(await this.#storage.current(), code, request.content.cursor_pos);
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

  async #execute(request: JupyterMessage, code: string): Promise<object> {
    const { content } = request;
    if (this.#aborted.has(request)) return { status: "aborted", execution_count: this.#count };
    if (!content.silent && content.store_history !== false) this.#count++;
    const count = this.#count;
    this.#running = new AbortController();
    const { signal } = this.#running;
    const output = new CellOutput((type, body) => content.silent || this.#sockets.publish(type, body, request));
    output.send("execute_input", { code, execution_count: count });

    const cell = this.#cells.get(request);
    const failure = await (cell
      ? this.#awaitBatch(cell).then(() => this.#runner.run({ request: cell, count, output, signal }))
      : this.#evaluate(code, signal).then((result) => ("ename" in result ? result : undefined))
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

  /**
   * Waits for the rest of a batch. It also waits after a deletion, because the cell may have been pasted back and its
   * request may still arrive.
   */
  async #awaitBatch(cell: CellRequest): Promise<void> {
    const { batch, cellId } = cell;
    if (cellId === undefined || batch[0] !== cell) return;
    for (let seen = 0; seen < batch.length; ) {
      seen = batch.length;
      await sleep(seen > 1 || this.#requests.deleted.size > 0 ? QUIET_MS.inBatch : QUIET_MS.alone);
    }
  }

  /** For code that a front end runs for itself, which must not become a step. */
  async #evaluate(code: string, signal: AbortSignal): Promise<{ status: string } & (CellError | { data: object })> {
    const workspace = await this.#storage.current();
    const { value = "undefined", error } = code.trim() === "" ? {} : await workspace.internal.peek(code, { signal });
    if (error) return { status: "error", ename: error.name, evalue: error.message, traceback: [error.stack] };
    const result = { status: "ok", data: { "text/plain": value }, metadata: {} };
    return result;
  }

  #abortWaiting(): void {
    for (const request of this.#waiting) this.#aborted.add(request);
  }
}

function failureFrom(error: unknown): CellError {
  // The command line's advice does not apply here.
  const evalue = messageOf(error).replace('"esg status"', "%steps");
  const ename = error instanceof Error ? error.name : "Error";
  const isExpected = error instanceof EsgError || !(error instanceof Error);
  return { ename, evalue, traceback: [isExpected ? evalue : (error.stack ?? evalue)] };
}
