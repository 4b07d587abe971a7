/** Validates what a probe returns. It runs with the step's built-ins, which the program may have replaced. */
import * as z from "zod/mini";
import type { Observation } from "./observer.ts";
import type { ProbeRecording } from "./recorder.ts";

const words = z.array(z.string());
const observation = z.object({
  type: z.string(),
  shape: z.string(),
  sample: z.string(),
  flaws: z.array(
    z.object({ flaw: z.enum(["undefined", "null", "NaN", "promise", "empty"]), field: z.string(), depth: z.number() }),
  ),
  fields: z.array(z.tuple([z.string(), words])),
  keys: words,
  inherited: words,
  path: z.optional(z.string()),
});

export function toObservation(answer: unknown): Observation | undefined {
  return observation.safeParse(answer).data;
}

export function toRecording(answer: unknown, expressions: number): ProbeRecording | undefined {
  const at = z.int().check(z.gte(0), z.lt(expressions));
  return z
    .object({
      threw: z.optional(z.string()),
      taps: z.array(z.object({ at, value: observation })),
      misses: z.array(z.object({ at, hits: z.number(), owner: observation })),
    })
    .safeParse(answer).data;
}
