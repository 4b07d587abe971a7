/** The patches that were tried for each step. They are stored under the step's key, so they follow it through renames. */
import { Batch } from "../store/store.ts";
import type { PatchAttempt } from "./fix/types.ts";
import type { Session } from "./session.ts";

const COLLECTION = "attempts";
const KEPT_PER_STEP = 20;
const MAX_DIFF_CHARS = 20_000;

interface StoredAttempt {
  attempt: PatchAttempt;
  /** A hash of the failure that it answered. */
  failure: string;
}

/** By step id, oldest first. Steps without attempts are left out. */
export async function readAttempts(session: Session): Promise<Map<string, PatchAttempt[]>> {
  const stored = await session.store.list(COLLECTION);
  const attempts = new Map<string, PatchAttempt[]>();
  for (const { id, key } of session.program.steps) {
    const list = parse(stored.get(key)).map(({ attempt }) => attempt);
    if (list.length > 0) attempts.set(id, list);
  }
  return attempts;
}

export async function readAttemptsAt(session: Session, key: string, failure: string): Promise<PatchAttempt[]> {
  const stored = parse((await session.store.read(COLLECTION, [key])).get(key));
  return stored.filter((entry) => entry.failure === failure).map(({ attempt }) => attempt);
}

/** Also drops the attempts of steps that the program has forgotten. */
export async function storeAttempt(session: Session, key: string, { attempt, failure }: StoredAttempt): Promise<void> {
  const stored = await session.store.list(COLLECTION);
  const { keys, retired } = session.program.toJSON();
  const known = new Set([...keys, ...retired.map((step) => step.key)]);
  const batch = new Batch();
  for (const other of stored.keys()) if (!known.has(other)) batch.delete(COLLECTION, other);
  const diff = attempt.diff.length > MAX_DIFF_CHARS ? `${attempt.diff.slice(0, MAX_DIFF_CHARS)}…\n` : attempt.diff;
  const list = [...parse(stored.get(key)), { attempt: { ...attempt, diff }, failure }];
  await session.store.commit(batch.put(COLLECTION, key, JSON.stringify(list.slice(-KEPT_PER_STEP))));
}

const parse = (text: string | undefined): StoredAttempt[] => JSON.parse(text ?? "[]");
