/** Maps notebook cells to steps. The map is immutable, so an edit that is refused changes nothing. */
import { EsgError } from "../../core/errors.ts";
import { readCell } from "../../program/notebook/cell.ts";
import { cellIdsOf } from "../../program/notebook/ipynb.ts";
import type { QuotedCell } from "../../program/notebook/outputs.ts";
import type { Program } from "../../program/program.ts";
import { toSource } from "../../program/text.ts";
import { printableLine } from "../../render/text.ts";
import { Batch } from "../../store/store.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { isRandomId } from "./saved.ts";

export interface KnownCell {
  readonly cellId: string;
  readonly stepId: string;
  /** The cell's text when it was last run. */
  readonly text: string;
  /** The front end that last ran it, and the saved file's stamp and text for it at that time. */
  readonly client?: string;
  readonly stamp?: string;
  readonly savedText?: string;
  /** The id under which it has been seen in the saved notebook. */
  readonly savedId?: string;
  /** Whether its position is known from the saved notebook or from a batch, and not guessed. */
  readonly isPlaced?: boolean;
  /** It has not yet run to its end. */
  readonly isNew?: boolean;
}

/** Why a cell must be run by hand before its step counts again. */
export type HaltReason = "was interrupted" | "has been edited since it last ran";

/** Put before a step's code. The step then fails at once and blocks its dependants, instead of running with the next cell. */
const haltFor = (reason: HaltReason): string => `throw new Error("This cell ${reason}. Run it again");\n`;
const HALT = /^throw new Error\("This cell (was interrupted|has been edited since it last ran)\. Run it again"\);\n?/;
const DOCUMENT = ["jupyter", "cells"] as const;

/** An id that a person chose. */
const isReadable = (id: string): boolean => /^[a-z][\w-]{0,29}$/i.test(id) && !isRandomId(id);

export class Cells {
  readonly program: Program;
  readonly known: ReadonlyMap<string, KnownCell>;
  /**
   * Identifies the save and the browser page whose cell order was last applied. That order is applied only once,
   * because a later batch is more up to date.
   */
  readonly followed: string | undefined;

  /** A command such as `esg run` may have loaded the file into the workspace since the kernel last had it. */
  static async load(workspace: Workspace): Promise<Cells> {
    const { program } = workspace.internal;
    const stored: { followed?: string; cells: [key: string, cell: KnownCell][] } = JSON.parse(
      (await workspace.internal.readDocument(...DOCUMENT)) ?? '{ "cells": [] }',
    );
    const byKey = new Map(stored.cells);
    const cellIds = cellIdsOf(program);
    const cells = program.steps.map(({ id, key, source }): KnownCell => {
      const cell = byKey.get(key);
      if (cell?.stepId === id && readCell(cell.text, id).source === source.replace(HALT, "")) return cell;
      const cellId = cellIds.get(id) ?? id;
      return { cellId, stepId: id, text: cellId === id ? source : `// %% ${id}\n${source}`, savedId: cellId };
    });
    return new Cells(program, new Map(cells.map((cell) => [cell.cellId, cell])), stored.followed);
  }

  constructor(program: Program, known: ReadonlyMap<string, KnownCell>, followed?: string) {
    this.program = program;
    this.known = known;
    this.followed = followed;
  }

  /** Makes this the workspace's program. */
  async save(workspace: Workspace): Promise<void> {
    const cells = [...this.known.values()].map((cell) => [this.program.step(cell.stepId).key, cell]);
    const batch = new Batch().put(...DOCUMENT, JSON.stringify({ followed: this.followed, cells }));
    await workspace.internal.setProgram(this.program, { type: "replace", note: "cell" }, batch);
  }

  /** From top to bottom. */
  get inOrder(): KnownCell[] {
    const byStep = new Map(this.known.values().map((cell) => [cell.stepId, cell]));
    return this.program.steps.flatMap(({ id }) => byStep.get(id) ?? []);
  }

  ofStep(stepId: string): KnownCell | undefined {
    return this.known.values().find((cell) => cell.stepId === stepId);
  }

  /** A number or a random id means little in a notebook, so the cell's first line goes with it. */
  label(stepId: string): string {
    const text = /^cell_\d+_*$/.test(stepId) || isRandomId(stepId) ? this.ofStep(stepId)?.text : undefined;
    return text ? `${stepId} (${printableLine(text.trim().split("\n", 1)[0] ?? "", 40)})` : stepId;
  }

  quote(stepId: string): QuotedCell | undefined {
    const cell = this.ofStep(stepId);
    return cell && { ...readCell(cell.text, stepId), label: this.label(stepId) };
  }

  without(cellIds: Iterable<string>): Cells {
    let { program } = this;
    const known = new Map(this.known);
    for (const cellId of cellIds) {
      const cell = known.get(cellId);
      if (cell) program = program.remove(cell.stepId);
      known.delete(cellId);
    }
    return new Cells(program, known, this.followed);
  }

  /** Replaces the cell's step, or adds one at the end. `count` numbers a step that has no better name. */
  with(cellId: string, text: string, count: number): Cells {
    const { name, source } = readCell(text, "this cell");
    const old = this.known.get(cellId);
    const isTaken = (id: string): boolean => id !== old?.stepId && this.program.indexOf(id) >= 0;
    if (name !== undefined && isTaken(name)) {
      throw new EsgError(
        "duplicate-step",
        `Another cell is called "${name}". Choose another name, or if that cell is gone, run: %remove ${name}`,
      );
    }
    let stepId = name ?? old?.stepId ?? (isReadable(cellId) ? cellId : `cell_${count}`);
    while (isTaken(stepId)) stepId = `cell_${++count}`;

    let { program } = this;
    if (old && old.stepId !== stepId) {
      // The key carries the step's results over to its new name.
      const after = program.steps[program.indexOf(old.stepId) - 1]?.id ?? null;
      program = program.remove(old.stepId).set(stepId, source, { after, key: program.step(old.stepId).key });
    } else program = program.set(stepId, source);
    const cell = { ...(old ?? { isNew: true }), cellId, stepId, text: toSource(text) };
    return new Cells(program, new Map(this.known).set(cellId, cell), this.followed);
  }

  /** Changes what is known of cells, their ids included. */
  changing(change: (cell: KnownCell) => Partial<KnownCell> | undefined, followed = this.followed): Cells {
    const cells = this.known.values().map((cell) => ({ ...cell, ...change(cell) }));
    return new Cells(this.program, new Map(cells.map((cell) => [cell.cellId, cell])), followed);
  }

  /** Makes the step fail at once with `reason`. Without a reason, it restores the step's own code. */
  halting(stepId: string, reason: HaltReason | undefined): Cells {
    const source = (reason ? haltFor(reason) : "") + this.program.step(stepId).source.replace(HALT, "");
    return new Cells(this.program.set(stepId, source), this.known, this.followed);
  }

  haltOf(stepId: string): HaltReason | undefined {
    return HALT.exec(this.program.step(stepId).source)?.[1] as HaltReason | undefined;
  }

  /** Moves `movers`, in their order, to where the step at `position` is. */
  moving(movers: readonly string[], position: number): Cells {
    const ids = this.program.steps.map(({ id }) => id);
    const moved = new Set(movers);
    const stays = (id: string): boolean => !moved.has(id);
    return this.ordered([...ids.slice(0, position).filter(stays), ...movers, ...ids.slice(position).filter(stays)]);
  }

  ordered(stepIds: readonly string[]): Cells {
    let { program } = this;
    stepIds.forEach((id, at) => {
      if (program.steps[at]?.id !== id)
        program = program.set(id, program.step(id).source, { after: stepIds[at - 1] ?? null });
    });
    return new Cells(program, this.known, this.followed);
  }
}
