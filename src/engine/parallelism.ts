/** What a workspace has for running steps at the same time: its bounds, and the sandboxes beside its own. */
import type { Version } from "../core/state.ts";
import { OverlayStore } from "../store/overlay.ts";
import type { Store } from "../store/store.ts";
import type { Cores } from "./cores.ts";
import type { Runner } from "./runner.ts";

export interface ParallelismOptions {
  jobs: number;
  /** A workspace and its forks share them. */
  cores: Cores;
  isFork: boolean;
  store: Store;
  newRunner(store: Store): Runner;
}

export class Parallelism {
  readonly jobs: number;
  readonly cores: Cores;
  readonly isFork: boolean;
  /** The workspace's store, and on top of it the values of steps that have finished ahead of their turn. */
  readonly store: OverlayStore;
  /** For tests: even tiny steps run ahead of their turn, and as far as they can before the walk goes on. */
  isEager = false;
  readonly #newRunner: (store: Store) => Runner;
  /** The one that was used last comes last. */
  readonly #idle: Runner[] = [];

  constructor({ jobs, cores, isFork, store, newRunner }: ParallelismOptions) {
    [this.jobs, this.cores, this.isFork] = [jobs, cores, isFork];
    this.store = new OverlayStore(store);
    this.#newRunner = newRunner;
  }

  get hasIdleRunner(): boolean {
    return this.#idle.length > 0;
  }

  /** How much of these values the best runner would have to load. */
  bytesToLoad(versions: readonly Version[]): number {
    return (this.#findBest(versions) ?? this.#newRunner(this.store)).bytesToLoad(versions);
  }

  takeRunner(versions: readonly Version[]): Runner {
    const best = this.#findBest(versions);
    if (best) this.#idle.splice(this.#idle.indexOf(best), 1);
    return best ?? this.#newRunner(this.store);
  }

  giveBack(runner: Runner): void {
    this.#idle.push(runner);
  }

  /** Ends a walk. One sandbox for each further core is kept, as the next edit may need the values that it has loaded. */
  async trim(kept: number = this.isFork ? 0 : this.cores.count - 1): Promise<void> {
    this.store.changes.blobs.clear();
    this.store.changes.documents.clear();
    await Promise.all(this.#idle.splice(0, Math.max(0, this.#idle.length - kept)).map((runner) => runner.close()));
  }

  #findBest(versions: readonly Version[]): Runner | undefined {
    const sizes = this.#idle.map((runner) => runner.bytesToLoad(versions));
    return this.#idle[sizes.lastIndexOf(Math.min(...sizes))];
  }
}
