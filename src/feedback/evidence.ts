/** The facts of one diagnosis, each found when it is first needed. Probes are counted, so a diagnosis has a bounded cost. */
import type { NodePath } from "@babel/traverse";
import { analyze } from "../analyzer/analyze.ts";
import type { Origin, StepTrace } from "../core/trace.ts";
import { toObservation, toRecording } from "./answers.ts";
import { keyOf, StepCode } from "./code.ts";
import { type ExpressionSite, instrument, type StatementSite } from "./instrument.ts";
import { createObserver, type Observation } from "./observer.ts";
import type { ObservedValue } from "./recorder.ts";
import type { Probe, ProgramView } from "./types.ts";

const MAX_PROBES = 60;
/** No probe is started after this long. */
const MAX_PROBING_MS = 20_000;
/** A step that took longer is not run again. */
const MAX_REPLAY_MS = 5000;
const NAME = /^[\p{ID_Start}$_][\p{ID_Continue}$]*$/u;

export interface MissingProperty extends ExpressionSite {
  key: string;
  owner: ObservedValue;
  /** How often the same code found the property. */
  hits: number;
}

export interface ProbeRun {
  threw: boolean;
  values: Map<NodePath, ObservedValue>;
  misses: MissingProperty[];
}

/** An input that some step has set. */
export type BoundInput = Origin & { madeBy: string };

export class Evidence {
  readonly view: ProgramView;
  readonly #positions: Map<string, number>;
  readonly #deadline = performance.now() + MAX_PROBING_MS;
  readonly #codes = new Map<string, StepCode>();
  readonly #answers = new Map<string, Promise<unknown>>();

  constructor(view: ProgramView) {
    this.view = view;
    this.#positions = new Map(view.steps.map(({ id }, at) => [id, at]));
  }

  positionOf(id: string): number {
    return this.#positions.get(id) ?? -1;
  }

  step(id: string): StepTrace {
    return this.view.steps[this.positionOf(id)] as StepTrace;
  }

  code(id: string): StepCode {
    const code = this.#codes.get(id) ?? new StepCode(id, this.step(id).source);
    this.#codes.set(id, code);
    return code;
  }

  /** Returns the steps whose source contains the text. Only those are parsed, which saves time in a long program. */
  codesMentioning(text: string): StepCode[] {
    return this.view.steps.filter(({ source }) => source.includes(text)).map(({ id }) => this.code(id));
  }

  /** The variables in force just before a step. */
  variablesBefore(id: string): BoundInput[] {
    const previous = this.view.steps[this.positionOf(id) - 1];
    const variables = previous ? this.view.variables(previous.id) : [];
    return variables.filter(
      (each): each is typeof each & BoundInput => each.madeBy !== undefined && each.blockedBy === undefined,
    );
  }

  /** The earlier steps' names that a step read. With `names`, only those, in that order. */
  inputsOf(id: string, names?: readonly string[]): BoundInput[] {
    const observed = this.view
      .readsOf(id)
      .filter((read): read is BoundInput => read.madeBy !== undefined && NAME.test(read.name));
    // A step that was killed could not tell what it had read.
    const { inputs } = analyze(this.step(id).source);
    const all = observed.length > 0 ? observed : this.variablesBefore(id).filter(({ name }) => inputs.has(name));
    return names ? names.flatMap((name) => all.filter((input) => input.name === name)) : all;
  }

  /** Its definition, if the input is a function or class that the program wrote. */
  functionOf({ name, madeBy }: BoundInput): ExpressionSite | undefined {
    const code = this.code(madeBy);
    const path = code.functionOf(name);
    return path && { code, path };
  }

  async observe(name: string, where: { at: string } | { before: string }): Promise<Observation | undefined> {
    return toObservation(await this.probe(`(${createObserver})().observe(${name})`, where));
  }

  /** Runs a copy of the step in the state before it, on its recorded calls. */
  async replay(id: string, sites: StatementSite[] = []): Promise<ProbeRun | undefined> {
    const { report, binds, source: text } = this.step(id);
    const step = this.code(id);
    const isCostly = /^(?:timeout|memory|interrupted|crashed)$/.test(report?.error?.code ?? "");
    if (!report || isCostly || Math.max(report.durationMs, report.savedMs) > MAX_REPLAY_MS || step.paths.length === 0)
      return undefined;
    const inputs = this.inputsOf(id);
    // A method can run without its class being read by name.
    const running = this.variablesBefore(id).filter(
      (input) =>
        !inputs.some(({ name }) => name === input.name) &&
        sites.some(
          ({ code, expressions: [first] }) =>
            code.id === input.madeBy && first && this.functionOf(input)?.path.isAncestor(first),
        ),
    );
    const functions = [...inputs, ...running].flatMap((input) => {
      const spot = this.functionOf(input);
      return spot && input.changedBy.length === 0 ? [{ ...spot, name: input.name }] : [];
    });
    const names = [...new Set([...inputs.map(({ name }) => name), ...binds, ...analyze(text).declares])];
    const { source, spots } = instrument({ step, functions, sites, names: names.filter((name) => NAME.test(name)) });
    const recording = toRecording(await this.probe(source, { before: id, asStep: true }), spots.length);
    if (!recording) return undefined;
    return {
      threw: recording.threw !== undefined,
      values: new Map(recording.taps.map(({ at, value }) => [(spots[at] as ExpressionSite).path, value])),
      misses: recording.misses.map(({ at, hits, owner }) => {
        const spot = spots[at] as ExpressionSite;
        return { ...spot, key: keyOf(spot.path) as string, owner, hits };
      }),
    };
  }

  readonly probe: Probe = (source, where) => {
    const key = JSON.stringify(where) + source;
    if (!this.#answers.has(key) && this.#answers.size < MAX_PROBES && performance.now() < this.#deadline)
      this.#answers.set(key, this.view.probe(source, where));
    return this.#answers.get(key) ?? Promise.resolve(undefined);
  };
}
