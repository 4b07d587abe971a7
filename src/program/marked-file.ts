/**
 * A program whose steps start at `// %%` markers.
 *
 * Invariant: reading `text` again gives the same ids and sources, though an edit does not read it.
 * Guarded by test/program/round-trip.test.ts.
 */
import { EsgError } from "../core/errors.ts";
import type { Step } from "../core/step.ts";
import type { StepDraft } from "./identity.ts";
import type { InsertionPoint, ProgramCell, ProgramLayout } from "./layout.ts";
import { checkProgramSize, checkStepCount, checkStepSize } from "./limits.ts";
import { checkId, endsOpen, findMarkers, withTitle } from "./markers.ts";
import {
  countLineEnds,
  endLine,
  endOpening,
  fromComments,
  hasCode,
  lineEndOf,
  prefaceOf,
  toComments,
  toSource,
  withLineEnds,
} from "./text.ts";

/** A cell's exact text. */
interface Block<S = Step> {
  /** The marker line; "" for code before the first marker. */
  readonly head: string;
  readonly body: string;
  /** Absent for prose. */
  readonly step: S | undefined;
  /** Its id comes from its position. */
  readonly unnamed: boolean;
}

/** What is the same throughout a run of edits. */
interface Frame {
  /** The byte order mark, shebang and comments before the first cell. */
  readonly preface: string;
  readonly eol: string;
}

const POSITIONAL_ID = /^step_\d+$/;
const sizeOf = (block: Block | undefined): number => (block ? block.head.length + block.body.length : 0);

function readBlocks(text: string): { preface: string; blocks: Block<StepDraft>[] } {
  let preface = prefaceOf(text);
  const rest = text.slice(preface.length);
  const markers = findMarkers(rest);
  const lineAt = (offset: number): number => countLineEnds(preface + rest.slice(0, offset)) + 1;
  const blocks: Block<StepDraft>[] = [];
  const starts = new Map<string, { offset: number; unnamed: boolean }>();

  const addStep = (offset: number, head: string, title: string, body: string): void => {
    const unnamed = title === "";
    const id = unnamed ? `step_${starts.size + 1}` : title;
    if (!/^\w{1,40}$/.test(id)) checkId(id, () => lineAt(offset));
    checkStepSize(id, body.length);
    checkStepCount(starts.size + 1);
    const earlier = starts.get(id);
    if (earlier) {
      const cause = unnamed || earlier.unnamed ? " A step without an id is named after its position." : "";
      throw new EsgError(
        "duplicate-step",
        `The steps on line ${lineAt(earlier.offset)} and line ${lineAt(offset)} are both "${id}".${cause} Give one of them another id.`,
      );
    }
    starts.set(id, { offset, unnamed });
    const naming = unnamed ? "derived" : isPositional(id) ? "numbered" : "chosen";
    blocks.push({ head, body, step: { id, source: toSource(body), naming }, unnamed });
  };

  const opening = rest.slice(0, markers[0]?.start);
  checkStepSize("step_1", opening.length);
  const opensWithCode = hasCode(opening);
  if (opensWithCode) addStep(0, "", "", opening);
  markers.forEach((marker, index) => {
    const head = rest.slice(marker.start, marker.end);
    const body = rest.slice(marker.end, markers[index + 1]?.start);
    if (marker.isProse) blocks.push({ head, body, step: undefined, unnamed: false });
    else addStep(marker.start, head, marker.title, body);
  });
  if (!opensWithCode) preface += opening;
  return { preface, blocks };
}

export function isPositional(id: string): boolean {
  return POSITIONAL_ID.test(id);
}

export class MarkedFile implements ProgramLayout {
  readonly steps: readonly Step[];
  readonly #frame: Frame;
  readonly #blocks: readonly Block[];
  readonly #size: number;
  /** The steps that leave a template literal or comment open, which text further down could close. */
  #open: readonly Step[] | undefined;
  #text: string | undefined;
  #cells: readonly ProgramCell[] | undefined;
  #lines: readonly number[] | undefined;

  private constructor(frame: Frame, blocks: readonly Block[], steps: readonly Step[], size: number) {
    this.#frame = frame;
    this.#blocks = blocks;
    this.steps = steps;
    this.#size = size;
  }

  /** `identify` gives each step that was found its key. */
  static read(text: string, identify: (drafts: readonly StepDraft[]) => readonly Step[]): MarkedFile {
    const { preface, blocks } = readBlocks(text);
    const steps = identify(blocks.flatMap((block) => block.step ?? []));
    let next = 0;
    const identified = blocks.map((block) => ({ ...block, step: block.step && steps[next++] }));
    const file = new MarkedFile({ preface, eol: lineEndOf(text) }, identified, steps, text.length);
    file.#text = text;
    return file;
  }

  get text(): string {
    if (this.#text === undefined) {
      const { preface, eol } = this.#frame;
      const last = this.#blocks.length - 1;
      const parts = this.#blocks.map(({ head, body }, at) => (at < last ? endLine(head + body, eol) : head + body));
      this.#text = (last < 0 ? preface : endOpening(preface, eol)) + parts.join("");
    }
    return this.#text;
  }

  get cells(): readonly ProgramCell[] {
    if (this.#cells === undefined) {
      const { preface, eol } = this.#frame;
      let next = countLineEnds(endOpening(preface, eol)) + 1;
      this.#cells = this.#blocks.map(({ head, body, step }): ProgramCell => {
        const line = head === "" ? next : next + 1;
        next = line + countLineEnds(endLine(body, eol));
        return step
          ? { kind: "code", id: step.id, source: step.source, line }
          : { kind: "markdown", source: fromComments(body), line };
      });
    }
    return this.#cells;
  }

  lineOf(index: number): number {
    this.#lines ??= this.cells.filter((cell) => cell.kind === "code").map((cell) => cell.line);
    return this.#lines[index] ?? 1;
  }

  insert(step: Step, place: InsertionPoint): MarkedFile {
    checkStepCount(this.steps.length + 1);
    const block = { head: this.#markerFor(step.id), body: this.#bodyFor(step), step, unnamed: false };
    return this.#edit(undefined, block, place);
  }

  replace(index: number, step: Step, place?: InsertionPoint): MarkedFile {
    const old = this.#blocks[this.#blockOf(index)] as Block;
    if (step === old.step) return this.#edit(index, old, place);
    // Without a marker, these would be taken for the file's preface.
    const needsHead = old.head === "" && (prefaceOf(step.source) !== "" || !hasCode(step.source));
    const head = needsHead ? this.#markerFor(step.id) : endLine(old.head, this.#frame.eol);
    const blankLines = /[\r\n].*/s.exec(old.body.slice(old.body.trimEnd().length))?.[0];
    const body = this.#bodyFor(step, blankLines);
    return this.#edit(index, { head, body, step, unnamed: old.unnamed && !needsHead }, place);
  }

  remove(index: number): MarkedFile {
    return this.#edit(index, undefined, undefined);
  }

  addMarkdown(prose: string, place: InsertionPoint): MarkedFile {
    const body = withLineEnds(`${toComments(prose)}\n`, this.#frame.eol);
    return this.#edit(undefined, { head: this.#markerFor("[markdown]"), body, step: undefined, unnamed: false }, place);
  }

  #markerFor(title: string): string {
    return `// %% ${title}${this.#frame.eol}`;
  }

  #bodyFor({ id, source }: Step, ending = this.#frame.eol): string {
    const [marker] = findMarkers(source);
    if (marker) {
      const line = countLineEnds(source.slice(0, marker.start)) + 1;
      throw new EsgError(
        "marker-in-step",
        `Line ${line} of step "${id}" is a "// %%" marker, which would start another step. Remove that line, or add each step by itself.`,
      );
    }
    const body = source === "" ? "" : withLineEnds(source, this.#frame.eol) + ending;
    checkStepSize(id, body.length);
    return body;
  }

  /** Only prose can put a step's block further on than its index. */
  #blockOf(index: number): number {
    let at = index;
    while (at < this.#blocks.length && this.#blocks[at]?.step !== this.steps[index]) at++;
    return at;
  }

  /** Takes out the step at `index`, and puts `added` at `place`, or else where that step was. */
  #edit(index: number | undefined, added: Block | undefined, place: InsertionPoint | undefined): MarkedFile {
    const from = index === undefined ? undefined : { step: index, block: this.#blockOf(index) };
    const to = place === undefined || place === index ? from : this.#locate(place);
    const blocks = relocate(this.#blocks, from?.block, to?.block, added);
    const steps = relocate(this.steps, from?.step, to?.step, added?.step);
    let size = this.#size + sizeOf(added) - sizeOf(from && this.#blocks[from.block]);

    if (to !== from || added === undefined) {
      const start = from && to ? (from.block < to.block ? from : to) : (from ?? to);
      size += this.#pin(blocks, start?.block ?? 0, start?.step ?? 0);
    }
    checkProgramSize(size);

    const file = new MarkedFile(this.#frame, blocks, steps, size);
    this.#open ??= this.steps.filter(isOpen);
    file.#open = this.#open.filter((step) => index === undefined || step !== this.steps[index]);
    if (added?.step && isOpen(added.step)) file.#open = [...file.#open, added.step];
    file.#checkOpenSteps();
    return file;
  }

  #locate(place: InsertionPoint): { step: number; block: number } {
    if (place === "first") return { step: 0, block: 0 };
    if (place === "last") return { step: this.steps.length, block: this.#blocks.length };
    return { step: place + 1, block: this.#blockOf(place) + 1 };
  }

  /** Writes its id into the marker of each unnamed step that has moved. Gives the number of characters added. */
  #pin(blocks: Block[], firstBlock: number, firstStep: number): number {
    let position = firstStep;
    let added = 0;
    for (let at = firstBlock; at < blocks.length; at++) {
      const block = blocks[at] as Block;
      if (!block.step) continue;
      position++;
      if (!block.unnamed) continue;
      const { id } = block.step;
      if (id === `step_${position}` && (block.head !== "" || at === 0)) continue;
      const head = block.head === "" ? this.#markerFor(id) : withTitle(block.head, id);
      blocks[at] = { ...block, head, unnamed: false };
      added += head.length - block.head.length;
    }
    return added;
  }

  #checkOpenSteps(): void {
    if (!this.#open?.some((step) => step !== this.#blocks.at(-1)?.step)) return;
    const reread = readBlocks(this.text).blocks;
    const lost = this.#blocks.find(({ step }, at) => {
      const found = reread[at]?.step;
      return step?.id !== found?.id || step?.source !== found?.source;
    });
    if (!lost) return;
    throw new EsgError(
      "unclosed-step",
      `Step "${(lost.step ?? this.#open[0])?.id}" leaves a template literal or comment open, which would take in the steps after it. Close it, or remove that step.`,
    );
  }
}

function isOpen(step: Step): boolean {
  return endsOpen(`${step.source}\n`);
}

/** A copy without the item at `from`, and with `item` at `to`. Both are indexes into the original. */
function relocate<T>(items: readonly T[], from: number | undefined, to: number | undefined, item: T | undefined): T[] {
  if (item === undefined || to === undefined) return from === undefined ? items.slice() : items.toSpliced(from, 1);
  if (from === undefined) return to === items.length ? items.concat([item]) : items.toSpliced(to, 0, item);
  if (from === to) return items.with(from, item);
  return items.toSpliced(from, 1).toSpliced(to > from ? to - 1 : to, 0, item);
}
