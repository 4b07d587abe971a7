/**
 * Compiles the code of modules, and keeps it on disk: a package has hundreds of functions, and they seldom change.
 * Other programs run what is kept, so it is never taken from a sandbox, which a step may have subverted.
 */
import { once } from "node:events";
import { join } from "node:path";
import type { Worker } from "node:worker_threads";
import { messageOf } from "../../core/errors.ts";
import { cachedIn } from "../../platform/cache.ts";
import { buildFingerprint, distPath } from "../../platform/dist.ts";
import { cacheFolder } from "../../platform/user-folders.ts";
import type { CompiledUnit, CutFunctions } from "../code.ts";
import type { ModuleJob, ModuleUnits } from "../protocol.ts";
import type { ThreadAnswer } from "./compile-thread.ts";
import { cutFromCache, keepSlices } from "./slice-cache.ts";

/** Imports come in bursts, between which the thread would only hold memory. */
const IDLE_MS = 5_000;

/** Takes one job at a time. */
export class ModuleCompiler {
  /** A large package takes seconds, in which the host must still renew its leases and hear Ctrl-C. */
  #thread: Worker | undefined;
  #idle: NodeJS.Timeout | undefined;
  readonly #closing = new AbortController();

  async compile(job: ModuleJob): Promise<ModuleUnits> {
    const key = JSON.stringify([buildFingerprint(), job]);
    try {
      return await cachedIn(join(cacheFolder(), "units"), key, Array.isArray, () => this.#compileAnew(job));
    } catch (error) {
      return { error: messageOf(error) };
    }
  }

  /** It begins only once its caller has stopped the step's clock. */
  async cut(wanted: Parameters<typeof cutFromCache>[0]): Promise<CutFunctions[]> {
    await undefined;
    return cutFromCache(wanted);
  }

  close(): void {
    this.#closing.abort();
    this.#endThread();
  }

  async #compileAnew(job: ModuleJob): Promise<CompiledUnit[]> {
    const { Worker } = await import("node:worker_threads");
    const { signal } = this.#closing;
    signal.throwIfAborted();
    clearTimeout(this.#idle);
    this.#thread ??= new Worker(distPath("compile-thread.cjs"), { execArgv: [], env: {} }).on("error", () =>
      this.#endThread(),
    );
    this.#thread.postMessage(job);
    const [{ units, sliced }] = (await once(this.#thread, "message", { signal })) as [ThreadAnswer];
    this.#thread?.unref();
    this.#idle = setTimeout(() => this.#endThread(), IDLE_MS).unref();
    if ("error" in units) throw new Error(units.error);
    if (sliced) keepSlices(job.module, sliced);
    return units;
  }

  #endThread(): void {
    clearTimeout(this.#idle);
    void this.#thread?.terminate();
    this.#thread = undefined;
  }
}
