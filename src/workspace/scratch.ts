/** A workspace that starts from a store's content and keeps its own changes in memory. Guarded by test/frontends/cli/read-only.test.ts. */

import { checkOptions } from "../engine/options.ts";
import type { WorkspaceOptions } from "../engine/types.ts";
import { openStore } from "../store/open.ts";
import { OverlayStore } from "../store/overlay.ts";
import type { Store } from "../store/store.ts";
import { Workspace } from "./workspace.ts";

/** Unlike a fork's overlay, it is the only user of its base, and closes it. */
class ScratchStore extends OverlayStore {
  readonly #base: Store;

  constructor(base: Store) {
    super(base);
    this.#base = base;
  }

  override close(): Promise<void> {
    return this.#base.close();
  }
}

/**
 * Opens a workspace for inspection only. It must not be run, because its calls would not be recorded in the real store.
 */
export async function openScratchWorkspace(options: WorkspaceOptions): Promise<Workspace> {
  checkOptions(options);
  const store = new ScratchStore(await openStore(options.store, { name: options.name, waitMs: options.waitMs }));
  try {
    return await Workspace.openOn(store, options);
  } catch (error) {
    await store.close();
    throw error;
  }
}
