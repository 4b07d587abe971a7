/** All that a workspace remembers of its files. Paths are stored from the root, so that a folder can move with its store. */
import { basename, dirname } from "node:path";
import type { WorkspaceFiles } from "./files.ts";
import type { FileHistory } from "./history.ts";
import { Children } from "./nodes.ts";

/** A step that changed files when it last succeeded. */
export interface FileWriter {
  readonly id: string;
  /** The hash of its code, and that of all its file operations and their results. */
  readonly code: string;
  readonly digest: string;
  readonly names: readonly string[];
  /** Outside input has changed since. A name says that nothing did but that file. */
  readonly stale?: true | string;
}

/** A step that has been removed, and the files that it alone had written. */
export interface FormerWriter extends FileWriter {
  readonly outputs: readonly (readonly [name: string, hash: string, appendedFrom?: number])[];
}

export const COLLECTIONS = {
  histories: "file-histories",
  writers: "file-writers",
  formerWriters: "file-former-writers",
  inputs: "file-inputs",
  settings: "file-settings",
  toolOutputs: "file-tool-outputs",
  toolInputs: "file-tool-inputs",
  formatOne: "files",
};

type Save = (collection: string, key: string, value: unknown) => void;

/** A collection of the store, held in memory. Values are replaced, never changed. */
export class StoredTable<T> {
  readonly #collection: string;
  readonly #values: Map<string, T>;
  readonly #save: Save | undefined;

  static async load<T>({ buffer }: WorkspaceFiles, collection: string): Promise<StoredTable<T>> {
    return new StoredTable(collection, await buffer.list<T>(collection), (...change) => buffer.put(...change));
  }

  private constructor(collection: string, values: Map<string, T>, save?: Save) {
    this.#collection = collection;
    this.#values = values;
    this.#save = save;
  }

  get size(): number {
    return this.#values.size;
  }

  has(key: string): boolean {
    return this.#values.has(key);
  }

  get(key: string): T | undefined {
    return this.#values.get(key);
  }

  /** `undefined` deletes. */
  set(key: string, value: T | undefined): void {
    if (this.#values.get(key) === value) return;
    if (value === undefined) this.#values.delete(key);
    else this.#values.set(key, value);
    this.#save?.(this.#collection, key, value);
  }

  /** A copy whose changes are not stored. */
  scratch(): StoredTable<T> {
    return new StoredTable(this.#collection, new Map(this.#values));
  }

  [Symbol.iterator](): Iterator<[string, T]> {
    return this.#values.entries();
  }
}

interface Tables {
  histories: StoredTable<FileHistory>;
  writers: StoredTable<FileWriter>;
  formerWriters: StoredTable<FormerWriter>;
  inputs: StoredTable<string>;
  settings: StoredTable<string>;
  formatOne: StoredTable<unknown>;
}

export class FileState {
  /** By step key. */
  readonly writers: StoredTable<FileWriter>;
  readonly formerWriters: StoredTable<FormerWriter>;
  readonly inputs: StoredTable<string>;
  readonly settings: StoredTable<string>;
  /** The records of a format-1 store that have yet to be converted. */
  readonly formatOne: StoredTable<unknown>;
  /** The paths whose history is pending. */
  readonly pending = new Set<string>();
  readonly #files: WorkspaceFiles;
  readonly #table: StoredTable<FileHistory>;
  readonly #histories = new Map<string, FileHistory>();
  readonly #children = new Children();

  static async load(files: WorkspaceFiles): Promise<FileState> {
    const [histories, writers, formerWriters, inputs, settings, formatOne] = await Promise.all([
      StoredTable.load<FileHistory>(files, COLLECTIONS.histories),
      StoredTable.load<FileWriter>(files, COLLECTIONS.writers),
      StoredTable.load<FormerWriter>(files, COLLECTIONS.formerWriters),
      StoredTable.load<string>(files, COLLECTIONS.inputs),
      StoredTable.load<string>(files, COLLECTIONS.settings),
      StoredTable.load<unknown>(files, COLLECTIONS.formatOne),
    ]);
    return new FileState(files, { histories, writers, formerWriters, inputs, settings, formatOne });
  }

  private constructor(files: WorkspaceFiles, tables: Tables) {
    this.#files = files;
    this.#table = tables.histories;
    this.writers = tables.writers;
    this.formerWriters = tables.formerWriters;
    this.inputs = tables.inputs;
    this.settings = tables.settings;
    this.formatOne = tables.formatOne;
    for (const [name, history] of tables.histories) this.#index(files.pathOf(name), history);
  }

  /** A copy for a trial. */
  scratch(): FileState {
    return new FileState(this.#files, {
      histories: this.#table.scratch(),
      writers: this.writers.scratch(),
      formerWriters: this.formerWriters.scratch(),
      inputs: this.inputs.scratch(),
      settings: this.settings.scratch(),
      formatOne: this.formatOne.scratch(),
    });
  }

  history(path: string): FileHistory | undefined {
    return this.#histories.get(path);
  }

  histories(): Iterable<[path: string, history: FileHistory]> {
    return this.#histories;
  }

  /** Every node in `history` must have been kept in the store. */
  setHistory(path: string, history: FileHistory | undefined): void {
    this.#table.set(this.#files.nameOf(path), history);
    this.#index(path, history);
  }

  /** Includes names that have a history no longer. */
  namesIn(folder: string): Iterable<string> {
    return this.#children.of(folder);
  }

  markStale(name: string | undefined, except: ReadonlySet<string>): void {
    for (const [key, writer] of this.writers) {
      const stale = name !== undefined && (writer.stale ?? name) === name ? name : true;
      if (!except.has(key) && writer.stale !== stale) this.writers.set(key, { ...writer, stale });
    }
  }

  /** Makes a step's stored result count as new when it is next reused, so that its changes are made again. */
  forgetDigest(stepKey: string): void {
    const writer = this.writers.get(stepKey);
    if (writer) this.writers.set(stepKey, { ...writer, digest: "" });
  }

  #index(path: string, history: FileHistory | undefined): void {
    if (history) this.#histories.set(path, history);
    else this.#histories.delete(path);
    if (history?.pending) this.pending.add(path);
    else this.pending.delete(path);
    this.#children.add(dirname(path), basename(path));
  }
}
