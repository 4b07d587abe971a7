/**
 * A plain script, as one step for each top-level statement. Steps are in the order that they take effect, so hoisted
 * imports and functions come first. Nothing is written into the script to name them: a step keeps the id that it had.
 */
import { EsgError } from "../core/errors.ts";
import type { Step } from "../core/step.ts";
import { matchSteps, newKey, type RemovedStep, type StepDraft, toStep } from "./identity.ts";
import type { InsertionPoint, ProgramCell, ProgramLayout } from "./layout.ts";
import { checkProgramSize, checkStepCount, checkStepSize } from "./limits.ts";
import { findStatements, type Statement } from "./statements.ts";
import {
  countLineEnds,
  endLine,
  endOpening,
  lineEndOf,
  prefaceOf,
  toComments,
  toSource,
  withLineEnds,
} from "./text.ts";

type Extent = Pick<Statement, "start" | "end" | "hoists">;

/** Where the steps lie: enough to restore a split without a parser. */
export interface Split {
  readonly strict: boolean;
  /** In the order of the steps. */
  readonly spans: readonly (Extent & { readonly id: string })[];
  /** The script does not parse, so it is one step, which fails with the syntax error. */
  readonly whole: boolean;
}

/** On the statement's own line, so that line numbers hold. */
const STRICT = '"use strict"; ';
const HOISTED = /^var [^;]+; \/\* hoisted \*\/ /;
const WHOLE_ID = "script";

function sourceAt(text: string, strict: boolean, { start, end, hoists }: Extent): string {
  const hoisted = hoists ? `var ${hoists.join(", ")}; /* hoisted */ ` : "";
  return (strict ? STRICT : "") + hoisted + toSource(text.slice(start, end));
}

/** A step's source without what `sourceAt` put before it. */
function ownCode(source: string, strict: boolean): string {
  return (strict && source.startsWith(STRICT) ? source.slice(STRICT.length) : source).replace(HOISTED, "");
}

/** `name`, or else the first of `name_2`, `name_3`, … that is free. */
function createNamer(taken: Set<string>): (name: string) => string {
  const counts = new Map<string, number>();
  return (name) => {
    let count = counts.get(name) ?? 1;
    while (taken.has(count === 1 ? name : `${name}_${count}`)) count++;
    counts.set(name, count);
    const id = count === 1 ? name : `${name}_${count}`;
    taken.add(id);
    return id;
  };
}

function toDrafts(text: string, strict: boolean, statements: readonly Statement[]): StepDraft[] {
  checkStepCount(statements.length);
  const nameFor = createNamer(new Set());
  const declarations = Map.groupBy(
    statements.filter((statement) => statement.declares),
    (statement) => statement.name,
  );
  const declared = statements.map((statement) => (statement.declares ? nameFor(statement.name) : undefined));
  return statements.map((statement, index) => {
    const id = declared[index] ?? nameFor(statement.name);
    checkStepSize(id, statement.end - statement.start);
    const isUnique = statement.declares && declarations.get(statement.name)?.length === 1;
    return { id, source: sourceAt(text, strict, statement), naming: isUnique ? "chosen" : "derived" };
  });
}

export class SplitScript implements ProgramLayout {
  readonly text: string;
  readonly steps: readonly Step[];
  readonly split: Split;
  #cells: readonly ProgramCell[] | undefined;

  private constructor(text: string, steps: readonly Step[], split: Split) {
    this.text = text;
    this.steps = steps;
    this.split = split;
  }

  static read(text: string, old: readonly Step[], retired: readonly RemovedStep[]): SplitScript {
    const found = findStatements(text);
    if ("syntaxError" in found) {
      const span = { id: WHOLE_ID, start: prefaceOf(text).length, end: text.length };
      checkStepSize(WHOLE_ID, text.length);
      // A key of its own: every statement is retired with its key, and gets it back once the script parses.
      const step = { id: WHOLE_ID, source: sourceAt(text, false, span), key: newKey() };
      return new SplitScript(text, [step], { strict: false, spans: [span], whole: true });
    }
    const { statements, strict } = found;
    const drafts = toDrafts(text, strict, statements);
    const matches = matchSteps(drafts, old, retired);
    const kept = drafts.map((draft, index) => {
      const match = matches[index];
      if (!match || !("source" in match)) return undefined;
      const name = statements[index]?.name;
      const fits = match.id === name || match.id.replace(/_\d+$/, "") === name;
      return fits || match.source === draft.source ? match.id : undefined;
    });
    return SplitScript.#assemble(text, strict, statements, drafts, matches, kept);
  }

  static restore(text: string, split: Split, keys: readonly string[]): SplitScript {
    const steps = split.spans.map((span, index) => ({
      id: span.id,
      source: sourceAt(text, split.strict, span),
      key: keys[index] ?? newKey(),
      ...(!split.whole && { isStatement: true as const }),
    }));
    return new SplitScript(text, steps, split);
  }

  static #assemble(
    text: string,
    strict: boolean,
    statements: readonly Statement[],
    drafts: readonly StepDraft[],
    matches: readonly (Step | RemovedStep | undefined)[],
    keptIds: readonly (string | undefined)[],
  ): SplitScript {
    const nameFor = createNamer(new Set(keptIds.filter((id) => id !== undefined)));
    const ids = statements.map(({ name, declares }, at) => keptIds[at] ?? (declares ? nameFor(name) : undefined));
    const spans = statements.map(({ name, declares: _, ...extent }, at) => ({
      id: ids[at] ?? nameFor(name),
      ...extent,
    }));
    const steps = spans.map(({ id }, at) => toStep(id, drafts[at]?.source ?? "", matches[at], true));
    return new SplitScript(text, steps, { strict, spans, whole: false });
  }

  get cells(): readonly ProgramCell[] {
    if (this.#cells === undefined) {
      const lines = new Map<number, number>();
      let line = 1;
      let offset = 0;
      for (const start of this.split.spans.map((span) => span.start).sort((a, b) => a - b)) {
        line += countLineEnds(this.text.slice(offset, start));
        lines.set(start, line);
        offset = start;
      }
      this.#cells = this.steps.map(({ id, source }, index) => {
        return { kind: "code", id, source, line: lines.get(this.#spanOf(index).start) ?? 1 };
      });
    }
    return this.#cells;
  }

  lineOf(index: number): number {
    return this.cells[index]?.line ?? 1;
  }

  insert(step: Step, place: InsertionPoint): SplitScript {
    return this.#insertText(this.#codeOf(step), place, step);
  }

  replace(index: number, step: Step, place?: InsertionPoint): SplitScript {
    if (place !== undefined && place !== index) {
      return this.remove(index).insert(step, typeof place === "number" && place > index ? place - 1 : place);
    }
    const { start, end } = this.#spanOf(index);
    if (!this.split.whole) return this.#splice(start, end, this.#codeOf(step), "", index, step);
    return SplitScript.read(this.text.slice(0, start) + endLine(this.#codeOf(step), lineEndOf(this.text)), [], []);
  }

  remove(index: number): SplitScript {
    const { start, end } = this.#spanOf(index);
    const ownsLine = start === 0 || /[\r\n\uFEFF]/.test(this.text.charAt(start - 1));
    const restOfLine = ownsLine ? (/^[ \t]*(?:\r\n?|\n)/.exec(this.text.slice(end))?.[0] ?? "") : "";
    return this.#splice(start, end + restOfLine.length, "", "", index, undefined);
  }

  /** A split script has no cells of prose, so this is a plain comment. */
  addMarkdown(prose: string, place: InsertionPoint): SplitScript {
    return this.#insertText(withLineEnds(toComments(prose), lineEndOf(this.text)), place, undefined);
  }

  #spanOf(index: number): Split["spans"][number] {
    return this.split.spans[index] as Split["spans"][number];
  }

  #codeOf({ source }: Step): string {
    return withLineEnds(ownCode(source, this.split.strict), lineEndOf(this.text));
  }

  #insertText(code: string, place: InsertionPoint, step: Step | undefined): SplitScript {
    const eol = lineEndOf(this.text);
    let at = this.text.length;
    if (place === "first") at = this.split.spans.reduce((least, span) => Math.min(least, span.start), at);
    else if (place !== "last") {
      const { end } = this.#spanOf(place);
      at = end + (/^[ \t]*(?:\/\/.*)?(?:\r\n?|\n|$)/.exec(this.text.slice(end))?.[0].length ?? 0);
    }
    const lead = endOpening(this.text.slice(0, at), eol).slice(at);
    return this.#splice(at, at, code + eol, lead, undefined, step);
  }

  /** Puts `code` in the place of the text from `start` to `end`, and checks that every other statement is as it was. */
  #splice(
    start: number,
    end: number,
    code: string,
    lead: string,
    replaced: number | undefined,
    step: Step | undefined,
  ): SplitScript {
    const bare = code.trimEnd();
    const ending = code.slice(bare.length);
    const eol = lineEndOf(this.text);
    let fault = "it would run together with the statements around it";
    // In code without semicolons, a new neighbour can continue a statement; a trailing comment can hide one.
    const spellings = ["", ";"].flatMap((before) =>
      ["", ";", eol, `${eol};`].map((after) => lead + before + bare + after + ending),
    );
    for (const spelling of spellings) {
      const text = this.text.slice(0, start) + spelling + this.text.slice(end);
      checkProgramSize(text.length);
      const found = findStatements(text);
      if ("syntaxError" in found) {
        if (spelling === spellings[0]) fault = `the script would not parse: ${found.syntaxError}`;
        continue;
      }
      const drafts = toDrafts(text, found.strict, found.statements);
      const growth = text.length - this.text.length;
      const others = new Map<number, Step>();
      this.steps.forEach((other, index) => {
        const from = this.#spanOf(index).start;
        if (index !== replaced) others.set(from < start ? from : from + growth, other);
      });
      const matches = found.statements.map((statement, at) => {
        const other = others.get(statement.start);
        const code = ownCode((drafts[at] as StepDraft).source, this.split.strict);
        return other && ownCode(other.source, this.split.strict) === code ? other : undefined;
      });
      const added = [...matches.keys()].filter((at) => !matches[at]);
      if (matches.length - added.length !== others.size) continue;
      if (step) {
        // Several statements become several steps. The one most like the old step keeps its id and key.
        const like = { ...step, source: this.steps[replaced ?? -1]?.source ?? step.source };
        const pieces = added.map((at) => drafts[at] as StepDraft);
        const heir = added[matchSteps(pieces, [like], []).indexOf(like)];
        if (heir !== undefined) matches[heir] = step;
      }
      const keptIds = matches.map((match) => match?.id);
      return SplitScript.#assemble(text, found.strict, found.statements, drafts, matches, keptIds);
    }
    throw new EsgError(
      "cannot-edit-script",
      `This edit cannot be made to a split script, because ${fault}. Change the code, or edit the file itself.`,
    );
  }
}
