/** The host's end of the sandbox process. */
import type { ChildProcess } from "node:child_process";
import { closeSync } from "node:fs";
import type { Socket } from "node:net";
import { constants } from "node:os";
import { join } from "node:path";
import type { FromSandbox, SandboxLaunch, ToSandbox } from "../protocol.ts";
import { spawnConfined } from "./confined-process.ts";
import { findInstallation } from "./installation.ts";
import { ModuleCompiler } from "./module-compiler.ts";
import { openStartCache, saveStartCache } from "./start-cache.ts";

export type SandboxEvent = FromSandbox | { type: "died"; detail: string };
type StartOutcome = { type: "ready" | "killed" } | { type: "failed"; detail: string };

const DETAIL_CHARS = 2_000;
const OUT_OF_MEMORY =
  /out of memory|heap limit|allocation failed|invalid (?:table|array) (?:size|length)|invalid size/i;

export class SandboxProcess {
  readonly ready: Promise<StartOutcome>;
  readonly modules = new ModuleCompiler();
  /** Hears everything after "ready". */
  listener: (event: SandboxEvent) => void = () => {};
  alive = true;
  readonly #child: ChildProcess;
  readonly #closed: Promise<void>;

  /** It ends by itself when the channel closes. Start it through confinement.ts, which knows whether `bubblewrap` works. */
  constructor(env: Readonly<Record<string, string>>, bubblewrap: string | undefined) {
    const { readable, ...installed } = findInstallation();
    const file = openStartCache(installed.dist);
    const launch: SandboxLaunch = { ...installed, hasCache: file !== undefined };
    const args = [join(installed.dist, "sandbox-start.cjs"), JSON.stringify(launch)];
    try {
      this.#child = spawnConfined({ args, readable, env, bubblewrap, file });
    } finally {
      if (file !== undefined) closeSync(file);
    }
    let detail = "";
    this.#child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      detail = (detail + text).slice(0, DETAIL_CHARS);
    });
    const started = Promise.withResolvers<StartOutcome>();
    const closed = Promise.withResolvers<void>();
    this.ready = started.promise;
    this.#closed = closed.promise;
    const end = (cause: string): void => {
      const wasKilled = !this.alive || /^SIG(?:KILL|TERM|INT|HUP)$/.test(cause);
      this.alive = false;
      this.modules.close();
      const text = detail.trim() || `it ended with ${cause}`;
      started.resolve(wasKilled ? { type: "killed" } : { type: "failed", detail: text });
      this.listener(OUT_OF_MEMORY.test(detail) ? { type: "out-of-memory" } : { type: "died", detail: text });
      closed.resolve();
    };
    // Only the first message is sure to come from a process that has run no step.
    this.#child.once("message", (first: FromSandbox) => {
      if (first.type === "ready" && first.cache) saveStartCache(installed.dist, first.cache);
      this.#child.on("message", (message: FromSandbox) => this.listener(message));
      started.resolve({ type: "ready" });
    });
    this.#child.on("close", (code, signal) => end(signal ?? describeStatus(code)));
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

/** bubblewrap, like a shell, reports its child's death by a signal as 128 and the signal's number. */
function describeStatus(code: number | null): string {
  return Object.entries(constants.signals).find(([, number]) => number + 128 === code)?.[0] ?? `status ${code}`;
}
