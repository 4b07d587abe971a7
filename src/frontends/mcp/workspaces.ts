/**
 * The workspaces of one MCP server. All have the grants of the command line.
 *
 * Invariant: calls to one workspace are served in the order of their arrival, and none is closed under a call.
 * Guarded by test/frontends/mcp/workspaces.test.ts.
 */
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { closest } from "fastest-levenshtein";
import { needsPerson } from "../../agent/tools/holds.ts";
import { EsgError } from "../../core/errors.ts";
import type { WorkspaceOptions } from "../../engine/types.ts";
import { formatHeldCalls, isWaiting } from "../../render/calls.ts";
import { remoteWording } from "../../render/commands.ts";
import { parseLocation, redact } from "../../store/location.ts";
import { MemoryStore } from "../../store/memory.ts";
import { copyWorkspace, openStore } from "../../store/open.ts";
import { Workspace } from "../../workspace/workspace.ts";
import type { Reach } from "./reach.ts";

/** Each holds a sandbox process. Past this, those that have been idle longest are closed until their next use. */
const MAX_OPEN = 8;
const MAX_NAMES = 1_000;

interface Entry {
  workspace?: Workspace;
  /** Stands in where there is no store, and outlives the closing of the workspace. */
  memory?: MemoryStore;
  /** The temporary store that has taken the place of `memory`. */
  file?: string;
  /** Set while a person has a decision to make from outside. "due" until the log has told them. */
  handover?: "due" | "told";
  queue: Promise<unknown>;
  /** The calls that are running or waiting. */
  calls: number;
}

export class Workspaces {
  readonly #options: WorkspaceOptions;
  readonly #reach: Reach;
  /** The least recently used first. */
  readonly #entries = new Map<string, Entry>();
  readonly #log: (text: string) => void;
  #temporaryFolder: Promise<string> | undefined;
  #current: string;
  #lookups: Promise<unknown> = Promise.resolve();

  constructor(options: WorkspaceOptions, reach: Reach, log: (text: string) => void) {
    this.#log = log;
    this.#options = options;
    this.#reach = reach;
    this.#current = reach.own;
    this.#entry(this.#current);
  }

  /** The workspace of a call that names none. */
  get current(): string {
    return this.#current;
  }

  /** The tools and grants, as prompt text. Throws if they are bad. It takes no workspace's lock. */
  async describeWorld(): Promise<string> {
    await using workspace = await Workspace.openOn(new MemoryStore(), this.#options);
    return await workspace.internal.describeTools();
  }

  async names(): Promise<string[]> {
    return [...new Set([...(await this.#reach.list()), ...this.#entries.keys()])].sort();
  }

  /** Makes the workspace if it is new. One that cannot be opened does not become the current one. */
  open<T>(
    name: string,
    { makesCurrent }: { makesCurrent: boolean },
    task: (workspace: Workspace, name: string) => Promise<T>,
  ): Promise<T> {
    return this.#afterLookup(task, async () => {
      if (!this.#entries.has(name) && this.#entries.size >= MAX_NAMES) {
        const message = `One server can use ${MAX_NAMES} workspaces. Reuse one, or restart the server.`;
        throw new EsgError("too-many-workspaces", message);
      }
      if (!this.#entries.has(name)) await this.#reach.checkFree(name);
      if (!this.#entries.get(name)?.workspace) await this.#enqueue(name, async () => {});
      if (makesCurrent) this.#current = name;
      return name;
    });
  }

  /** A name that is not known is refused, so that a slip does not start an empty program. */
  use<T>(name: string | undefined, task: (workspace: Workspace, name: string) => Promise<T>): Promise<T> {
    return this.#afterLookup(task, async () => {
      if (name === undefined || this.#entries.has(name)) return name ?? this.#current;
      const names = await this.names();
      if (names.includes(name)) return name;
      const nearest = JSON.stringify(closest(name.slice(0, 200), names));
      const message = `There is no workspace ${JSON.stringify(name)}. Did you mean ${nearest}? open_workspace makes one.`;
      throw new EsgError("unknown-workspace", message);
    });
  }

  /**
   * For a task whose call waits for a person who cannot be asked here. A workspace has one writer,
   * so until they have decided it is closed after each task, and they can open it from a terminal.
   */
  handOver(name: string): void {
    this.#entry(name).handover = "due";
  }

  async close(): Promise<void> {
    await this.#lookups;
    await Promise.all([...this.#entries.values()].map((entry) => this.#release(entry)));
    if (this.#temporaryFolder) await rm(await this.#temporaryFolder, { recursive: true, force: true });
  }

  /** Lookups take turns, so that a call sent just after `open_workspace` goes to that workspace. Tasks do not. */
  async #afterLookup<T>(
    task: (workspace: Workspace, name: string) => Promise<T>,
    lookUp: () => Promise<string>,
  ): Promise<T> {
    const queued = this.#lookups.then(lookUp).then((name) => ({ result: this.#enqueue(name, task) }));
    this.#lookups = queued.catch(() => {});
    return (await queued).result;
  }

  #enqueue<T>(name: string, task: (workspace: Workspace, name: string) => Promise<T>): Promise<T> {
    const entry = this.#entry(name);
    entry.calls++;
    const result = entry.queue.then(async () => {
      try {
        const options = {
          ...this.#options,
          store: entry.file ?? this.#options.store,
          name: this.#reach.storedName(name),
        };
        entry.workspace ??= await (entry.memory ? Workspace.openOn(entry.memory, options) : Workspace.open(options));
        const { workspace } = entry;
        return await task(workspace, name).finally(
          () => entry.handover && this.#leaveToPerson(entry, workspace, options.name),
        );
      } finally {
        entry.calls--;
        this.#trim();
      }
    });
    entry.queue = result.catch(() => {});
    return result;
  }

  async #leaveToPerson(entry: Entry, workspace: Workspace, name: string): Promise<void> {
    const waiting = (await workspace.calls()).filter((call) => isWaiting(call) && needsPerson(call.hold?.code));
    const isDue = entry.handover === "due";
    entry.handover = waiting.length > 0 ? "told" : undefined;
    if (!entry.handover) return;
    if (entry.memory) entry.file = await this.#saveToFile(entry.memory, name);
    entry.workspace = entry.memory = undefined;
    await workspace.close();
    if (!isDue) return;
    const place = parseLocation(entry.file ?? this.#options.store);
    const store = place.kind === "sqlite" ? place.path : redact(this.#options.store);
    const text = formatHeldCalls(waiting.toReversed(), remoteWording("esg", { store, name }));
    for (const line of text.split("\n")) this.#log(line);
  }

  /** No other process can reach memory. */
  async #saveToFile(memory: MemoryStore, name: string): Promise<string> {
    this.#temporaryFolder ??= mkdtemp(join(tmpdir(), "esg-mcp-"));
    const file = join(await this.#temporaryFolder, "store.db");
    const store = await openStore(file, { name });
    await copyWorkspace(memory, store).finally(() => store.close());
    return file;
  }

  #entry(name: string): Entry {
    const memory = parseLocation(this.#options.store).kind === "memory" ? new MemoryStore() : undefined;
    const entry = this.#entries.get(name) ?? { memory, queue: Promise.resolve(), calls: 0 };
    this.#entries.delete(name);
    this.#entries.set(name, entry);
    return entry;
  }

  #trim(): void {
    const open = [...this.#entries.values()].filter(({ workspace }) => workspace);
    const idle = open.filter(({ calls }) => calls === 0);
    for (const entry of idle.slice(0, Math.max(0, open.length - MAX_OPEN))) void this.#release(entry);
  }

  #release(entry: Entry): Promise<unknown> {
    const closing = entry.queue.then(() => {
      const { workspace } = entry;
      entry.workspace = undefined;
      return workspace?.close();
    });
    // Every result is already committed, and a store that is out of reach frees the workspace by itself.
    entry.queue = closing.catch(() => {});
    return entry.queue;
  }
}
