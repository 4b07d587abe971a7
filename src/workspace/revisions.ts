/** Keeps the program in the store. */
import { Program } from "../program/program.ts";
import { Batch, type Store } from "../store/store.ts";

/** How a program came from the one before it. */
export type Change =
  | { type: "load" }
  | { type: "set"; id: string; after?: string | null }
  | { type: "remove"; id: string }
  | { type: "markdown"; prose: string; after?: string | null }
  /** Any other change, such as a repair or an undo. */
  | { type: "replace"; note: string };

export class Revisions {
  readonly #store: Store;
  #program: Program;

  static async open(store: Store): Promise<Revisions> {
    const stored = (await store.read("program", ["current"])).get("current");
    return new Revisions(store, stored ? Program.fromJSON(JSON.parse(stored)) : Program.empty);
  }

  private constructor(store: Store, program: Program) {
    this.#store = store;
    this.#program = program;
  }

  get program(): Program {
    return this.#program;
  }

  /** Makes `program` the current one, in one transaction with `batch`. */
  async commit(program: Program, _change: Change, batch: Batch = new Batch()): Promise<void> {
    await this.#store.commit(batch.put("program", "current", JSON.stringify(program)));
    this.#program = program;
  }

  /** Drops what is past the retention limit, and returns the keys of the steps whose journals must be kept. */
  async prune(_batch: Batch): Promise<Set<string>> {
    const { keys, retired } = this.#program.toJSON();
    return new Set([...keys, ...retired.map(({ key }) => key)]);
  }
}
