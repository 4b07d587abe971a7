import type { LiveEffects } from "../effects/types.ts";
import { isLoading } from "../esg/preludes.ts";

/**
 * This stands in for a call that is not allowed. No call has this kind, so it is refused and the refusal is recorded.
 */
const WITHHELD = { kind: "withheld", payload: "" };

/**
 * Restricts the effects of a module that is loaded ahead of its step. A module that makes an outside call is loaded by
 * the step itself instead, so that the call is made only once.
 */
export function onlyLoading(effects: LiveEffects): LiveEffects {
  return {
    readings: effects.readings,
    answer: (call) => effects.answer(isLoading(call.kind) ? call : WITHHELD),
    start: (calls, moment) => effects.start(Array(calls.length).fill(WITHHELD), moment),
    goesBack: async () => false,
    end: (end, batch) => effects.end(end, batch),
    committed: () => effects.committed(),
  };
}
