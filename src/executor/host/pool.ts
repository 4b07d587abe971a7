/**
 * The sandbox processes of this host. Starting one takes many times as long as a small step, so they are used again.
 *
 * Invariant: a process serves one sandbox at a time, and the next only after it has been cleared, if no step in it was
 * cut off and its environment and walls are the same. Guarded by test/executor/pool.test.ts.
 */
import { isDeepStrictEqual } from "node:util";
import { Admission, type Tenant } from "./admission.ts";
import { type PoolLimits, readPoolLimits } from "./pool-limits.ts";
import type { SandboxProcess } from "./sandbox-process.ts";
import { type ProcessNeeds, Spare } from "./spare.ts";

/** Work for a workspace that may never come is put off this long, in which a program that has finished exits. */
const SETTLE_MS = 50;
/** After this long, all spares but one are ended. */
const SPARE_MS = 30_000;

class SandboxPool {
  /** How many times a sandbox has been given a process. */
  taken = 0;
  #limits: PoolLimits | undefined;
  readonly #admission = new Admission(() => this.#limits as PoolLimits);
  /** Oldest first. */
  readonly #spares = new Set<Spare>();
  #topUp: NodeJS.Timeout | undefined;
  #expiry: NodeJS.Timeout | undefined;

  get spareCount(): number {
    return this.#spares.size;
  }

  get counts(): { busy: number; idle: number; waiting: number } {
    return this.#admission.counts;
  }

  /** Whether another sandbox could start without waiting for a place. */
  get hasRoom(): boolean {
    return this.counts.busy < readPoolLimits().max;
  }

  /** Starts a spare in the background, unless there are as many as are kept. */
  prestart(env: ProcessNeeds["env"], memoryMb: number): void {
    this.#limits = readPoolLimits();
    if (this.#spares.size < this.#limits.spare) void this.#keep(new Spare({ env, memoryMb })).boot(memoryMb);
  }

  /** Waits for a place and a process. Undefined if `signal` aborts first. The tenant must `leave` whatever happens. */
  async take(
    tenant: Tenant,
    { env, memoryMb }: ProcessNeeds,
    signal: AbortSignal,
  ): Promise<SandboxProcess | undefined> {
    this.#limits = readPoolLimits();
    await this.#admission.enter(tenant, signal);
    while (!signal.aborted) {
      const kept = this.#spares.values().find((spare) => isDeepStrictEqual(spare.env, env));
      const spare = kept ?? new Spare({ env, memoryMb });
      this.#spares.delete(spare);
      spare.setWanted(true);
      // A new process that dies is the step's concern. One that was kept may have been killed long ago.
      const isReady = await unlessAborted(kept ? kept.boot(memoryMb) : spare.started.then(() => true), signal);
      if (signal.aborted) this.#keep(spare).setWanted(false);
      else if (isReady) {
        this.taken++;
        return spare.started;
      }
    }
    return undefined;
  }

  /** Marks a tenant as being in use until the workspace's present call ends. */
  resume(tenant: Tenant): void {
    this.#admission.resume(tenant);
  }

  /** From now on the tenant may be closed, to make room. */
  rest(tenant: Tenant, { env, memoryMb }: ProcessNeeds): void {
    this.#admission.rest(tenant);
    // A host that keeps no more than one workspace open is probably a command that will need no other.
    const isSpareWanted = (): boolean => this.#spares.size === 0 && this.counts.idle > 1;
    if (this.#topUp || !isSpareWanted()) return;
    this.#topUp = setTimeout(() => {
      this.#topUp = undefined;
      if (isSpareWanted() && this.#limits?.spare) void this.#keep(new Spare({ env, memoryMb })).boot(memoryMb);
    }, SETTLE_MS).unref();
  }

  /** Frees a tenant's place. Its process becomes a spare, or has ended by the time that this resolves. */
  async leave(tenant: Tenant, process: SandboxProcess | undefined, { env, memoryMb }: ProcessNeeds): Promise<void> {
    const isKept = process?.isBetweenSteps && this.#limits?.spare;
    if (isKept) {
      const spare = this.#keep(new Spare({ env, memoryMb }, process));
      const boot = (): void => void (this.#spares.has(spare) && spare.boot(memoryMb));
      if (this.taken > 1) boot();
      else setTimeout(boot, SETTLE_MS).unref();
    }
    this.#admission.leave(tenant);
    if (!isKept) await process?.kill();
  }

  async endSpares(): Promise<void> {
    clearTimeout(this.#topUp);
    this.#topUp = undefined;
    await this.#trim(0);
  }

  #keep(spare: Spare): Spare {
    this.#spares.add(spare);
    void spare.check().then((isFit) => isFit || this.#spares.delete(spare));
    void this.#trim(this.#limits?.spare ?? 0);
    clearTimeout(this.#expiry);
    this.#expiry = setTimeout(() => this.#trim(1), SPARE_MS).unref();
    return spare;
  }

  /** Ends all but the newest `count`. */
  async #trim(count: number): Promise<void> {
    const surplus = [...this.#spares].slice(0, Math.max(0, this.#spares.size - count));
    for (const spare of surplus) this.#spares.delete(spare);
    await Promise.all(surplus.map((spare) => spare.end()));
  }
}

function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const abort = (): void => resolve(undefined);
    signal.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

export const pool: SandboxPool = new SandboxPool();
