/**
 * Which workspaces of a store one server reaches, and what they are called there.
 *
 * Invariant: whatever name a model gives, it stands for the server's own workspace, one that the command line
 * shares with it, or one under its name. Guarded by test/frontends/mcp/workspaces.test.ts.
 */
import { EsgError } from "../../core/errors.ts";
import type { WorkspaceOptions } from "../../engine/types.ts";
import { listWorkspaces } from "../../store/open.ts";

/** Not "/", since a program's workspace is named after its path. */
const SEPARATOR = "::";

// With no ":" left in its second part, a stored name can be under one server's name only.
const encode = (name: string): string => name.replace(/[%:]/g, encodeURIComponent);
const decode = (name: string): string => name.replace(/%25|%3A/g, decodeURIComponent);

export class Reach {
  readonly own: string;
  readonly #store: string | undefined;
  /** Those that have the same name for the model and in the store. */
  readonly #granted: ReadonlySet<string>;
  readonly #log: (text: string) => void;

  constructor({ store, name = "default" }: WorkspaceOptions, shared: readonly string[], log: (text: string) => void) {
    this.own = name;
    this.#store = store;
    this.#granted = new Set([name, ...shared]);
    this.#log = log;
  }

  storedName(name: string): string {
    return this.#granted.has(name) ? name : this.own + SEPARATOR + encode(name);
  }

  /** The stored workspaces in reach, by the names that the model knows. */
  async list(): Promise<string[]> {
    return (await listWorkspaces(this.#store)).flatMap((stored) => {
      if (this.#granted.has(stored)) return stored;
      const name = decode(stored.slice(this.own.length + SEPARATOR.length));
      return this.storedName(name) === stored ? name : [];
    });
  }

  /** A new workspace under the name of an old one would lack its record of calls, and a model could repeat them. */
  async checkFree(name: string): Promise<void> {
    const stored = await listWorkspaces(this.#store);
    if (stored.includes(this.storedName(name)) || !stored.includes(name)) return;
    const quoted = JSON.stringify(name);
    this.#log(`Refused the workspace ${quoted}. If it is this server's, start the server with --workspace ${quoted}.`);
    throw new EsgError(
      "workspace-out-of-reach",
      `This server may not use the name ${quoted}. Choose another. If you need earlier work under that name, ` +
        "tell the user: the server's log says how they can allow it.",
    );
  }
}
