/**
 * Takes over the calls of a store of format 1, which kept a journal for each step.
 *
 * Invariant: no call that such a store holds is made again because of the upgrade. Guarded by test/effects/ledger/migration.test.ts.
 */
import type { ClockReadings, Readings } from "../../core/calls.ts";
import { hashOf } from "../../core/hash.ts";
import type { Effect } from "../../core/ledger.ts";
import type { Step } from "../../core/step.ts";
import { type CallRecord, changesOutside } from "../call-record.ts";
import { isUnknownStatus } from "../errors.ts";
import type { OutsideCall } from "../outside-call.ts";
import { durableBatch, prefixOf } from "../write-buffer.ts";
import { lists } from "./call-index.ts";
import type { Ledger } from "./ledger.ts";
import type { LedgerProgress } from "./progress.ts";

interface JournalHeader {
  id: string;
  take?: string;
}

interface JournalEntry extends Pick<CallRecord, "resource" | "tool" | "description" | "answer" | "latency"> {
  id: string;
  effect: Effect;
  after: string;
  state: "done" | "failed" | "unknown";
  job?: string;
  origins?: string[];
  refusedOrigin?: string;
}

const [HEADERS, ENTRIES, CLOCKS, RESOURCES] = [
  "journal",
  "journal-calls",
  "journal-clocks",
  "journal-resources",
] as const;

/** Not "always", which would outlast a step that ends by throwing. */
const MANY = 1_000;

/** One commit moves everything, so a crash leaves the store wholly old or wholly new. */
export async function migrateJournals(ledger: Ledger, program: readonly Step[]): Promise<void> {
  const { buffer, index } = ledger;
  const [headers, resources] = await Promise.all([
    buffer.list<JournalHeader>(HEADERS),
    buffer.list<string | number>(RESOURCES),
  ]);
  if (headers.size === 0 && resources.size === 0) return;
  await ledger.load();
  const [entries, clocks] = await Promise.all([buffer.list<JournalEntry>(ENTRIES), buffer.list<number[]>(CLOCKS)]);
  const entriesByStep = Map.groupBy(entries, ([key]) => key.slice(0, key.indexOf("/") + 1));
  const clocksByStep = Map.groupBy(clocks, ([key]) => key.slice(0, key.indexOf("/") + 1));
  const standing = new Set(resources.values());
  const codes = new Map(program.map(({ key, source }) => [key, hashOf(source)]));
  const time = Date.now();

  let above: string | undefined;
  for (const stepKey of new Set([...codes.keys(), ...headers.keys()])) {
    const header = headers.get(stepKey);
    if (header?.take !== undefined) ledger.setTake(stepKey, header.take);
    const clock = clocksByStep.get(prefixOf(stepKey))?.flatMap(([, piece]) => piece) ?? [];
    const execution = hashOf(`former ${stepKey}`);
    const readings = formerReadings(ledger.seedOf(stepKey, undefined), clock);
    if (header) ledger.history.add([execution, 0], { step: stepKey, readings, above });
    if (header && codes.has(stepKey)) above = execution;

    const named = (entriesByStep.get(prefixOf(stepKey)) ?? []).map(([key, entry]) => {
      const [identity = "", nth] = key.slice(key.indexOf("/") + 1).split(".");
      return { identity, nth: Number(nth), entry };
    });
    const hasActed = named.some(({ entry }) => entry.state === "done" && changesOutside(entry.effect));
    const lastSuccess = new Map<string, number>();
    for (const { identity, nth, entry } of named.sort((a, b) => a.nth - b.nth))
      if (entry.state === "done") lastSuccess.set(identity, nth);
    // The writes that stand come last, so that they count as having replaced the others.
    named.sort((a, b) => Number(standing.has(a.entry.id)) - Number(standing.has(b.entry.id)));
    for (const { identity, nth, entry } of named) {
      const { id, after, ...kept } = entry;
      const generation = Number(resources.get(`${prefixOf(entry.resource)}generation`) ?? 0);
      if (entry.effect === "read" && !after.endsWith(`/${generation}`)) continue;
      const state = await stateOf(ledger, entry);
      // Each attempt of a retry loop had an entry of its own.
      if (state === "failed" && nth < (lastSuccess.get(identity) ?? -1)) continue;
      const record: CallRecord = {
        ...pick(kept),
        id: ledger.newId(),
        idempotencyKey: id,
        // Undeclared tools and POSTs were writes. The first match tells which of them are declared so.
        effect: entry.effect === "write" ? "action" : entry.effect,
        target: entry.tool ?? entry.description,
        identity,
        state,
        place: index.nextPlace(),
        round: 0,
        // The journal kept no times. Nobody knows whether a service still has the key.
        time,
        unknownSince: state === "unknown" ? 0 : undefined,
        stepKey,
        stepId: header?.id ?? "",
        code: codes.get(stepKey) ?? "",
        standing: standing.has(id) || undefined,
        readings: changesOutside(entry.effect) ? [execution, 0] : undefined,
        // Whether the step went around this error is not known. Giving it again cannot repeat anything.
        caught:
          state === "failed" && hasActed && entry.answer ? { stepKey, answer: entry.answer, times: MANY } : undefined,
        former: true,
      };
      ledger.update(record, {});
    }
  }
  for (const [collection, documents] of [
    [HEADERS, headers],
    [ENTRIES, entries],
    [CLOCKS, clocks],
    [RESOURCES, resources],
  ] as const)
    for (const key of documents.keys()) buffer.put(collection, key, undefined);
  await buffer.commit(durableBatch());
}

function pick(
  entry: Omit<JournalEntry, "id" | "after">,
): Pick<CallRecord, "resource" | "description"> & Partial<CallRecord> {
  const { resource, tool, description, answer, latency, job, origins, refusedOrigin } = entry;
  return { resource, tool, description, answer, latency, job, origins, refusedOrigin };
}

/** One seed gave both `Math.random` and `crypto`, and how many bytes were drawn was not kept. */
export function formerReadings(seed: string, clock: ClockReadings): Readings {
  return { seed, clock, stopwatch: [], draws: [[seed, 0, 2 ** 40]] };
}

/** Every 5xx counted as failed, though most leave the outcome unknown. */
async function stateOf({ buffer }: Ledger, { state, tool, answer }: JournalEntry): Promise<JournalEntry["state"]> {
  if (state !== "failed" || tool !== undefined || !answer) return state;
  const text = (await buffer.blob(answer))?.toString() ?? "";
  return text.startsWith("J") && isUnknownStatus(JSON.parse(text.slice(1)).status) ? "unknown" : state;
}

/**
 * Gives the migrated records of a call the identity that it has now. That cannot be done ahead, as only a hash of each
 * request was stored. A read or write is taken to stand where it is met, unless this run has changed its resource.
 */
export function adoptFormer(
  ledger: Ledger,
  call: OutsideCall,
  progress: LedgerProgress,
  stepKey: string,
  isChanged: boolean,
): void {
  const { identity, exact, key, likeness, effect, resource, version } = call;
  const facts = { identity, exact, key, likeness, effect, resource, version, former: undefined };
  const former = ledger.index.list(lists.former(call.formerIdentity()));
  if (effect === "action" || effect === "once" || effect === "pure") {
    for (const record of [...former]) ledger.update(record, facts);
    return;
  }
  const record = former.find((old) => old.stepKey === stepKey) ?? former[0];
  if (record) ledger.update(record, { ...facts, after: isChanged ? "" : progress.contextOf(call) });
}
