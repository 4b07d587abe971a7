/** What a pass can tell of the steps further down, without moving. */
import type { Effect } from "../../core/ledger.ts";
import type { Step } from "../../core/step.ts";
import { changesOutside } from "../call-record.ts";
import { findFileChange } from "../files/calls.ts";
import { answerImport } from "../files/imports.ts";
import { findNamedChange } from "../files/named.ts";
import type { FileCheck } from "../files/pass.ts";
import type { FileSystemView } from "../files/view.ts";
import { findObjection } from "../objections.ts";
import type { EffectsPass } from "../pass.ts";
import type { EarlyStepEffects, Outlook, Tape, TapeCall, TapeObjection } from "../types.ts";
import { EarlyEffects } from "./effects.ts";
import { onlyLooks } from "./looks.ts";

export class PassOutlook implements Outlook {
  readonly allowsCalls: boolean;
  readonly grantsWriting: boolean;
  readonly grantsHosts: boolean;
  readonly #pass: EffectsPass;
  readonly #view: FileSystemView;

  constructor(pass: EffectsPass, view: FileSystemView) {
    const { context, run } = pass;
    this.#pass = pass;
    this.#view = view;
    // A fork's calls must reach the ledger at once, or the forks beside it would make them too.
    this.allowsCalls = !run.settings.offline && !context.forkTurn && isDiskCurrent(view);
    this.grantsWriting = context.access.grantsWriting;
    this.grantsHosts = context.access.grantsHosts;
  }

  mayRunAhead({ key }: Step): boolean {
    const { search, failures } = this.#pass.run;
    return !search.isTrying && !search.offers.has(key) && !failures.has(key);
  }

  async findObjection(step: Step, tape: Tape, isOld = false): Promise<TapeObjection | undefined | null> {
    const pass = this.#pass;
    const { context, run } = pass;
    const changes = ({ basis }: TapeCall): boolean => {
      if (basis.type === "file") return !onlyLooks(basis.request);
      if (basis.type !== "call") return basis.type === "held" || basis.type === "exit";
      const record = context.ledger.index.records.get(basis.id);
      return basis.changes !== undefined || (record !== undefined && changesOutside(record.effect));
    };
    if (tape.calls.some(changes)) return null;
    const view = this.#view;
    const files: FileCheck = {
      findChange: (basis) => findFileChange(view, basis),
      findNamedChange: (named) => findNamedChange(view, named, []),
      answerImport: (call) => answerImport(view, call),
      apply: async () => {},
      accept: () => {},
    };
    const site = { context, run, step, progress: pass.progress.fork(), isBelowFailure: pass.isBelowFailure(step) };
    return findObjection(tape, { ...site, files, filePass: pass.files, isOld });
  }

  effectsOfTool(name?: string): Effect[] {
    const { tools } = this.#pass.context;
    return name === undefined
      ? [...tools.values()].map(({ effect }) => effect)
      : [tools.get(name)?.effect ?? []].flat();
  }

  effectOfRequest(method: string, url: URL): Effect {
    return this.#pass.context.effectOf(method, url);
  }

  startEarly(step: Step, previous: Tape | undefined): EarlyStepEffects {
    return new EarlyEffects(this.#pass, step, previous);
  }
}

/** Before a call, a step puts on disk what the steps above have written, for the other side to see. Only the walk may. */
function isDiskCurrent({ progress }: FileSystemView): boolean {
  if (progress.trial) return true;
  const isMixed = [...progress.state.histories()].some(
    ([, history]) =>
      progress.hasPassedLayer(history) && history.layers.some((layer) => progress.standingOf(layer) !== "passed"),
  );
  return !isMixed && progress.state.pending.size === 0;
}
