import type { LiveEffects } from "../effects/types.ts";
import { isLoading } from "../esg/preludes.ts";

/** A kind that does not exist is refused, and shows on the tape. */
const WITHHELD = { kind: "withheld", payload: "" };

/** For a module that is loaded ahead of its step. One that reaches outside must do so as part of the step, and only once. */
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
