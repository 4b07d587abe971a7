/** Paths are stored from the root, so a workspace that gets another root while its files stay must have them rewritten. */
import { relative, resolve } from "node:path";
import { Batch, type Store } from "../../store/store.ts";
import { AccessPolicy } from "../grants.ts";
import { COLLECTIONS, type FileWriter } from "./state.ts";

/** The workspace must not be open on `store`. */
export async function rebaseFiles(store: Store, fromRoot: string, toRoot: string): Promise<void> {
  const [from, to] = [new AccessPolicy(fromRoot).root, new AccessPolicy(toRoot).root];
  if (from === to) return;
  const move = (name: string): string => relative(to, resolve(from, name)) || ".";
  const batch = new Batch();
  const prefixes = [
    [COLLECTIONS.histories, /^/],
    [COLLECTIONS.formatOne, /^/],
    [COLLECTIONS.inputs, /^\w+:/],
    [COLLECTIONS.toolOutputs, /^\S+ /],
    [COLLECTIONS.toolInputs, /^\S+ /],
  ] as const;
  for (const [collection, pattern] of prefixes) {
    const documents = await store.list(collection);
    for (const key of documents.keys()) batch.delete(collection, key);
    for (const [key, text] of documents) {
      const prefix = pattern.exec(key)?.[0] ?? "";
      batch.put(collection, prefix + move(key.slice(prefix.length)), text);
    }
  }
  for (const [key, text] of await store.list(COLLECTIONS.writers)) {
    const { names, stale, ...writer } = JSON.parse(text) as FileWriter;
    // The same operations now reach other files, if their paths are relative.
    const moved = {
      ...writer,
      digest: "",
      names: names.map(move),
      stale: typeof stale === "string" ? move(stale) : stale,
    };
    batch.put(COLLECTIONS.writers, key, JSON.stringify(moved));
  }
  for (const key of (await store.list(COLLECTIONS.formerWriters)).keys()) batch.delete(COLLECTIONS.formerWriters, key);
  await store.commit(batch);
}
