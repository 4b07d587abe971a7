import { EsgError } from "../model/errors.ts";
import type { Batch, Store } from "../store/store.ts";
import { describeWorld } from "./describe.ts";
import { Files } from "./files/files.ts";
import { Access, type Grants } from "./grants.ts";
import { Journal } from "./journal.ts";
import { Ledger } from "./ledger.ts";
import { checkTools, type Tool } from "./tools.ts";
import type { ModuleSource, Pass, PassOptions } from "./types.ts";
import { Walk } from "./walk.ts";
import type { World } from "./world.ts";

export type { Grants } from "./grants.ts";
export type { Tool, ToolContext } from "./tools.ts";

export interface EffectsOptions {
  root: string;
  tools?: Readonly<Record<string, Tool>>;
  allow?: Grants;
  /** Files and folders that no grant opens, such as a store kept outside `.esg`. */
  hidden?: readonly string[];
  /** How many tool calls and requests one step may make. */
  toolCalls?: number;
  modules: ModuleSource;
}

const DEFAULT_CALL_LIMIT = 10_000;

/** The outside world of one workspace: its grants, tools, files and journal. */
export class Effects {
  #world: World;
  readonly #allow: Grants;
  #watched: ReadonlySet<string> = new Set();
  /** Set in a fork, where every pass is a trial. */
  #forkTrial: PassOptions["trial"];

  static async open(store: Store, options: EffectsOptions): Promise<Effects> {
    const { root, allow = {}, hidden, toolCalls: callLimit = DEFAULT_CALL_LIMIT, modules } = options;
    const access = new Access(root, allow, hidden);
    const tools = checkTools(options.tools);
    const ledger = new Ledger(store);
    const journal = await Journal.open(ledger);
    return new Effects({ journal, access, tools, modules, files: new Files(ledger, access), callLimit }, allow);
  }

  private constructor(world: World, allow: Grants) {
    this.#world = world;
    this.#allow = allow;
  }

  /** Makes this a fork of `parent`, before its first pass: it uses the parent's journal, and writes no file. */
  join(parent: Effects, approve: NonNullable<PassOptions["trial"]>["approve"]): void {
    const { journal, files } = parent.#world;
    this.#world = { ...this.#world, journal, files };
    const inherited = parent.#forkTrial?.approve;
    this.#forkTrial = {
      approve: async (call) => ((await inherited?.(call)) ?? true) && Boolean(await approve?.(call)),
    };
  }

  beforeOnce(listener: World["beforeOnce"]): void {
    // In place, since a pass that is under way holds the world.
    Object.assign(this.#world, { beforeOnce: listener });
  }

  async hasOnceCalls(stepKey: string): Promise<boolean> {
    const entries = await this.#world.journal.entries(stepKey);
    return entries.values().some(({ effect, state }) => effect === "once" && state !== "failed");
  }

  pass(given: PassOptions = {}): Pass {
    const options = this.#forkTrial && !given.trial ? { ...given, trial: this.#forkTrial } : given;
    const walk = new Walk(this.#world, options);
    if (!options.trial) this.#watched = walk.files.watched;
    return walk;
  }

  /** Makes the recorded reads of a tool's resource, or of a URL's origin, stale. */
  async invalidate(resource: string): Promise<void> {
    if (typeof resource !== "string") {
      throw new EsgError(
        "bad-resource",
        'Name what has changed: a tool\'s resource ("tools" if it names none), or a URL.',
      );
    }
    const origins = /^https?:\/\//i.test(resource) ? [resource] : [`http://${resource}`, `https://${resource}`];
    const names = new Set([resource]);
    for (const text of origins) {
      const url = URL.parse(text);
      if (url && (text === resource || this.#world.access.canFetch(url))) names.add(url.origin);
    }
    for (const name of names) await this.#world.journal.invalidate(name);
  }

  /** Prompt text: the tools, with their types, and the grants. */
  describe(): string {
    return describeWorld(this.#world.tools, this.#allow);
  }

  /** The files and folders that the last pass depended on. Some may not exist. */
  watchedPaths(): string[] {
    return [...new Set([...this.#watched, ...this.#world.modules.paths()])];
  }

  /** The blobs that the journal and the originals of files need. Those of tapes are given by `blobsOfTape`. */
  async blobsInUse(): Promise<Set<string>> {
    const { journal, files } = this.#world;
    const hashes = new Set(journal.ledger.unsavedBlobs());
    await journal.addBlobsTo(hashes);
    await files.addBlobsTo(hashes);
    return hashes;
  }

  /** Forgets the journals of all other steps, but never an outside write. Call it before `blobsInUse`. */
  prune(liveStepKeys: Iterable<string>, batch: Batch): Promise<void> {
    return this.#world.journal.prune(new Set(liveStepKeys), batch);
  }
}
