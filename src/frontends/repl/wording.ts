import type { CallWording } from "../../render/calls.ts";

/** The REPL's words for the next step about a call. */
export const REPL_WORDING: CallWording = {
  approve: (id) => `.approve ${id}`,
  deny: (id) => `.deny ${id}`,
  settle: (id, done) => `.settle ${id} ${done ? "done [JSON]" : "not-done"}`,
  again: ".again",
  replay: (stepId) => `.replay ${stepId}`,
  list: ".calls all",
};
