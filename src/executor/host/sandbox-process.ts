/** The host's end of the sandbox process. */
import { type ChildProcess, fork } from "node:child_process";
import type { Socket } from "node:net";
import { join } from "node:path";
import { EsgError } from "../../core/errors.ts";
import { distPath } from "../../platform/dist.ts";
import { cacheFolder } from "../../platform/user-folders.ts";
import type { FromSandbox, ToSandbox } from "../protocol.ts";

export type SandboxEvent = FromSandbox | { type: "died"; detail: string };

const DETAIL_CHARS = 2_000;
const OUT_OF_MEMORY =
  /out of memory|heap limit|allocation failed|invalid (?:table|array) (?:size|length)|invalid size/i;

export class SandboxProcess {
  readonly ready: Promise<void>;
  /** Hears everything after "ready". */
  listener: (event: SandboxEvent) => void = () => {};
  alive = true;
  readonly #child: ChildProcess;
  readonly #closed: Promise<void>;

  constructor(env: Readonly<Record<string, string>>) {
    // In a group of its own, so that Ctrl-C is the host's to handle. It ends by itself when the channel closes.
    this.#child = fork(distPath("sandbox.cjs"), [join(cacheFolder(), "units")], {
      execArgv: ["--no-node-snapshot", "--no-warnings"],
      env: { ...env, NODE_COMPILE_CACHE: join(cacheFolder(), "compiled") },
      serialization: "advanced",
      stdio: ["ignore", "ignore", "pipe", "ipc"],
      detached: true,
    });
    let detail = "";
    this.#child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      detail = (detail + text).slice(0, DETAIL_CHARS);
    });
    const started = Promise.withResolvers<void>();
    const closed = Promise.withResolvers<void>();
    this.ready = started.promise;
    this.ready.catch(() => {});
    this.#closed = closed.promise;
    const end = (cause: unknown): void => {
      this.alive = false;
      const text = detail.trim() || `it ended with ${cause}`;
      started.reject(
        new EsgError(detail ? "sandbox-failed" : "sandbox-killed", `The sandbox process could not start: ${text}`),
      );
      this.listener(OUT_OF_MEMORY.test(detail) ? { type: "out-of-memory" } : { type: "died", detail: text });
      closed.resolve();
    };
    this.#child.on("message", (message: FromSandbox) =>
      message.type === "ready" ? started.resolve() : this.listener(message),
    );
    this.#child.on("close", (code, signal) => end(signal ?? `status ${code}`));
    this.#child.on("error", (error) => this.#child.pid === undefined && end(error.message));
  }

  send(message: ToSandbox): void {
    // If the process is gone, "died" follows.
    this.#child.send(message, () => {});
  }

  /** An idle sandbox does not keep the host from exiting. */
  setBusy(busy: boolean): void {
    for (const handle of [this.#child, this.#child.channel, this.#child.stderr as Socket | null])
      handle?.[busy ? "ref" : "unref"]();
  }

  kill(): Promise<void> {
    this.alive = false;
    this.listener = (): void => {};
    this.setBusy(true);
    this.#child.kill("SIGKILL");
    return this.#closed;
  }
}
