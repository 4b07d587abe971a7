/** Finds the session that `--continue` means, and makes the copy that `--fork-session` asks for. */
import { randomUUID } from "node:crypto";
import { copyLog, readHeader } from "../../agent/log.ts";
import { checkConversationId } from "../../agent/options.ts";
import { EsgError } from "../../core/errors.ts";
import type { WorkspaceOptions } from "../../engine/types.ts";
import { openStore, redact } from "../../store/open.ts";
import { Batch, type Store } from "../../store/store.ts";
import { Workspace } from "../../workspace/workspace.ts";

/** A workspace of its own, as a session's is locked while it runs. No session's id can hold a space. */
const INDEX = "esg-stdio sessions";
const LATEST = "latest";

export interface SessionChoice {
  /** The id of a session that must be in the store. */
  resume?: string;
  /** The id of one that need not be. */
  sessionId?: string;
}

export interface SessionFlags extends SessionChoice {
  continue?: boolean;
  forkSession?: boolean;
}

export async function chooseSession(flags: SessionFlags, options: WorkspaceOptions): Promise<SessionChoice> {
  const sessionId = flags.sessionId || undefined;
  if (flags.continue && flags.resume) throw new EsgError("bad-usage", "Give --continue or --resume, not both.");
  const resume = flags.continue ? await findLatest(options) : flags.resume || undefined;
  if (resume === undefined || !flags.forkSession) return { resume, sessionId };
  const id = sessionId ?? randomUUID();
  await fork(resume, id, options);
  return { resume: id };
}

export function unknownSession(id: string, { store }: WorkspaceOptions): EsgError {
  return new EsgError("unknown-session", `There is no session ${id} in ${redact(store)}. Check --store and --cwd.`);
}

export function markLatest(id: string, options: WorkspaceOptions): Promise<void> {
  return withStore(options, INDEX, (index) => index.commit(new Batch().put(LATEST, keyOf(options), id)));
}

function findLatest(options: WorkspaceOptions): Promise<string | undefined> {
  const key = keyOf(options);
  return withStore(options, INDEX, async (index) => (await index.read(LATEST, [key])).get(key));
}

function keyOf({ root, name }: WorkspaceOptions): string {
  return JSON.stringify([root, name]);
}

/** The copy has the record of calls too, so it repeats none. Sessions under one `--name` go on sharing their program. */
async function fork(from: string, id: string, options: WorkspaceOptions): Promise<void> {
  checkConversationId(id);
  {
    await using source = await Workspace.open({ ...options, name: options.name ?? from });
    if (!(await readHeader(source, from))) throw unknownSession(from, options);
    if (await readHeader(source, id)) throw new EsgError("bad-usage", `There is a session ${id} already.`);
    if (options.name !== undefined) return await copyLog(source, from, id);
    const approved = (await source.calls()).find((call) => call.approved);
    if (approved) {
      const problem = `The session and its fork would both make the approved call ${approved.description}.`;
      throw new EsgError("approved-call", `${problem} Resume the session first.`);
    }
    await withStore(options, id, (target) => source.internal.copyTo(target));
  }
  await using copy = await Workspace.open({ ...options, name: id });
  await copyLog(copy, from, id);
}

async function withStore<T>(options: WorkspaceOptions, name: string, task: (store: Store) => Promise<T>): Promise<T> {
  const store = await openStore(options.store, { name });
  try {
    return await task(store);
  } finally {
    await store.close();
  }
}
