/** Warns where `process` silently differs from Node's: a variable that is set but not granted, or an "exit" listener that never runs. */
import { ENV_PREFIX, EXIT_LISTENER } from "../core/facts.ts";
import type { Step } from "../core/step.ts";
import type { EffectsContext } from "./context.ts";
import type { Tape } from "./types.ts";

export class ProcessWarnings {
  readonly #context: EffectsContext;
  /** The id of the first step that read each. */
  readonly #readers = new Map<string, string>();
  readonly #localModules = new Set<string>();
  /** The id of a step whose "exit" listener has not run. */
  #listener: string | undefined;

  constructor(context: EffectsContext) {
    this.#context = context;
  }

  note(step: Step, tape: Tape | undefined): void {
    for (const { kind, basis } of tape?.calls ?? []) {
      if (kind === "module-load" && basis.type === "module" && /^\.(?!.*node_modules\/)/.test(basis.payload))
        this.#localModules.add(basis.payload);
      if (basis.type === "fact" && basis.name === EXIT_LISTENER) this.#listener ??= step.id;
      if (basis.type === "exit" && basis.ends) this.#listener = undefined;
      if (basis.type !== "fact" || !basis.name.startsWith(ENV_PREFIX)) continue;
      const name = basis.name.slice(ENV_PREFIX.length);
      if (!this.#readers.has(name) && this.#context.facts.isWithheld(name)) this.#readers.set(name, step.id);
    }
  }

  /** Packages probe many variables and clean up at exit, so only what the user's own code names counts. */
  async describe(program: readonly Step[]): Promise<string[]> {
    if (this.#readers.size === 0 && this.#listener === undefined) return [];
    const loads = [...this.#localModules].map((payload) =>
      this.#context.modules.answer({ kind: "module-load", payload }),
    );
    const modules = (await Promise.all(loads)).map((answer): string => JSON.parse(answer).code ?? "");
    const own = [...program.map(({ source }) => source), ...modules].join("\n");
    const words = new Set(own.match(/\w+/g));
    const warnings = [...this.#readers]
      .filter(([name]) => words.has(name))
      .map(
        ([name, id]) =>
          `${id} read process.env.${name}, which is set but not granted, and so got undefined. ` +
          `Grant it with --allow-env ${name} (allow.env in the library).`,
      );
    if (this.#listener !== undefined && /\.(?:on|once|addListener)\(\s*["'`]exit\b/.test(own))
      warnings.push(
        `The "exit" listener of ${this.#listener} did not run. Move its code to a last step, or end with process.exit().`,
      );
    return warnings;
  }
}
