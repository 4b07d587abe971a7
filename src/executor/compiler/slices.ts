/**
 * Notes where each function lies in a module's compiled text, and how that text differs once the function stands alone.
 * A stored function can then be cut out of its module (see cut.ts), where `Compiler.restored` would parse it again.
 *
 * Invariant: both give the same function. Guarded by test/executor/compiler/slices.test.ts.
 */
import type { AnyNode } from "acorn";
import type { Local } from "./bindings.ts";
import type { FunctionSlice, SliceEdit } from "./cut.ts";
import type { Emitter, Hole } from "./emitter.ts";

/** The compiled text between two marks gives way to `text`. */
type Replacement = [from: Hole, to: Hole, text: string];

interface NotedSlice extends Omit<FunctionSlice, "from" | "to" | "replaced"> {
  from: Hole;
  to: Hole;
  replaced: Replacement[];
}

export class SliceNotes {
  readonly #out: Emitter;
  readonly #slices: NotedSlice[] = [];
  /** The compiled offsets are known only at the end. */
  readonly #edits: (() => SliceEdit)[] = [];
  readonly #replaced = new Map<AnyNode, Replacement[]>();

  constructor(out: Emitter) {
    this.#out = out;
  }

  /** In a function that is restored without the scope of `local`, the source from `start` to `end` becomes `text`. */
  whereCaptured(local: Local, start: number, end: number, text: string): void {
    const [from, to] = [this.#out.insert(start), this.#out.insert(end)];
    this.#edits.push(() => [from.at, to.at, text, local.block?.start ?? 0]);
  }

  /** Likewise for `part` of a hole's text. */
  whereCapturedIn(local: Local, hole: Hole, part: string, text: string): void {
    this.#edits.push(() => {
      const from = hole.at + hole.text.indexOf(part);
      return [from, from + part.length, text, local.block?.start ?? 0];
    });
  }

  /** Runs `walk` over `part`, which becomes `text` where it is the class `root` that is restored. */
  whereRoot(root: AnyNode, part: AnyNode, text: string, walk: () => void): void {
    const replaced = this.#replaced.get(root) ?? [];
    this.#replaced.set(root, replaced);
    const from = this.#out.insert(part.start);
    walk();
    replaced.push([from, this.#out.insert(part.end), text]);
  }

  /** Called after the last of the function's text. `from` marks its parameters, or the start of a class. */
  close(node: AnyNode, from: Hole, facts: Pick<FunctionSlice, "code" | "opening" | "variables">): void {
    const replaced = this.#replaced.get(node) ?? [];
    this.#slices.push({ ...facts, start: node.start, from, to: this.#out.insert(node.end), replaced });
  }

  /** Called once the emitter has finished. */
  finish(): { slices: FunctionSlice[]; edits: SliceEdit[] } {
    const slices = this.#slices.map(
      ({ from, to, replaced, ...rest }): FunctionSlice => ({
        ...rest,
        from: from.at,
        to: to.at,
        replaced: replaced.map(([start, end, text]) => [start.at, end.at, text]),
      }),
    );
    return { slices, edits: this.#edits.map((edit) => edit()).sort(([a], [b]) => a - b) };
  }
}
