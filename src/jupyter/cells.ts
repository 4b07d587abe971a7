/** Which cell is which step, and in what order. It is immutable, so that an edit that is refused changes nothing. */
import { EsgError } from "../model/errors.ts";
import { readCell } from "../notebook/cell.ts";
import { Program } from "../program/program.ts";
import { toSource } from "../program/text.ts";
import { isAddress, type SavedCell } from "./saved.ts";

export interface KnownCell {
  readonly cellId: string;
  readonly stepId: string;
  readonly text: string;
  /** The id under which it has been seen in the saved notebook. */
  readonly savedId?: string;
  /** Whether the saved notebook gave its place. */
  readonly isPlaced?: boolean;
}

/** An id that a person chose, and not one of the random ones that front ends make. */
const READABLE = /^(?![\da-f-]{8,}$)[a-z][\w-]{0,29}$/i;

export class Cells {
  readonly program: Program;
  readonly known: ReadonlyMap<string, KnownCell>;

  constructor(program: Program = Program.empty, known: ReadonlyMap<string, KnownCell> = new Map()) {
    this.program = program;
    this.known = known;
  }

  ofStep(stepId: string): KnownCell | undefined {
    return this.known.values().find((cell) => cell.stepId === stepId);
  }

  without(cellIds: Iterable<string>): Cells {
    let { program } = this;
    const known = new Map(this.known);
    for (const cellId of cellIds) {
      const cell = known.get(cellId);
      if (cell) program = program.remove(cell.stepId);
      known.delete(cellId);
    }
    return new Cells(program, known);
  }

  /** Replaces the cell's step, or adds one at the end. `fallback` names a step that has no better name. */
  with(cellId: string, text: string, fallback: string): Cells {
    const { name, source } = readCell(text, "this cell");
    const old = this.known.get(cellId);
    const isTaken = (id: string): boolean => id !== old?.stepId && this.program.indexOf(id) >= 0;
    if (name !== undefined && isTaken(name)) {
      throw new EsgError(
        "duplicate-step",
        `Another cell is called "${name}". Choose another name, or if that cell is gone, run: %remove ${name}`,
      );
    }
    let stepId = name ?? old?.stepId ?? (READABLE.test(cellId) ? cellId : fallback);
    while (isTaken(stepId)) stepId += "_";

    let { program } = this;
    if (old && old.stepId !== stepId) {
      // The key carries the step's journal over to its new name.
      const after = program.steps[program.indexOf(old.stepId) - 1]?.id ?? null;
      program = program.remove(old.stepId).set(stepId, source, { after, key: program.step(old.stepId).key });
    } else program = program.set(stepId, source);
    return new Cells(program, new Map(this.known).set(cellId, { ...old, cellId, stepId, text: toSource(text) }));
  }

  /**
   * Drops the cells that were saved once and are no longer, except `running`. Those that are saved take the file's order,
   * in the places that they hold between them; so a cell that is not yet saved stays where it was first run.
   */
  following(saved: readonly SavedCell[], running: string): Cells {
    const byId = new Map(saved.map(({ id }, at) => [id, at]));
    const byText = Map.groupBy(saved.keys(), (at) => saved[at]?.text);
    const claimed = new Set(this.known.values().map(({ savedId }) => savedId ?? ""));
    const positions = new Map<string, number>();
    const known = new Map<string, KnownCell>();
    const gone: string[] = [];
    for (const cell of this.known.values()) {
      const twins = isAddress(cell.cellId) ? (byText.get(cell.text) ?? []) : [];
      const twin = twins.length === 1 && !claimed.has(saved[twins[0] as number]?.id ?? "?") ? twins[0] : undefined;
      const at = byId.get(cell.savedId ?? cell.cellId) ?? twin;
      const savedId = at === undefined ? undefined : saved[at]?.id;
      if (savedId !== undefined) claimed.add(savedId);
      if (at !== undefined) positions.set(cell.stepId, at);
      else if (cell.savedId !== undefined && cell.cellId !== running) gone.push(cell.cellId);
      known.set(cell.cellId, { ...cell, savedId, isPlaced: at !== undefined });
    }
    const kept = new Cells(this.program, known).without(gone);
    const sorted = [...positions].sort(([, a], [, b]) => a - b).values();
    return kept.#ordered(
      kept.program.steps.map(({ id }) => (positions.has(id) ? (sorted.next().value?.[0] ?? id) : id)),
    );
  }

  /** Moves `movers` to just above the step, if their place is only a guess. */
  lifting(movers: readonly string[], stepId: string): Cells {
    if (movers.some((id) => this.ofStep(id)?.isPlaced)) return this;
    const rest = this.program.steps.map(({ id }) => id).filter((id) => !movers.includes(id));
    return this.#ordered(rest.toSpliced(rest.indexOf(stepId), 0, ...movers));
  }

  #ordered(ids: readonly string[]): Cells {
    let { program } = this;
    ids.forEach((id, at) => {
      if (program.steps[at]?.id !== id)
        program = program.set(id, program.step(id).source, { after: ids[at - 1] ?? null });
    });
    return new Cells(program, this.known);
  }
}
