/**
 * Remembers what each tool call did to the files that it named, so that its own work does not make it look like a new call,
 * and which calls are under way, so that a crash during one can be put right.
 */
import type { WorkspaceFiles } from "./files.ts";
import { asFileError, type FileNode, type FsNode } from "./nodes.ts";
import { settle } from "./settle.ts";
import { COLLECTIONS, StoredTable } from "./state.ts";

interface Output {
  /** What the file counts as in the call's identity: "" if the tool created it. */
  readonly counts: string;
  /** The fingerprints that the call has found and left there. */
  readonly seen: readonly string[];
}

/** How a file counted when a call last named it. */
interface Input {
  readonly stamp: string;
  readonly isGranted: boolean;
  readonly counts: string;
}

/** A call that is being made. */
export interface OpenCall {
  /** The hash of its tool and arguments. */
  readonly scope: string;
  /** By name: the fingerprint of what the tool was shown, and what that counts as. */
  readonly shown: Readonly<Record<string, readonly [found: string, counts: string]>>;
}

const MAX_SEEN = 64;
const [EXPOSED, CALLS] = ["file-exposure", "calls"];

export class ToolOutputs {
  readonly #files: WorkspaceFiles;
  #outputs: StoredTable<Output> | undefined;
  #inputs: StoredTable<Input> | undefined;
  #isRecovered = false;

  constructor(files: WorkspaceFiles) {
    this.#files = files;
  }

  /** What a file that the program's own code did not write counts as, in the identity of the call `scope`. */
  async identify(scope: string, name: string, fingerprint: string): Promise<string> {
    const output = (await this.#load()).get(`${scope} ${name}`);
    return output && (output.counts === "" || output.seen.includes(fingerprint)) ? output.counts : fingerprint;
  }

  /** Only granted files count, but adding or dropping a grant must not make a new call of one on the same file. */
  async acrossGrants(scope: string, name: string, node: FileNode, isGranted: boolean, counts: string): Promise<string> {
    this.#inputs ??= await StoredTable.load<Input>(this.#files, COLLECTIONS.toolInputs);
    const [key, stamp] = [`${scope} ${name}`, `${node.content.size} ${node.modified}`];
    const last = this.#inputs.get(key);
    if (last?.stamp === stamp && last.isGranted !== isGranted) return last.counts;
    if (last?.stamp !== stamp || last.counts !== counts) this.#inputs.set(key, { stamp, isGranted, counts });
    return counts;
  }

  async noteChange({ scope, shown }: OpenCall, name: string, left: string): Promise<void> {
    const outputs = await this.#load();
    const [found, counts] = shown[name] as [string, string];
    const old = outputs.get(`${scope} ${name}`);
    const seen = new Set([...(old?.counts === counts ? old.seen : []), found, left]);
    outputs.set(`${scope} ${name}`, { counts, seen: [...seen].slice(-MAX_SEEN) });
  }

  /** A list, even an empty one, says that the disk holds a step's unfinished work. */
  noteOpenCalls(calls: readonly OpenCall[] | undefined): void {
    this.#files.buffer.put(EXPOSED, CALLS, calls);
    this.#isRecovered = true;
  }

  async recover(): Promise<void> {
    if (this.#isRecovered) return;
    const files = this.#files;
    const calls = (await files.buffer.list<OpenCall[]>(EXPOSED)).get(CALLS);
    if (calls) {
      const state = await files.load();
      // Another command, with other grants, must leave this to the one that can do it.
      if ([...state.pending].some((path) => !files.access.canMakeFolder(path))) return;
      for (const call of calls) for (const name of Object.keys(call.shown)) await this.#recoverFile(call, name);
      const targets = new Map<string, FsNode | undefined>([...state.pending].map((path) => [path, undefined]));
      for (const warning of await settle(files, state, targets)) files.warnings.add(warning);
      this.noteOpenCalls(undefined);
      await files.buffer.commit();
    }
    this.#isRecovered = true;
  }

  /** What is there now may be the tool's work or, since the crash, the user's. It is not thrown away. */
  async #recoverFile(call: OpenCall, name: string): Promise<void> {
    const files = this.#files;
    const [state, path] = [await files.load(), files.pathOf(name)];
    if (!files.isGranted(path)) return;
    try {
      const node = files.disk.inspect(path);
      const now = files.contents.fingerprintOnDisk(node);
      const history = state.history(path);
      if (now === call.shown[name]?.[0] || history?.onDisk.includes(now)) return;
      if (!history || !files.access.canWrite(path)) return await this.noteChange(call, name, now);
      if (node.type === "file") {
        const copy = files.nameOf(files.disk.copyAside(path, now));
        files.warnings.add(
          `${name} is put back as it was before a tool call that a crash cut short. What it held is in ${copy}.`,
        );
      } else if (node.type !== "absent") return;
      state.setHistory(path, { ...history, onDisk: [now], pending: true });
    } catch (error) {
      asFileError(error);
    }
  }

  async #load(): Promise<StoredTable<Output>> {
    this.#outputs ??= await StoredTable.load<Output>(this.#files, COLLECTIONS.toolOutputs);
    return this.#outputs;
  }
}
