/** Writes a run down: to the store first, then to the JSONL file and the listener, always in order. */
import { type FileHandle, mkdir, open } from "node:fs/promises";
import { dirname } from "node:path";
import { EsgError, messageOf } from "../core/errors.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Conversation } from "./conversation.ts";
import { appendToLog, findSplice, isTranscriptEvent, type LogEntry } from "./log.ts";
import { oneLine } from "./tools/abridge.ts";
import type { TranscriptEntry, TranscriptEvent } from "./types.ts";

export interface RecorderOptions {
  workspace: Workspace;
  conversation: Conversation;
  delegated: boolean;
  file: FileHandle | undefined;
  onEvent(event: TranscriptEvent): void;
}

export async function openTranscriptFile(path: string): Promise<FileHandle> {
  try {
    await mkdir(dirname(path), { recursive: true });
    return await open(path, "a");
  } catch (error) {
    throw new EsgError(
      "bad-transcript-file",
      `The transcript cannot be written (${messageOf(error)}). Name another file.`,
    );
  }
}

export class Recorder {
  readonly #options: RecorderOptions;
  /** Once a write has failed so do all later ones, as a log must have no hole. */
  #written: Promise<void> = Promise.resolve();

  constructor(options: RecorderOptions) {
    this.#options = options;
  }

  /** Records an event, together with any change to the program and, for a reply, its `native` part. */
  event(entry: TranscriptEntry, native?: unknown): Promise<void> {
    const { turn, openTurn } = this.#options.conversation;
    const belongsToNext = !openTurn && ["user", "assistant", "compaction"].includes(entry.type);
    const before: LogEntry[] = native === undefined ? [] : [{ type: "native", value: native }];
    return this.note({ ...entry, turn: belongsToNext ? turn + 1 : turn, time: Date.now() }, before);
  }

  /** The entries `before` are stored in the same commit. */
  note(entry: LogEntry, before: readonly LogEntry[] = []): Promise<void> {
    const { workspace, conversation, delegated, file, onEvent } = this.#options;
    const splice = findSplice(conversation.program, workspace.source());
    const entries = [...(splice ? [splice] : []), ...before, entry];
    for (const each of entries) conversation.apply(each);
    const { summary, length } = conversation;
    const brief = { ...summary, task: oneLine(summary.task, 200), text: oneLine(summary.text, 200) };
    const header = { summary: brief, length, time: Date.now(), delegated };
    this.#written = this.#written.then(async () => {
      await appendToLog(workspace, header, entries);
      if (!isTranscriptEvent(entry)) return;
      await file?.appendFile(`${JSON.stringify(entry)}\n`);
      onEvent(entry);
    });
    return this.#written;
  }
}
