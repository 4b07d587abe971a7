import { dirname } from "node:path";
import type { Step } from "../model/step.ts";
import { Execution, type Turn } from "./execution.ts";
import { findFileChange } from "./files/calls.ts";
import { View } from "./files/view.ts";
import { isWrite } from "./journal.ts";
import { findObjection } from "./objections.ts";
import { Cursors } from "./rules.ts";
import type { LiveEffects, Occasion, Pass, PassOptions, Tape } from "./types.ts";
import type { World } from "./world.ts";

const MAX_WARNINGS = 20;

/** A pass: the writes and files of the steps that it has come past. */
export class Walk implements Pass {
  readonly options: PassOptions;
  readonly cursors = new Cursors();
  readonly turns = new Map<string, Turn>();
  readonly warnings = new Set<string>();
  /** The paths that its steps looked at. */
  readonly watched = new Set<string>();
  readonly #world: World;
  readonly #onAdvance: (walk: Walk) => void;
  readonly #view: View;
  /** The ids of the outside writes that the program makes. */
  readonly #made = new Set<string>();
  /** Who last wrote each path, and whether by running. */
  readonly #writers = new Map<string, { stepId: string; ran: boolean }>();
  readonly #unsettled = new Set<string>();
  /** The files as the tape that was last accepted leaves them, which spares `reuse` the same work. */
  #rehearsed: { tape: Tape; view: View } | undefined;

  constructor(world: World, options: PassOptions, onAdvance: (walk: Walk) => void) {
    this.#world = world;
    this.options = options;
    this.#onAdvance = onAdvance;
    this.#view = new View(world.files);
  }

  async findObjection(step: Step, tape: Tape): Promise<string | undefined> {
    const view = usesFiles(tape) ? await this.forkFiles() : undefined;
    const rehearsal = { cursors: new Cursors(this.cursors), view, force: this.options.force === true };
    const objection = await findObjection(this.#world, step, tape, rehearsal);
    if (view && !objection) this.#rehearsed = { tape, view };
    return objection;
  }

  async reuse(step: Step, tape: Tape, outcome: "ok" | "failed"): Promise<void> {
    await this.noteWrites(step, tape, this.cursors);
    if (!usesFiles(tape)) return;
    let view = this.#rehearsed?.tape === tape ? this.#rehearsed.view : undefined;
    if (!view) {
      view = await this.forkFiles();
      for (const { basis } of tape.calls) if (basis.type === "file") await findFileChange(view, basis);
    }
    this.addFiles(view, step, outcome, false);
  }

  start(step: Step, occasion: Occasion): Promise<LiveEffects> {
    return Execution.start(this.#world, this, step, occasion);
  }

  async finish(): Promise<string[]> {
    for (const { flights } of this.turns.values()) for (const flight of flights.values()) flight.controller.abort();
    if (this.options.trial) return [...this.warnings];
    this.#onAdvance(this);
    const { files, journal } = this.#world;
    await files.load();
    await this.settle(new Set([...this.#unsettled, ...files.managedPaths()]));
    await journal.ledger.commit();
    const warnings = [...this.warnings, ...(await this.#findStrayWrites())];
    this.warnings.clear();
    const over = warnings.length - MAX_WARNINGS;
    return over > 1 ? [...warnings.slice(0, MAX_WARNINGS), `There are ${over} more warnings like these.`] : warnings;
  }

  async forkFiles(): Promise<View> {
    await this.#world.files.load();
    return new View(this.#world.files, this.#view);
  }

  /** Moves past a step's file operations. A failed step changed nothing, but what it read is worth watching. */
  addFiles(view: View, step: Step, outcome: "ok" | "failed", ran: boolean): void {
    this.#rehearsed = undefined;
    this.#onAdvance(this);
    for (const path of view.watched) this.watched.add(path);
    if (outcome === "failed") return;
    this.#view.merge(view);
    for (const path of view.changes.keys()) {
      this.#writers.set(path, { stepId: step.id, ran: ran || this.#writers.get(path)?.ran === true });
      this.#unsettled.add(path);
    }
  }

  async noteWrites(step: Step, tape: Tape, cursors?: Cursors): Promise<void> {
    for (const { basis } of tape.calls) {
      if (basis.type !== "journal") continue;
      const entry = (await this.#world.journal.entries(step.key)).get(basis.entry);
      if (!entry || !isWrite(entry.effect)) continue;
      this.#made.add(entry.id);
      cursors?.advance(entry);
    }
  }

  /** Makes the disk hold, at `paths`, what the steps so far leave there. */
  async settle(paths: Iterable<string>): Promise<void> {
    if (this.options.trial) return;
    const targets = [...this.#withNeighbours(paths)].map((path) => {
      const writer = this.#writers.get(path);
      const insist = writer?.ran === true || this.#view.consumed.has(path);
      return { path, node: this.#view.changes.get(path), stepId: writer?.stepId, insist };
    });
    if (targets.length === 0) return;
    for (const warning of await this.#world.files.settle(targets)) this.warnings.add(warning);
    for (const { path } of targets) this.#unsettled.delete(path);
  }

  settleReused(): Promise<void> {
    return this.settle(this.#unsettled);
  }

  /** A path cannot be settled before the folders above it, nor a folder give way before what is in it. */
  #withNeighbours(paths: Iterable<string>): Set<string> {
    const { files } = this.#world;
    const all = new Set(paths);
    for (const path of all) {
      const node = this.#view.changes.get(path);
      if (node?.type !== "directory") for (const child of files.managedIn(path)) all.add(child);
    }
    for (const path of [...all]) {
      for (let above = dirname(path); above !== dirname(above); above = dirname(above)) {
        if (this.#unsettled.has(above) || files.isManaged(above)) all.add(above);
      }
    }
    return all;
  }

  async #findStrayWrites(): Promise<string[]> {
    const unknown: string[] = [];
    const dropped = new Map<string, { stepId: string; description: string; others: number }>();
    for (const { key, stepId, entry } of await this.#world.journal.writes()) {
      const { description } = entry;
      if (entry.state === "unknown") {
        unknown.push(
          `The outcome of ${description} in ${stepId} is unknown: it was started, and no answer came. Check whether it happened.`,
        );
      } else if (entry.state === "done" && !this.#made.has(entry.id)) {
        const group = JSON.stringify([key, entry.tool ?? entry.resource]);
        const first = dropped.get(group);
        if (first) first.others++;
        else dropped.set(group, { stepId, description, others: 0 });
      }
    }
    const stray = [...dropped.values()].map(({ stepId, description, others }) => {
      const [calls, them] = others > 0 ? [`${description} and ${others} more like it`, "them"] : [description, "it"];
      return `Step ${stepId} made ${calls}, which the program no longer makes. esg cannot undo ${them}.`;
    });
    return [...unknown, ...stray];
  }
}

function usesFiles(tape: Tape): boolean {
  return tape.calls.some((call) => call.basis.type === "file");
}
