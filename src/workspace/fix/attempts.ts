/** The patches that were tried for each step. They are stored under the step's key, so they follow it through renames. */

import type { ProgramRunner, ResultsReader, StoreAccess } from "../../engine/interfaces.ts";
import type { PatchAttempt, TriedPatch } from "../../patch/attempt.ts";
import { Batch } from "../../store/store.ts";
import { findFate, findPatchChanges, hashesOf, keysChangedBy, type PatchChanges } from "./patch-changes.ts";

const COLLECTION = "attempts";
const KEPT_PER_STEP = 20;
const MAX_DIFF_CHARS = 20_000;

interface StoredAttempt {
  attempt: PatchAttempt;
  /** A hash of the failure that it answered. */
  failure: string;
  changes?: PatchChanges;
}

/** By step id, oldest first: the attempts at the step's failures, and the patches that changed it. */
export async function readAttempts({
  store,
  program,
}: ResultsReader & StoreAccess<"list">): Promise<Map<string, TriedPatch[]>> {
  const ids = new Map(program.steps.map(({ key, id }) => [key, id]));
  const hashes = hashesOf(program);
  const attempts = new Map<string, TriedPatch[]>();
  for (const [key, text] of await store.list(COLLECTION)) {
    const failed = ids.get(key);
    for (const { attempt, changes } of parse(text)) {
      const changed = changes ? keysChangedBy(changes).flatMap((each) => ids.get(each) ?? []) : [];
      const patch = {
        ...attempt,
        stepId: failed ?? attempt.stepId,
        fate: changes && findFate(changes, hashes),
        changed,
      };
      for (const id of new Set([failed ?? [], changed].flat())) attempts.set(id, [...(attempts.get(id) ?? []), patch]);
    }
  }
  for (const list of attempts.values()) list.sort((a, b) => a.time - b.time);
  return attempts;
}

export async function readAttemptsAt(
  engine: StoreAccess<"read">,
  key: string,
  failure: string,
): Promise<PatchAttempt[]> {
  const stored = parse((await engine.store.read(COLLECTION, [key])).get(key));
  return stored.filter((entry) => entry.failure === failure).map(({ attempt }) => attempt);
}

/** A kept patch must be the latest revision. Also drops the attempts of steps that the program has forgotten. */
export async function storeAttempt(
  engine: ProgramRunner & StoreAccess<"list" | "commit">,
  key: string,
  { attempt, failure }: StoredAttempt,
): Promise<void> {
  const stored = await engine.store.list(COLLECTION);
  const { keys, retired } = engine.program.toJSON();
  const known = new Set([...keys, ...retired.map((step) => step.key)]);
  const batch = new Batch();
  for (const other of stored.keys()) if (!known.has(other)) batch.delete(COLLECTION, other);
  const diff = attempt.diff.length > MAX_DIFF_CHARS ? `${attempt.diff.slice(0, MAX_DIFF_CHARS)}…\n` : attempt.diff;
  const { revisions } = engine;
  const before = attempt.outcome === "kept" ? await revisions.at(revisions.current - 1) : undefined;
  const changes = before && findPatchChanges(before.program, engine.program);
  const list = [...parse(stored.get(key)), { attempt: { ...attempt, diff }, failure, changes }];
  await engine.store.commit(batch.put(COLLECTION, key, JSON.stringify(list.slice(-KEPT_PER_STEP))));
}

const parse = (text: string | undefined): StoredAttempt[] => JSON.parse(text ?? "[]");
