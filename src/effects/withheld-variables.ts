/** Warns of environment variables that the program's own code reads, that are set, and that are not granted. */
import { ENV_PREFIX } from "../core/facts.ts";
import type { Step } from "../core/step.ts";
import type { EffectsContext } from "./context.ts";
import type { Tape } from "./types.ts";

export class WithheldVariables {
  readonly #context: EffectsContext;
  /** The id of the first step that read each. */
  readonly #readers = new Map<string, string>();
  readonly #localModules = new Set<string>();

  constructor(context: EffectsContext) {
    this.#context = context;
  }

  note(step: Step, tape: Tape | undefined): void {
    for (const { kind, basis } of tape?.calls ?? []) {
      if (kind === "module-load" && basis.type === "module" && /^\.(?!.*node_modules\/)/.test(basis.payload))
        this.#localModules.add(basis.payload);
      if (basis.type !== "fact" || !basis.name.startsWith(ENV_PREFIX)) continue;
      const name = basis.name.slice(ENV_PREFIX.length);
      if (!this.#readers.has(name) && this.#context.facts.isWithheld(name)) this.#readers.set(name, step.id);
    }
  }

  /** Packages look at many variables that they do not need, so only one that the user's own code names counts. */
  async describe(program: readonly Step[]): Promise<string[]> {
    if (this.#readers.size === 0) return [];
    const loads = [...this.#localModules].map((payload) =>
      this.#context.modules.answer({ kind: "module-load", payload }),
    );
    const modules = (await Promise.all(loads)).map((answer): string => JSON.parse(answer).code ?? "");
    const words = new Set([...program.map(({ source }) => source), ...modules].join("\n").match(/\w+/g));
    return [...this.#readers]
      .filter(([name]) => words.has(name))
      .map(
        ([name, id]) =>
          `${id} read process.env.${name}, which is set but not granted, and so got undefined. ` +
          `Grant it with --allow-env ${name} (allow.env in the library).`,
      );
  }
}
