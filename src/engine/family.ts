/**
 * Decides when the calls of a workspace and its forks are served. Each member serves its own in order. Forks work at the
 * same time for as long as they change nothing outside; one that is about to goes on alone, once the others have ended
 * their calls or have come as far.
 *
 * Invariant: no member works while another changes something outside. Guarded by test/workspace/history/forks-together.test.ts.
 */
import type { ForkTurn } from "../effects/types.ts";
import { Cores } from "./cores.ts";

interface Task {
  readonly member: object;
  readonly isShared: boolean;
  state: "queued" | "sharing" | "parked" | "alone";
  /** Resolves when it may start, and then anew when it may go on alone. */
  gate: PromiseWithResolvers<void>;
  /** `#aloneCount` when it started, or was last told of others. */
  seen: number;
}

export class Family {
  readonly cores = new Cores();
  readonly #jobs: number;
  /** In the order of the calls. */
  readonly #tasks = new Set<Task>();
  /** How many tasks have stopped sharing. */
  #aloneCount = 0;

  constructor(jobs: number) {
    this.#jobs = jobs;
  }

  /** Without `isShared`, the work waits for every call made before it, and every later one waits for it. */
  enqueue<T>(member: object, isShared: boolean, work: () => T | Promise<T>): Promise<T> {
    const task: Task = { member, isShared, state: "queued", gate: Promise.withResolvers(), seen: 0 };
    const result = task.gate.promise.then(work);
    this.#tasks.add(task);
    this.#advance();
    return result.finally(() => {
      this.#tasks.delete(task);
      task.gate.resolve();
      this.#advance();
    });
  }

  turnOf(member: object): ForkTurn {
    return {
      goAlone: async () => {
        const task = this.#tasks.values().find((one) => one.member === member && one.state !== "queued");
        if (!task || task.state === "alone") return false;
        if (task.state === "sharing") {
          [task.state, task.gate] = ["parked", Promise.withResolvers()];
          this.#advance();
        }
        await task.gate.promise;
        return task.seen < this.#aloneCount - 1;
      },
    };
  }

  #advance(): void {
    const started: Task[] = [];
    for (const task of this.#tasks) {
      if (task.state === "alone") return;
      if (task.state !== "queued") started.push(task);
      else if (!task.isShared) break;
    }
    const parked = started.filter(({ state }) => state === "parked");
    if (parked[0] && parked.length === started.length) {
      this.#aloneCount++;
      this.#open(parked[0], "alone");
    }
    if (parked.length > 0) return;

    const busy = new Set(started.map(({ member }) => member));
    for (const task of this.#tasks) {
      if (!task.isShared && busy.size === 0) this.#open(task, "alone");
      if (!task.isShared || busy.size >= this.#jobs) return;
      if (busy.has(task.member)) continue;
      busy.add(task.member);
      task.seen = this.#aloneCount;
      this.#open(task, "sharing");
    }
  }

  #open(task: Task, state: Task["state"]): void {
    task.state = state;
    task.gate.resolve();
  }
}
