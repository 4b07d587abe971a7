/** How far a walk down the program has come through the ledger. */
import { hash } from "node:crypto";
import { type CallFacts, type CallRecord, changesOutside } from "../call-record.ts";
import { type CallIndex, indexAfter } from "./call-index.ts";
import { LayeredMap } from "./layer.ts";

interface WriteStamp {
  place: number;
  code: string | undefined;
}

/** Stands for the written files among the resources. */
const FILES = null;

/** A fork moves alone until it is merged, so trying a stored result or a batch of calls costs only what it touches. */
export class LedgerProgress {
  readonly index: CallIndex;
  /** The step that each call has answered, or is being made for. A failed attempt claims nothing. */
  readonly claims: LayeredMap<CallRecord, string>;
  /** The step that last saw each call fail. */
  readonly failures: LayeredMap<CallRecord, string>;
  /** By identity, and by shape: the first claim on a call that changes something outside. */
  readonly firstClaims: LayeredMap<string, CallRecord>;
  /** By identity: a call that had needed several attempts, and was answered at the first. */
  readonly shortcuts: LayeredMap<string, CallRecord>;
  /** By target: an action that was computed from a read which has now been asked again. */
  readonly rereads: LayeredMap<string, CallRecord>;
  /** By resource: the newest write so far, and the newest that other code made. */
  readonly #newest: LayeredMap<string, readonly WriteStamp[]>;
  readonly #rounds: LayeredMap<CallRecord, number>;
  readonly #digests: LayeredMap<string | typeof FILES, bigint>;
  /** By list: every record up to this place is claimed. */
  readonly #marks: LayeredMap<string, number>;

  constructor(index: CallIndex, parent?: LedgerProgress) {
    this.index = index;
    this.claims = new LayeredMap(parent?.claims);
    this.failures = new LayeredMap(parent?.failures);
    this.firstClaims = new LayeredMap(parent?.firstClaims);
    this.shortcuts = new LayeredMap(parent?.shortcuts);
    this.rereads = new LayeredMap(parent?.rereads);
    this.#newest = new LayeredMap(parent ? parent.#newest : undefined);
    this.#rounds = new LayeredMap(parent ? parent.#rounds : undefined);
    this.#digests = new LayeredMap(parent ? parent.#digests : undefined);
    this.#marks = new LayeredMap(parent ? parent.#marks : undefined);
  }

  fork(): LedgerProgress {
    return new LedgerProgress(this.index, this);
  }

  merge(): void {
    const { claims, failures, firstClaims, shortcuts } = this;
    for (const layer of [
      claims,
      failures,
      firstClaims,
      shortcuts,
      this.rereads,
      this.#newest,
      this.#rounds,
      this.#digests,
      this.#marks,
    ])
      layer.merge();
  }

  isClaimed(record: CallRecord): boolean {
    return this.claims.get(record) !== undefined;
  }

  hasPassed(record: CallRecord): boolean {
    return this.#rounds.get(record) !== undefined;
  }

  claim(record: CallRecord, stepKey: string): void {
    if (!this.isClaimed(record)) this.claims.set(record, stepKey);
    if (!changesOutside(record.effect)) return;
    for (const name of [record.identity, record.likeness?.shape ?? record.identity]) {
      const first = this.firstClaims.get(name);
      if (!first || !this.isClaimed(first)) this.firstClaims.set(name, record);
    }
  }

  /** Takes back the claim of an attempt that did not succeed, so that the next identical call is another attempt. */
  release(record: CallRecord, stepKey: string): void {
    this.claims.set(record, undefined);
    this.failures.set(record, stepKey);
  }

  /**
   * Moves past a write, which counts even if it failed, so that later calls keep their context when it is tried again.
   * A digest does not depend on order, since actions match in any order.
   */
  pass(record: CallRecord, round: number): void {
    const before = this.#rounds.get(record);
    if (!changesOutside(record.effect) || before === round) return;
    const change = roundBits(record, round) ^ (before === undefined ? 0n : roundBits(record, before));
    this.#rounds.set(record, round);
    const stamp =
      record.state === "new" ? { place: Infinity, code: "" } : { place: record.place, code: record.firstCode };
    const [newest, ...rest] = [stamp, ...(this.#newest.get(record.resource) ?? [])].sort((a, b) => b.place - a.place);
    this.#newest.set(record.resource, [
      newest as WriteStamp,
      ...rest.filter(({ code }) => code !== newest?.code).slice(0, 1),
    ]);
    this.#digests.set(record.resource, (this.#digests.get(record.resource) ?? 0n) ^ change);
  }

  /** Whether the program so far writes to the read's resource in a way that is new since the code that read it. */
  hasNewWriteSince(read: CallRecord): boolean {
    return (this.#newest.get(read.resource) ?? []).some(
      ({ place, code }) => place > read.place && code !== read.firstCode,
    );
  }

  /** Moves past a change to a file. */
  passFileChange(change: string): void {
    this.#digests.set(FILES, BigInt.asUintN(64, (this.#digests.get(FILES) ?? 0n) + bitsOf(change)));
  }

  /** The `after` of a call made now. */
  contextOf({ effect, resource }: Pick<CallFacts, "effect" | "resource">): string | undefined {
    if (effect === "pure") return undefined;
    const digest = (this.#digests.get(effect === "read" || effect === "write" ? resource : FILES) ?? 0n).toString(16);
    return effect === "read" ? `${digest}/${this.index.generation(resource)}` : digest;
  }

  /** The first unclaimed record on a list of calls that are done. Each claimed one is stepped over only once. */
  firstUnclaimed(name: string): CallRecord | undefined {
    const list = this.index.list(name);
    const start = indexAfter(list, this.#marks.get(name) ?? 0);
    let at = start;
    while (at < list.length && this.isClaimed(list[at] as CallRecord)) at++;
    if (at > start) this.#marks.set(name, (list[at - 1] as CallRecord).place);
    return list[at];
  }

  /** For where a claim on one of the list's records is taken back. */
  rewind(name: string): void {
    this.#marks.set(name, 0);
  }
}

/** The `after` that a write would have had if `mended`, which came before it, had already succeeded. */
export function afterMending(after: string, mended: CallRecord): string {
  return (BigInt(`0x${after}`) ^ roundBits(mended, 0) ^ roundBits(mended, 1)).toString(16);
}

const roundBits = ({ id }: CallRecord, round: number): bigint => bitsOf(`${id} ${round}`);

const bitsOf = (text: string): bigint => hash("sha256", text, "buffer").readBigUInt64BE();
