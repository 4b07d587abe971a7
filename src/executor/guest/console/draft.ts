/**
 * Text that waits for the state of promises, which JavaScript shows only to a microtask.
 *
 * Everything else is formatted at once, so later changes to it do not show. A promise leaves a mark in the text,
 * and so does every object around it, because where an object's lines break depends on the width of its entries.
 */
import type { Context, Internals } from "esg:inspect-port";
import type { ConsoleHooks } from "./methods.ts";
import { isBuiltIn, isPrototypeOfBuiltIn } from "./types.ts";

/** Unicode sets these two aside for a program's inner use. */
const OPEN = "\ufdd0";
const CLOSE = "\ufdd1";
const MARK = new RegExp(`${OPEN}(\\d+)${CLOSE}`, "g");

export const UNKNOWN_STATE = "<state unknown>";

type Layout = Internals["reduceToSingleString"];

export class ConsoleDraft {
  readonly #parts: (() => string)[] = [];
  readonly #nativeThen: unknown;
  readonly #onRejected: ConsoleHooks["rejected"];
  #waiting = false;

  constructor(nativeThen: unknown, onRejected?: ConsoleHooks["rejected"]) {
    this.#onRejected = onRejected;
    this.#nativeThen = nativeThen;
  }

  get complete(): boolean {
    return !this.#waiting;
  }

  markPromise(context: Context, promise: object, format: (context: Context, result: unknown) => string): string {
    context.circular ??= new Map();
    const inside = { ...context, seen: [...context.seen], indentationLvl: context.indentationLvl + 2 };
    let outcome: { rejected: boolean; result: unknown } | undefined;
    let text = context.stylize("<pending>", "special");
    let isRead = false;
    const watching = watch(promise, this.#nativeThen, (rejected, result) => {
      outcome = { rejected, result };
      if (rejected) this.#onRejected?.(promise, result, isRead);
    });
    if (!watching) return context.stylize(UNKNOWN_STATE, "special");
    const read = (): void => {
      isRead = true;
      if (outcome === undefined) return;
      text = outcome.rejected ? `${context.stylize("<rejected>", "special")} ` : "";
      try {
        text += format(inside, outcome.result);
      } catch {
        // The call that could have thrown this has returned.
        text += "<Inspection threw>";
      }
    };
    // A promise that has settled answers ahead of this microtask, and one that settles later answers behind it.
    this.#waiting = true;
    void Promise.resolve().then(read);
    return this.#mark(() => this.render(text));
  }

  layOut(layout: Layout, ...[context, entries, base, braces, kind, depth, value]: Parameters<Layout>): string {
    if (this.#parts.length === 0 || !entries.some((entry) => entry.includes(OPEN))) {
      return layout(context, entries, base, braces, kind, depth, value);
    }
    const saved = { ...context };
    const labelled = context.circular?.has(value);
    return this.#mark(() => {
      // A promise's result may turn out to lead back to this object.
      const cycle = labelled ? undefined : saved.circular?.get(value);
      const label = cycle === undefined ? base : `${saved.stylize(`<ref *${cycle}>`, "special")} ${base}`.trimEnd();
      return layout(saved, entries.map(this.render), label, braces, kind, depth, value);
    });
  }

  /** A result may hold more promises, each level of which takes another microtask. */
  whenComplete(done: () => void): void {
    if (this.complete) {
      done();
      return;
    }
    this.#waiting = false;
    void Promise.resolve().then(() => this.whenComplete(done));
  }

  readonly render = (text: string): string =>
    this.#parts.length === 0 ? text : text.replace(MARK, (mark, index: string) => this.#take(Number(index)) ?? mark);

  /** Once only, so that a string which looks like a mark cannot lead in a circle. */
  #take(index: number): string | undefined {
    const part = this.#parts[index];
    delete this.#parts[index];
    return part?.();
  }

  #mark(part: () => string): string {
    return `${OPEN}${this.#parts.push(part) - 1}${CLOSE}`;
  }
}

/**
 * Gives false where the promise cannot be watched without running the step's code.
 *
 * `then` constructs a promise of the same class: a subclass would notice, and V8 refuses it across contexts.
 * So a plain promise is given to its own context's `then`, and any other has its constructor hidden for the call.
 */
function watch(promise: object, nativeThen: unknown, settled: (rejected: boolean, result: unknown) => void): boolean {
  if (Object.hasOwn(promise, "constructor")) return false;
  const prototype = Object.getPrototypeOf(promise);
  const own = nativeThen ?? Object.getOwnPropertyDescriptor(prototype, "then")?.value;
  const plain = isPrototypeOfBuiltIn(prototype, "Promise") && isBuiltIn(own, "then");
  try {
    if (!plain) Object.defineProperty(promise, "constructor", { value: undefined, configurable: true });
    Reflect.apply(plain ? (own as () => void) : Promise.prototype.then, promise, [
      (value: unknown): void => settled(false, value),
      (reason: unknown): void => settled(true, reason),
    ]);
    return true;
  } catch {
    return false;
  } finally {
    if (!plain) Reflect.deleteProperty(promise, "constructor");
  }
}
