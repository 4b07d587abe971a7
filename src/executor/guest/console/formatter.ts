import { loadPort, type Port } from "esg:inspect-port";
import { createBinding } from "./binding.ts";
import { type ConsoleDraft, UNKNOWN_STATE } from "./draft.ts";
import type { ConsoleHooks } from "./methods.ts";
import { types } from "./types.ts";

export interface Formatter extends Port {
  /** Runs `work` with promises left as marks in `draft`. Without a draft their state shows as unknown. */
  within<T>(draft: ConsoleDraft | undefined, work: () => T): T;
}

const ZERO_WIDTH = /(?!\u00ad)[\p{Cc}\p{Cf}\p{Me}\p{Mn}]/gu;
const EMOJI = /\p{Emoji_Presentation}/gu;

export function createFormatter(hooks: ConsoleHooks): Formatter {
  let current: ConsoleDraft | undefined;

  function within<T>(draft: ConsoleDraft | undefined, work: () => T): T {
    const outer = current;
    current = draft;
    try {
      return work();
    } finally {
      current = outer;
    }
  }

  // Custom inspectors are handed this, so it leads to no object of this context and can keep nothing between steps.
  const inspectForSteps: Port["inspect"] = (...args) => within(undefined, () => port.inspect(...args));
  Object.assign(inspectForSteps, { custom: Symbol.for("nodejs.util.inspect.custom") });
  Object.freeze(Object.setPrototypeOf(inspectForSteps, null));

  const port = loadPort({
    binding: createBinding(hooks),
    types,
    inspectForSteps,
    override: (original) => ({
      formatPromise(context, promise, depth): string[] {
        const draft = current;
        if (draft === undefined) return [context.stylize(UNKNOWN_STATE, "special")];
        return [
          draft.markPromise(context, promise, (inside, result) =>
            within(draft, () => original.formatValue(inside, result, depth)),
          ),
        ];
      },
      formatIterator: (braces, context, iterator, depth): string[] =>
        hooks.iteratorEntries?.(iterator)
          ? original.formatIterator(braces, context, iterator, depth)
          : [context.stylize("<items unknown>", "special")],
      reduceToSingleString: (...args): string =>
        current ? current.layOut(original.reduceToSingleString, ...args) : original.reduceToSingleString(...args),
      // Node asks ICU, which knows more marks and emoji than the port's table does.
      getStringWidth(text, withoutColors): number {
        if (/^[ -~]*$/.test(text)) return text.length;
        // Control characters stay for the port, which needs them to find colours.
        const plain = text.normalize().replace(ZERO_WIDTH, (found) => (found < "\u00a0" ? found : ""));
        return original.getStringWidth(plain.replace(EMOJI, "  "), withoutColors);
      },
    }),
  });
  return { ...port, within };
}
