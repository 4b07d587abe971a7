/**
 * How conversations lie in a workspace's store: an append-only log for each, and a header for listing.
 * A turn costs about its own size, since the program is logged as its changes.
 */
import { EsgError } from "../core/errors.ts";
import { Batch } from "../store/store.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { AgentSummary, CheckpointSummary, TranscriptEvent } from "./types.ts";

const HEADERS = "agents";
const LOGS = "agent-logs";

export interface ProgramSplice {
  type: "program";
  at: number;
  removed: number;
  inserted: string;
}

export type LogEntry =
  | TranscriptEvent
  | ProgramSplice
  /** What the provider wants back with the reply that follows. It is large and opaque, so transcripts leave it out. */
  | { type: "native"; value: unknown }
  /** Stored before each attempt at a tool call. */
  | { type: "attempt"; callId: string }
  | { type: "memo"; callId: string; value: unknown }
  /** The call waits for a person, and has no result yet. `text` becomes its result if the agent is given another task. */
  | { type: "held"; callId: string; text: string }
  /** Ends a turn. Turns with equal fingerprints brought the same program, results and errors. */
  | ({ type: "checkpoint"; fingerprint: string } & CheckpointSummary);

export interface LogHeader {
  summary: AgentSummary;
  /** The number of entries in the log. */
  length: number;
  time: number;
  /** Another agent ran it, so it is never the one meant by "the latest". */
  delegated: boolean;
}

const prefixOf = (id: string): string => `${id}/`;

export function isTranscriptEvent(entry: LogEntry): entry is TranscriptEvent {
  return !["program", "native", "attempt", "memo", "held", "checkpoint"].includes(entry.type);
}

/** `header.length` counts these entries too. */
export function appendToLog(workspace: Workspace, header: LogHeader, entries: readonly LogEntry[]): Promise<void> {
  const { id } = header.summary;
  const batch = new Batch().put(HEADERS, id, JSON.stringify(header));
  entries.forEach((entry, index) => {
    const position = String(header.length - entries.length + index).padStart(9, "0");
    batch.put(LOGS, prefixOf(id) + position, JSON.stringify(entry));
  });
  return workspace.internal.writeDocuments(batch);
}

/** Stores a conversation's log under another id as well. */
export async function copyLog(workspace: Workspace, from: string, id: string): Promise<void> {
  const header = await requireHeader(workspace, from);
  const log = (await readLog(workspace, from)).map((entry) => (entry.type === "start" ? { ...entry, id } : entry));
  await appendToLog(workspace, { ...header, summary: { ...header.summary, id }, time: Date.now() }, log);
}

export async function readLog(workspace: Workspace, id: string): Promise<LogEntry[]> {
  const documents = await workspace.internal.listDocuments(LOGS, prefixOf(id));
  return [...documents.values()].map((text) => JSON.parse(text));
}

/** Oldest first. */
export async function readHeaders(workspace: Workspace): Promise<LogHeader[]> {
  const documents = await workspace.internal.listDocuments(HEADERS);
  return [...documents.values()].map((text): LogHeader => JSON.parse(text)).sort((a, b) => a.time - b.time);
}

export async function readHeader(workspace: Workspace, id: string): Promise<LogHeader | undefined> {
  const text = await workspace.internal.readDocument(HEADERS, id);
  return text === undefined ? undefined : JSON.parse(text);
}

/** The conversation with this id, or the latest. */
export async function requireHeader(workspace: Workspace, id: string | undefined): Promise<LogHeader> {
  const header =
    id === undefined
      ? (await readHeaders(workspace)).findLast(({ delegated }) => !delegated)
      : await readHeader(workspace, id);
  if (header) return header;
  throw new EsgError(
    "unknown-conversation",
    id === undefined
      ? "This workspace has no conversation yet. Give the agent a task."
      : `This workspace has no conversation ${JSON.stringify(id)}. "esg agent --list" lists them.`,
  );
}

export function findSplice(old: string, text: string): ProgramSplice | undefined {
  if (old === text) return undefined;
  const shorter = Math.min(old.length, text.length);
  let at = 0;
  while (at < shorter && old[at] === text[at]) at++;
  let tail = 0;
  while (tail < shorter - at && old[old.length - 1 - tail] === text[text.length - 1 - tail]) tail++;
  return { type: "program", at, removed: old.length - tail - at, inserted: text.slice(at, text.length - tail) };
}

export function applySplice(old: string, { at, removed, inserted }: ProgramSplice): string {
  return old.slice(0, at) + inserted + old.slice(at + removed);
}
