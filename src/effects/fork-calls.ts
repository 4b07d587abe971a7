/**
 * The calls of one execution in a fork, while other forks may be running. A call that changes something waits until the
 * fork is alone. A read that another fork has under way is waited for, and then answered from the ledger.
 */
import { setTimeout as sleep } from "node:timers/promises";
import { changesOutside } from "./call-record.ts";
import type { EffectsContext } from "./context.ts";
import { looksLikePath } from "./files/named.ts";
import type { IssuedCall } from "./ledger/judge.ts";
import type { Ledger } from "./ledger/ledger.ts";
import type { LedgerProgress } from "./ledger/progress.ts";
import type { BatchResult } from "./ledger/step-calls.ts";
import type { ForkTurn } from "./types.ts";

interface Reservation {
  readonly owner: ForkCalls;
  readonly ended: PromiseWithResolvers<void>;
}

/** For each family, by identity: the calls that are being judged or made. */
const reservations = new WeakMap<Ledger, Map<string, Set<Reservation>>>();

/** Whether making the call may change more than the ledger: a service, a file, or what a person is asked. */
function needsSolitude({ call, named = {} }: IssuedCall): boolean {
  const namesFile = Object.entries(named).some(([name, [hash]]) => hash !== "" || looksLikePath(name));
  return changesOutside(call.effect) || call.needsApproval === true || namesFile;
}

export class ForkCalls {
  readonly #context: EffectsContext;
  readonly #turn: ForkTurn;
  readonly #progress: LedgerProgress;
  readonly #reserved: Map<string, Set<Reservation>>;
  readonly #releases = new Set<() => void>();
  #hasEnded = false;

  constructor(context: EffectsContext, turn: ForkTurn, progress: LedgerProgress) {
    [this.#context, this.#turn, this.#progress] = [context, turn, progress];
    this.#reserved = reservations.get(context.ledger) ?? new Map();
    reservations.set(context.ledger, this.#reserved);
  }

  /** `proceed` judges and starts the calls. */
  async start(issued: readonly IssuedCall[], proceed: () => Promise<BatchResult>): Promise<BatchResult> {
    const wasOvertaken = issued.some(needsSolitude) && (await this.#turn.goAlone());
    if (wasOvertaken && this.#restsOnWrites()) return { stop: { status: "going-back" }, bases: [] };
    // The other fork's time limit may stand still, so this wait has a limit of its own.
    let patience: Promise<"over"> | undefined;
    const done = new AbortController();
    for (let other = this.#findOther(issued); other; other = this.#findOther(issued)) {
      patience ??= sleep(this.#context.checkMs, "over" as const, { signal: done.signal });
      if (await Promise.race([other.ended.promise, patience])) break;
    }
    done.abort();

    const releases = new Map(this.#hasEnded ? [] : issued.map(({ at, call }) => [at, this.#reserve(call.identity)]));
    try {
      const result = await proceed();
      for (const { at, started } of "replies" in result ? result.replies : []) {
        if (!("pending" in started)) continue;
        started.pending.then(releases.get(at), releases.get(at) ?? ((): void => {}));
        releases.delete(at);
      }
      return result;
    } finally {
      for (const release of releases.values()) release();
    }
  }

  end(): void {
    this.#hasEnded = true;
    for (const release of this.#releases) release();
  }

  /** Whether the walk has passed a call that another fork may have written over or repeated since. It must then look again. */
  #restsOnWrites(): boolean {
    return this.#context.ledger.index.records
      .values()
      .some((record) => (record.effect === "write" || record.superseded) && this.#progress.isClaimed(record));
  }

  #findOther(issued: readonly IssuedCall[]): Reservation | undefined {
    return issued
      .flatMap(({ call }) => [...(this.#reserved.get(call.identity) ?? [])])
      .find(({ owner }) => owner !== this);
  }

  #reserve(identity: string): () => void {
    const reservation: Reservation = { owner: this, ended: Promise.withResolvers() };
    const list = this.#reserved.get(identity) ?? new Set<Reservation>();
    this.#reserved.set(identity, list.add(reservation));
    const release = (): void => {
      this.#releases.delete(release);
      if (list.delete(reservation) && list.size === 0) this.#reserved.delete(identity);
      reservation.ended.resolve();
    };
    this.#releases.add(release);
    return release;
  }
}
