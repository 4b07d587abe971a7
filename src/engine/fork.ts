/**
 * A fork has a program, history and results of its own. It shares its parent's ledger, because the outside world is
 * not forked: each member of a family must know what the others have done to it.
 *
 * family.ts decides when they may work. Guarded by test/workspace/history/fork.test.ts.
 */
import { EsgError } from "../core/errors.ts";
import { OverlayStore } from "../store/overlay.ts";
import { Batch, type Store } from "../store/store.ts";
import { asSuccessorOf } from "./history-edits.ts";
import { HISTORY_COLLECTIONS } from "./revisions.ts";
import { Session } from "./session.ts";

export interface ForkOptions {
  /** Asked before each `write`, `action` or `once` call that the ledger cannot answer. Without it, they are all made. */
  approve?: (call: { stepId: string; description: string }) => boolean | Promise<boolean>;
}

/** This collection holds the key of the next `exec`. A fork starts with a copy, and changes only its own. */
const SETTINGS = "workspace";
/** The collections that a fork neither reads from its parent nor hands back. */
const PRIVATE = [...HISTORY_COLLECTIONS, SETTINGS];

/** Reads the parent's results and values, and keeps its own in memory. It starts with no history. */
class ForkStore extends OverlayStore {
  readonly parent: Session;
  /** The parent's revision that the fork's program comes from. */
  revision: number;

  constructor(parent: Session) {
    super(parent.store);
    this.parent = parent;
    this.revision = parent.revisions.current;
  }

  override async read(collection: string, keys: readonly string[]): Promise<Map<string, string>> {
    const own = this.changes.documents.get(collection);
    return super.read(collection, PRIVATE.includes(collection) ? keys.filter((key) => own?.has(key)) : keys);
  }

  override async list(collection: string, prefix = ""): Promise<Map<string, string>> {
    if (!PRIVATE.includes(collection)) return super.list(collection, prefix);
    const keys = [...(this.changes.documents.get(collection)?.keys() ?? [])];
    return this.read(collection, keys.filter((key) => key.startsWith(prefix)).sort());
  }

  override async close(): Promise<void> {
    const family = families.get(this.parent);
    for (const member of family ?? []) if (member.store === (this as Store)) family?.delete(member);
    this.parent.shared = family?.size !== 1;
    this.changes.documents.clear();
    this.changes.blobs.clear();
  }
}

const families = new WeakMap<Session, Set<Session>>();

export async function fork(parent: Session, { approve = () => true }: ForkOptions = {}): Promise<Session> {
  const store = new ForkStore(parent);
  store.changes.documents.set(SETTINGS, await parent.store.list(SETTINGS));
  const session = await Session.open(parent.options, store, {
    from: parent.effects,
    gate: approve,
    family: parent.family,
  });
  await session.revisions.commit(parent.program, { type: "replace", note: "forked", undoesTo: -1 });
  const family = families.get(parent) ?? new Set([parent]);
  for (const member of [parent, session]) {
    families.set(member, family.add(member));
    member.shared = true;
  }
  return session;
}

/** Makes the fork's program the parent's, along with its results. */
export async function adopt(parent: Session, session: Session): Promise<void> {
  const { program } = session;
  const store = session.store as ForkStore;
  if (store.revision !== parent.revisions.current) {
    throw new EsgError(
      "fork-outdated",
      "The program has changed since the fork was made, and adopting it would drop those changes. Fork again, or replace the program with load(fork.source()).",
    );
  }
  const batch = new Batch();
  for (const [collection, documents] of store.changes.documents) {
    if (!PRIVATE.includes(collection))
      batch.documents.set(collection, new Map(documents.entries().filter(([, text]) => text !== undefined)));
  }
  for (const [hash, bytes] of store.changes.blobs) batch.blobs.set(hash, bytes);
  await parent.revisions.commit(
    asSuccessorOf(parent.program, program),
    { type: "replace", note: "adopted a fork" },
    batch,
  );
  parent.results.absorb(session.results);
  store.revision = parent.revisions.current;
}
