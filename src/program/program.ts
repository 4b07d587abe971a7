import { createRequire } from "node:module";
import { EsgError } from "../core/errors.ts";
import type { Step } from "../core/step.ts";
import { findRetired, matchSteps, newKey, type RemovedStep, retire, toStep } from "./identity.ts";
import type { InsertionPoint, ProgramCell, ProgramLayout } from "./layout.ts";
import { checkProgramSize, checkStepSize, MAX_ID_CHARS } from "./limits.ts";
import { isPositional, MarkedFile } from "./marked-file.ts";
import { checkId } from "./markers.ts";
import { type Split, SplitScript } from "./split-script.ts";
import { StepIndex } from "./step-index.ts";
import { toSource } from "./text.ts";

export type { ProgramCell } from "./layout.ts";

export interface ProgramJSON {
  readonly text: string;
  readonly split: Split | false;
  readonly keys: readonly string[];
  readonly retired: readonly RemovedStep[];
}

export interface Placement {
  /** The step to follow, or null to go first. */
  readonly after?: string | null | undefined;
}

/** A program's text and its steps. Immutable: an edit gives a new program that shares the `Step`s that it left alone. */
export class Program {
  static readonly empty: Program = new Program(
    MarkedFile.read("", () => []),
    [],
  );

  readonly #layout: ProgramLayout;
  readonly #retired: readonly RemovedStep[];
  #index: StepIndex | undefined;

  private constructor(layout: ProgramLayout, retired: readonly RemovedStep[], index?: StepIndex) {
    this.#layout = layout;
    this.#retired = retired;
    this.#index = index;
  }

  static fromJSON({ text, split, keys, retired }: ProgramJSON): Program {
    const layout = split
      ? SplitScript.restore(text, split, keys)
      : MarkedFile.read(text, (drafts) =>
          drafts.map(({ id, source }, at) => ({ id, source, key: keys[at] ?? newKey() })),
        );
    return new Program(layout, retired);
  }

  toJSON(): ProgramJSON {
    const split = this.#layout instanceof SplitScript && this.#layout.split;
    return { text: this.text, split, keys: this.steps.map((step) => step.key), retired: this.#retired };
  }

  get text(): string {
    return this.#layout.text;
  }

  /** In the order that they run. */
  get steps(): readonly Step[] {
    return this.#layout.steps;
  }

  get cells(): readonly ProgramCell[] {
    return this.#layout.cells;
  }

  /** Whether each top-level statement is a step. */
  get split(): boolean {
    return this.#layout instanceof SplitScript;
  }

  /** The program with this text, whose steps keep the keys that they have here. `split` is off unless it is given. */
  load(text: string, { split = false }: { split?: boolean | undefined } = {}): Program {
    checkText(text, "A program");
    checkProgramSize(text.length);
    if (split === this.split && text === this.text) return this;
    if (split) return this.#succeededBy(SplitScript.read(text, this.#identified(), this.#retired));
    return this.#succeededBy(
      MarkedFile.read(text, (drafts) => {
        const matches = matchSteps(drafts, this.#identified(), this.#retired);
        return drafts.map(({ id, source }, at) => toStep(id, source, matches[at]));
      }),
    );
  }

  /** -1 if there is no such step. */
  indexOf(id: string): number {
    if (this.steps.length === 0) return -1;
    this.#index ??= new StepIndex(this.steps);
    return this.#index.find(this.steps, id);
  }

  step(id: string): Step {
    return this.steps[this.#require(id)] as Step;
  }

  /** The line of the file, from 1, on which the step's source starts. */
  lineOf(id: string): number {
    return this.#layout.lineOf(this.#require(id));
  }

  /** A free id for a step at the end. */
  nextId(): string {
    let position = this.steps.length + 1;
    while (this.indexOf(`step_${position}`) >= 0) position++;
    return `step_${position}`;
  }

  /**
   * Edits the step in place, or adds it at the end; with `after`, it is added or moved there.
   * `key` gives a new step the identity of one that was dropped.
   */
  set(id: string, code: string, { after, key }: Placement & { key?: string | undefined } = {}): Program {
    checkId(id);
    checkText(code, `The code of step "${id}"`);
    checkStepSize(id, code.length);
    const source = toSource(code);
    const place = after === undefined ? undefined : this.#placeAfter(after);
    const index = this.indexOf(id);
    const old = this.steps[index];
    if (old) {
      if (old.source === source && place === undefined) return this;
      const layout = this.#layout.replace(index, toStep(id, source, old), place);
      // A script that did not parse has just been mended, and its statements come out of retirement.
      if (this.#isUnparsed()) return this.load(layout.text, { split: true });
      return this.split ? this.#succeededBy(layout) : new Program(layout, this.#retired, this.#index);
    }

    const holder = key === undefined ? undefined : this.steps.find((step) => step.key === key);
    if (holder) {
      throw new EsgError("key-in-use", `Step "${id}" cannot take over from "${holder.id}". Remove that step first.`);
    }
    const naming = isPositional(id) ? "numbered" : "chosen";
    const inherited = key ?? findRetired(this.#retired, { id, source, naming })?.key;
    const layout = this.#layout.insert({ id, source, key: inherited ?? newKey() }, place ?? "last");
    if (this.split) return this.#succeededBy(layout);
    const retired = inherited ? this.#retired.filter((entry) => entry.key !== inherited) : this.#retired;
    const hint = typeof place === "number" ? place + 1 : place === "first" ? 0 : this.steps.length;
    return new Program(layout, retired, this.#index?.adding(layout.steps, id, hint));
  }

  remove(id: string): Program {
    const layout = this.#layout.remove(this.#require(id));
    if (this.split) return this.#succeededBy(layout);
    return new Program(layout, retire(this.#retired, [this.step(id)]), this.#index);
  }

  addMarkdown(prose: string, { after }: Placement = {}): Program {
    checkText(prose, "Markdown");
    checkProgramSize(prose.length);
    const layout = this.#layout.addMarkdown(prose, after === undefined ? "last" : this.#placeAfter(after));
    return new Program(layout, this.#retired, this.#index);
  }

  #isUnparsed(): boolean {
    return this.#layout instanceof SplitScript && this.#layout.split.whole;
  }

  /** The steps whose identity is worth passing on. */
  #identified(): readonly Step[] {
    return this.#isUnparsed() ? [] : this.steps;
  }

  #succeededBy(layout: ProgramLayout): Program {
    const live = new Set(layout.steps.map((step) => step.key));
    const isGone = ({ key }: { key: string }): boolean => !live.has(key);
    return new Program(layout, retire(this.#retired.filter(isGone), this.#identified().filter(isGone)));
  }

  #placeAfter(id: string | null): InsertionPoint {
    return id === null ? "first" : this.#require(id);
  }

  #require(id: string): number {
    const index = this.indexOf(id);
    if (index >= 0) return index;
    const wanted = String(id).slice(0, MAX_ID_CHARS);
    throw new EsgError("unknown-step", `There is no step ${JSON.stringify(wanted)}. ${suggest(wanted, this.steps)}`);
  }
}

function checkText(text: unknown, what: string): void {
  if (typeof text === "string") return;
  throw new EsgError("invalid-source", `${what} must be a string, not ${text === null ? "null" : typeof text}.`);
}

function suggest(wanted: string, steps: readonly Step[]): string {
  if (steps.length === 0) return "The program has no steps.";
  const { distance }: typeof import("fastest-levenshtein") = createRequire(import.meta.url)("fastest-levenshtein");
  const typed = wanted.toLowerCase();
  let best = { id: "", edits: Math.max(2, typed.length / 3) + 0.5 };
  for (const { id } of steps) {
    const known = id.toLowerCase();
    const edits = Math.min(distance(typed, known), typed !== "" && known.includes(typed) ? 2 : Infinity);
    if (edits < best.edits) best = { id, edits };
  }
  return `${best.id && `Did you mean "${best.id}"? `}"esg status" lists the steps.`;
}
