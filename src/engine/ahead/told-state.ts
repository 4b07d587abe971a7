/** A state that notes every answer that it gives to a sandbox, so that they can be checked against a later state. */
import type { Binding, Version } from "../../core/state.ts";
import type { StateBeforeStep } from "../../executor/host/execution.ts";
import type { NameInfo } from "../../executor/protocol.ts";

const hashesOf = (versions: readonly Version[]): string[][] =>
  versions.map(({ change }) => [change.segment, change.hash]);

export class ToldState implements StateBeforeStep {
  readonly #state: StateBeforeStep;
  readonly #told: [ask: (state: StateBeforeStep) => unknown, answer: string][] = [];

  constructor(state: StateBeforeStep) {
    this.#state = state;
  }

  describe(name: string): NameInfo {
    this.#note((state) => state.describe(name));
    return this.#state.describe(name);
  }

  properties(): [name: string, binding: Binding][] {
    this.#note((state) => state.properties());
    return this.#state.properties();
  }

  closure(ids: Iterable<string>): Version[] {
    const list = [...ids];
    this.#note((state) => hashesOf(state.closure(list)));
    return this.#state.closure(list);
  }

  /** Whether `state` would have given the same answers, so that the execution cannot tell the two apart. */
  holdsIn(state: StateBeforeStep): boolean {
    return this.#told.every(([ask, answer]) => JSON.stringify(ask(state)) === answer);
  }

  #note(ask: (state: StateBeforeStep) => unknown): void {
    this.#told.push([ask, JSON.stringify(ask(this.#state))]);
  }
}
