/**
 * Decides which sandboxes may have a process: it bounds their number, queues the rest, and takes it from idle ones.
 *
 * Invariant: no sandbox waits for ever on others that are waiting for it. Guarded by test/executor/pool.test.ts.
 */
import type { PoolLimits } from "./pool-limits.ts";
import { currentUse, type SandboxUse } from "./sandbox-use.ts";

/** A sandbox, as the pool sees it. */
export interface Tenant {
  /** All that it holds can be loaded again without running a step. */
  readonly isReplaceable: boolean;
  /** Its process is computing, and not waiting for a tool, a timer or the host. */
  readonly isWorking: boolean;
  /** The call that was using it has ended. */
  rest(): void;
  /** Gives up its process, and leaves. */
  close(): Promise<void>;
}

interface Waiter {
  tenant: Tenant;
  use: SandboxUse | undefined;
  admit(): void;
}

/** An idle sandbox whose values would have to be rebuilt is kept this much longer, if its place is not needed. */
const REPRIEVE_MS = 60_000;
/** If no sandbox works or finishes for this long, they may all be waiting for one in the queue. */
const STALL_MS = 2_000;

export class Admission {
  readonly #busy = new Set<Tenant>();
  /** Since when each has been idle, oldest first. */
  readonly #idle = new Map<Tenant, number>();
  /** By borrower, the sandbox whose place it is using. */
  readonly #lenders = new Map<Tenant, Tenant>();
  readonly #waiting = new Set<Waiter>();
  readonly #limits: () => PoolLimits;
  #stall: NodeJS.Timeout | undefined;
  #reprieve: NodeJS.Timeout | undefined;

  constructor(limits: () => PoolLimits) {
    this.#limits = limits;
  }

  get counts(): { busy: number; idle: number; waiting: number } {
    return { busy: this.#busy.size, idle: this.#idle.size, waiting: this.#waiting.size };
  }

  /** Marks a tenant that has a place as being in use. False if it has none. */
  resume(tenant: Tenant): boolean {
    if (this.#idle.delete(tenant)) this.#busy.add(tenant);
    if (!this.#busy.has(tenant)) return false;
    currentUse()?.sandboxes.add(tenant);
    return true;
  }

  /** Resolves once the tenant has a place, or `signal` has aborted. */
  enter(tenant: Tenant, signal: AbortSignal): Promise<void> {
    if (signal.aborted || this.resume(tenant)) return Promise.resolve();
    return new Promise((resolve) => {
      const end = (): void => {
        this.#waiting.delete(waiter);
        signal.removeEventListener("abort", end);
        this.#watchForStall();
        resolve();
      };
      const waiter: Waiter = { tenant, use: currentUse(), admit: end };
      signal.addEventListener("abort", end);
      this.#waiting.add(waiter);
      this.#admitWaiting();
    });
  }

  rest(tenant: Tenant): void {
    if (!this.#busy.delete(tenant)) return;
    this.#idle.set(tenant, performance.now());
    this.#noteFinished(tenant);
  }

  leave(tenant: Tenant): void {
    this.#idle.delete(tenant);
    if (this.#busy.delete(tenant)) this.#noteFinished(tenant);
  }

  #noteFinished(tenant: Tenant): void {
    this.#lenders.delete(tenant);
    this.#stall?.refresh();
    this.#admitWaiting();
  }

  #admitWaiting(): void {
    for (const waiter of this.#waiting) {
      if (this.#busy.size >= this.#limits().max) {
        const lender = this.#findLender(waiter.use);
        if (!lender) continue;
        this.#lenders.set(waiter.tenant, lender);
      }
      this.#admit(waiter);
    }
    this.#evictIdle();
    this.#watchForStall();
  }

  #admit({ tenant, use, admit }: Waiter): void {
    this.#busy.add(tenant);
    use?.sandboxes.add(tenant);
    admit();
  }

  /** A sandbox cannot finish before the work that its call has set off, so it lends its place to that, one sandbox at a time. */
  #findLender(use: SandboxUse | undefined): Tenant | undefined {
    if (!use) return undefined;
    const holders = ([...use.sandboxes] as Tenant[]).filter((tenant) => this.#busy.has(tenant));
    if (holders.length === 0) return this.#findLender(use.outer);
    const lending = new Set(this.#lenders.values());
    return holders.find((tenant) => !lending.has(tenant));
  }

  #evictIdle(): void {
    const { max, idle } = this.#limits();
    const evict = (tenant: Tenant): void => {
      this.#idle.delete(tenant);
      void tenant.close();
    };
    clearTimeout(this.#reprieve);
    let dueMs = Infinity;
    for (const [tenant, since] of [...this.#idle].slice(0, Math.max(0, this.#idle.size - idle))) {
      const leftMs = since + REPRIEVE_MS - performance.now();
      if (leftMs <= 0 || tenant.isReplaceable) evict(tenant);
      else dueMs = Math.min(dueMs, leftMs);
    }
    if (dueMs < Infinity) this.#reprieve = setTimeout(() => this.#evictIdle(), dueMs).unref();
    while (this.#idle.size > 0 && this.#busy.size + this.#idle.size > max) {
      const tenants = [...this.#idle.keys()];
      evict(tenants.find((tenant) => tenant.isReplaceable) ?? (tenants[0] as Tenant));
    }
  }

  /** Steps can also wait for a workspace in ways that no context shows, such as a request to this same server. */
  #watchForStall(): void {
    if (this.#waiting.size === 0) {
      clearInterval(this.#stall);
      this.#stall = undefined;
      return;
    }
    this.#stall ??= setInterval(() => {
      if (this.#busy.values().some((tenant) => tenant.isWorking)) return;
      // What the running steps wait for was asked for after they began.
      this.#admit([...this.#waiting].at(-1) as Waiter);
    }, STALL_MS);
  }
}
