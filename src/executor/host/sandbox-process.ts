/** The host's end of the sandbox process. */
import type { ChildProcess } from "node:child_process";
import { closeSync } from "node:fs";
import type { Socket } from "node:net";
import { constants } from "node:os";
import { join } from "node:path";
import { deserialize } from "node:v8";
import { FrameReader, frameOf } from "../frames.ts";
import type { FromSandbox, SandboxLaunch, ToSandbox } from "../protocol.ts";
import { spawnConfined } from "./confined-process.ts";
import { findInstallation } from "./installation.ts";
import { ModuleCompiler } from "./module-compiler.ts";
import { openStartCache, saveStartCache } from "./start-cache.ts";

export type SandboxEvent = FromSandbox | { type: "died"; detail: string };
type StartOutcome = { type: "ready" | "killed" } | { type: "failed"; detail: string };

const DETAIL_CHARS = 2_000;
/** A process that takes longer to make or drop an isolate is stuck. */
const PREPARING_MS = 10_000;
const OUT_OF_MEMORY =
  /out of memory|heap limit|allocation failed|invalid (?:table|array) (?:size|length)|invalid size/i;

export class SandboxProcess {
  readonly ready: Promise<StartOutcome>;
  readonly modules = new ModuleCompiler();
  /** Hears everything after "ready". It is set while a step runs. */
  listener: ((event: SandboxEvent) => void) | undefined;
  alive = true;
  /** It is computing for a step, and not waiting for the host. */
  isWorking = false;
  /** The bubblewrap that confines it. */
  readonly bubblewrap: string | undefined;
  readonly #child: ChildProcess;
  readonly #pipe: Socket | undefined;
  readonly #started = Promise.withResolvers<StartOutcome>();
  readonly #closed = Promise.withResolvers<void>();
  /** One for each "boot" and "clear" that has not been answered, oldest first. */
  readonly #preparing: ((isReusable: boolean) => void)[] = [];
  #hasSpoken = false;
  #detail = "";

  /** It ends by itself when the channel closes. Start it through confinement.ts, which knows whether `bubblewrap` works. */
  constructor(env: Readonly<Record<string, string>>, bubblewrap: string | undefined, snapshot?: number) {
    const { readable, ...installed } = findInstallation();
    const file = openStartCache(installed.dist);
    const launch: SandboxLaunch = { ...installed, hasCache: file !== undefined, hasSnapshot: snapshot !== undefined };
    const args = [join(installed.dist, "sandbox-start.cjs"), JSON.stringify(launch)];
    try {
      this.#child = spawnConfined({ args, readable, env, bubblewrap, file, snapshot });
    } finally {
      if (file !== undefined) closeSync(file);
    }
    this.bubblewrap = bubblewrap;
    this.ready = this.#started.promise;
    this.#child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      this.#detail = (this.#detail + text).slice(0, DETAIL_CHARS);
    });
    const frames = new FrameReader();
    this.#pipe = this.#child.stdio?.[4] as Socket | undefined;
    // If the process is gone, "died" follows.
    this.#pipe?.on("error", () => {});
    this.#pipe?.on("data", (piece: Buffer) => {
      for (const content of frames.add(piece)) this.#hear(content);
    });
    this.#child.on("close", (code, signal) => this.#end(signal ?? describeStatus(code)));
    this.#child.on("error", (error) => this.#child.pid === undefined && this.#end(error.message));
  }

  get isBetweenSteps(): boolean {
    return this.alive && !this.listener;
  }

  /** Resolves with whether the process has done it, and can serve another workspace. If not, it is killed. */
  async prepare(message: Extract<ToSandbox, { type: "boot" | "clear" }>): Promise<boolean> {
    if (!this.alive) return false;
    this.#detail = "";
    const timer = setTimeout(() => void this.kill(), PREPARING_MS).unref();
    const isReusable = await new Promise<boolean>((resolve) => {
      this.#preparing.push(resolve);
      this.send(message);
    });
    clearTimeout(timer);
    if (!isReusable) void this.kill();
    return isReusable;
  }

  send(message: ToSandbox): void {
    this.isWorking ||= message.type === "request";
    // A process that could not be started for lack of descriptors has no channel. "died" follows.
    this.#child.send?.(message, () => {});
  }

  /** Answers the question that the process is waiting on. */
  answer(answer: unknown): void {
    this.isWorking = true;
    this.#pipe?.write(frameOf(answer));
  }

  /** An idle sandbox does not keep the host from exiting. */
  setBusy(busy: boolean): void {
    for (const handle of [this.#child, this.#child.channel, this.#child.stderr as Socket | null, this.#pipe])
      handle?.[busy ? "ref" : "unref"]();
  }

  kill(): Promise<void> {
    this.alive = false;
    this.listener = undefined;
    this.setBusy(true);
    this.#child.kill("SIGKILL");
    return this.#closed.promise;
  }

  #hear(content: Buffer): void {
    let message: FromSandbox;
    try {
      message = { ...deserialize(content) };
    } catch {
      this.#child.kill("SIGKILL");
      return;
    }
    if (this.#hasSpoken) {
      if (message.type === "turn" || message.type === "question") this.isWorking = false;
      if (message.type === "done") this.#preparing.shift()?.(message.isReusable === true);
      else this.listener?.(message);
      return;
    }
    // Only the first message is sure to come from a process that has run no step.
    this.#hasSpoken = true;
    if (message.type === "ready" && message.cache) saveStartCache(findInstallation().dist, message.cache);
    this.#started.resolve({ type: "ready" });
  }

  #end(cause: string): void {
    const wasKilled = !this.alive || /^SIG(?:KILL|TERM|INT|HUP)$/.test(cause);
    this.alive = false;
    this.modules.close();
    const detail = this.#detail.trim() || `it ended with ${cause}`;
    this.#started.resolve(wasKilled ? { type: "killed" } : { type: "failed", detail });
    this.listener?.(OUT_OF_MEMORY.test(this.#detail) ? { type: "out-of-memory" } : { type: "died", detail });
    for (const resolve of this.#preparing.splice(0)) resolve(false);
    this.#closed.resolve();
  }
}

/** bubblewrap, like a shell, reports its child's death by a signal as 128 and the signal's number. */
function describeStatus(code: number | null): string {
  return Object.entries(constants.signals).find(([, number]) => number + 128 === code)?.[0] ?? `status ${code}`;
}
