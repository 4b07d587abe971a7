/** What a workspace remembers of a job, so that a second delivery goes on where the first stopped. */
import { Batch, type Store } from "../store/store.ts";
import type { FixProgress } from "./fix-job.ts";
import type { JobHold, JobOutcome } from "./types.ts";

const JOBS = "jobs";

interface Progress {
  /** The job's id in the queue. */
  job: string;
  /** Its program is loaded. Loading it again would undo the patches or the agent's edits made since. */
  begun?: boolean;
  /** The step that it replays has finished. */
  replayed?: boolean;
  /** The calls that it approves, denies or settles. */
  deciding?: string[];
  fix?: FixProgress;
  outcome?: JobOutcome;
}

export class Receipt {
  /** An earlier delivery has begun the job. */
  readonly wasBegun: boolean;
  /** The workspace's other jobs that wait for a person, by their id in the queue. */
  readonly heldJobs: ReadonlyMap<string, JobHold>;
  readonly #store: Store;
  readonly #key: string;
  /** Goes with the next commit. */
  #batch: Batch;
  #progress: Progress;

  /** The receipts of jobs that cannot be delivered again are dropped. */
  static async open(
    store: Store,
    job: string,
    nonce: string,
    isOver: (job: string) => Promise<boolean>,
  ): Promise<Receipt> {
    let own: Progress = { job };
    const batch = new Batch();
    const held = new Map<string, JobHold>();
    for (const [key, text] of await store.list(JOBS)) {
      const progress = JSON.parse(text) as Progress;
      if (key === nonce) own = progress;
      else if (await isOver(progress.job)) batch.delete(JOBS, key);
      else if (progress.outcome?.hold) held.set(progress.job, progress.outcome.hold);
    }
    return new Receipt(store, nonce, own, batch, held);
  }

  private constructor(store: Store, key: string, progress: Progress, batch: Batch, held: Map<string, JobHold>) {
    this.wasBegun = progress.begun === true;
    this.heldJobs = held;
    this.#store = store;
    this.#key = key;
    this.#progress = progress;
    this.#batch = batch;
  }

  get progress(): Readonly<Progress> {
    return this.#progress;
  }

  /** `commit` is for a change that must be stored together with something else. */
  note(change: Partial<Progress>, commit = (batch: Batch): Promise<void> => this.#store.commit(batch)): Promise<void> {
    this.#progress = { ...this.#progress, ...change };
    const batch = this.#batch.put(JOBS, this.#key, JSON.stringify(this.#progress));
    this.#batch = new Batch();
    return commit(batch);
  }
}
