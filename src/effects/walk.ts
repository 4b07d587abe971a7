import type { Step } from "../model/step.ts";
import { Execution, type Turn } from "./execution.ts";
import { FilePass } from "./files/pass.ts";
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
  readonly files: FilePass;
  readonly #world: World;
  /** The ids of the outside writes that the program makes. */
  readonly #made = new Set<string>();

  constructor(world: World, options: PassOptions) {
    this.#world = world;
    this.options = options;
    this.files = new FilePass(world.files, { trial: !!options.trial, runId: undefined });
  }

  async findObjection(step: Step, tape: Tape): Promise<string | undefined> {
    const files = usesFiles(tape) ? await this.files.check(step, tape) : undefined;
    const rehearsal = { cursors: new Cursors(this.cursors), files, force: this.options.force === true };
    const objection = await findObjection(this.#world, step, tape, rehearsal);
    if (!objection) files?.accept();
    return objection;
  }

  async reuse(step: Step, tape: Tape, outcome: "ok" | "failed"): Promise<void> {
    await this.noteWrites(step, tape, this.cursors);
    if (usesFiles(tape)) await this.files.reuse(step, tape, outcome);
    else if (outcome === "failed") this.files.skip(step);
  }

  skip(step: Step): void {
    this.files.skip(step);
  }

  start(step: Step, occasion: Occasion): Promise<LiveEffects> {
    return Execution.start(this.#world, this, step, occasion);
  }

  async finish(): Promise<string[]> {
    for (const { flights } of this.turns.values()) for (const flight of flights.values()) flight.controller.abort();
    if (this.options.trial) return [...this.warnings];
    const fileWarnings = await this.files.finish();
    await this.#world.journal.ledger.commit();
    const warnings = [...this.warnings, ...fileWarnings, ...(await this.#findStrayWrites())];
    this.warnings.clear();
    const over = warnings.length - MAX_WARNINGS;
    return over > 1 ? [...warnings.slice(0, MAX_WARNINGS), `There are ${over} more warnings like these.`] : warnings;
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
