/** A workspace's files: the disk, the grants, and what the store remembers of them. Each pass works on it through a `FilePass`. */
import { relative, resolve } from "node:path";
import type { AccessPolicy } from "../grants.ts";
import type { WriteBuffer } from "../write-buffer.ts";
import { Contents } from "./contents.ts";
import { Disk } from "./disk.ts";
import { blobsOfFormatOne } from "./format-1.ts";
import { blobsOfHistory } from "./history.ts";
import { FileState } from "./state.ts";
import { ToolOutputs } from "./tool-outputs.ts";

export class WorkspaceFiles {
  readonly access: AccessPolicy;
  readonly buffer: WriteBuffer;
  readonly disk: Disk;
  readonly contents = new Contents(this);
  readonly toolOutputs = new ToolOutputs(this);
  /** Warnings that wait for the end of a pass. */
  readonly warnings = new Set<string>();
  #state: FileState | undefined;

  constructor(buffer: WriteBuffer, access: AccessPolicy) {
    this.buffer = buffer;
    this.access = access;
    this.disk = new Disk(buffer);
  }

  async load(): Promise<FileState> {
    this.#state ??= (await Promise.all([FileState.load(this), this.disk.load()]))[0];
    return this.#state;
  }

  /** Puts the disk right if a process died while a tool was using the program's files. */
  recover(): Promise<void> {
    return this.toolOutputs.recover();
  }

  async addBlobsTo(hashes: Set<string>): Promise<void> {
    const state = await this.load();
    for (const [, history] of state.histories()) for (const hash of blobsOfHistory(history)) hashes.add(hash);
    for (const hash of blobsOfFormatOne(state)) hashes.add(hash);
  }

  isGranted(path: string): boolean {
    return this.access.canRead(path) || this.access.canWrite(path) || this.access.canMakeFolder(path);
  }

  /** As people would write it. */
  nameOf(path: string): string {
    return relative(this.access.root, path) || ".";
  }

  pathOf(name: string): string {
    return resolve(this.access.root, name);
  }
}
