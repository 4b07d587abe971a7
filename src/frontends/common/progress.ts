/** Shows on standard error that a step is running. */
import type { RunEvent } from "../../core/report.ts";
import { paintError } from "../../render/paint.ts";
import { formatDuration, printableLine } from "../../render/text.ts";
import { note } from "./output.ts";

const FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const TICK_MS = 100;
/** Without a terminal, only a step that takes this long gets a line. */
const SLOW_MS = 2_000;
const CLEAR_LINE = "\r\x1b[K";

export class ProgressLine {
  #timer: NodeJS.Timeout | undefined;
  #drawn = false;
  #isPaused = false;
  #tail = "";
  /** Their reasons, by id. A step waits while those that it needs are rebuilt. */
  readonly #running = new Map<string, string>();
  #ahead: readonly string[] = [];

  /** For `onAhead`: the steps that run beside the one whose turn it is. */
  readonly showAhead = (ids: readonly string[]): void => {
    this.#ahead = ids;
  };

  follow(event: RunEvent): void {
    if (event.type === "output") {
      this.output(event.text);
      return;
    }
    this.stop();
    if (event.type === "step-start") this.#running.set(event.id, event.reason);
    else this.#running.delete(event.id);
    this.#resume();
  }

  /** Keeps the line off the screen while `task` has it, as for a question. */
  async pause<T>(task: () => Promise<T>): Promise<T> {
    this.stop();
    this.#isPaused = true;
    try {
      return await task();
    } finally {
      this.#isPaused = false;
      this.#resume();
    }
  }

  #resume(): void {
    const innermost = [...this.#running].at(-1);
    if (innermost && !this.#isPaused) this.start(...innermost);
  }

  start(id: string, reason: string): void {
    this.stop();
    const { stderr } = process;
    if (!stderr.isTTY || process.env.TERM === "dumb") {
      const beside = (): string => (this.#ahead.length > 0 ? `, and beside it ${this.#ahead.join(", ")}` : "");
      this.#timer = setTimeout(() => note(printableLine(`… ${id} is running (${reason})${beside()}`)), SLOW_MS).unref();
      return;
    }
    const started = performance.now();
    let tick = 0;
    this.#timer = setInterval(() => {
      const latest = this.#tail.trimEnd().split("\n").at(-1) || reason;
      const ids = [id, ...this.#ahead].join(", ");
      const text = `${FRAMES[tick++ % FRAMES.length]} ${ids}  ${formatDuration(performance.now() - started)}  ${latest}`;
      // With wrapping off, wide characters cannot spill onto a line that would not be cleared.
      stderr.write(
        `${CLEAR_LINE}\x1b[?7l${paintError("dim", printableLine(text, (stderr.columns || 80) - 1))}\x1b[?7h`,
      );
      this.#drawn = true;
    }, TICK_MS).unref();
  }

  /** The step printed something. Its latest line is shown. */
  output(text: string): void {
    this.#tail = (this.#tail + text).slice(-1000);
  }

  stop(): void {
    clearInterval(this.#timer);
    if (this.#drawn) process.stderr.write(CLEAR_LINE);
    this.#drawn = false;
    this.#tail = "";
  }
}
