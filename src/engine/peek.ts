/** Evaluates code at the end of a trial walk, and rolls back whatever it did. */

import { randomUUID } from "node:crypto";
import { NOTHING_USED } from "../core/calls.ts";
import type { Program } from "../program/program.ts";
import { toSource } from "../program/text.ts";
import { Batch } from "../store/store.ts";
import { errorOf } from "./recording.ts";
import { showOf } from "./reports.ts";
import type { Peeked, PeekOptions } from "./types.ts";
import type { Engine, Walk } from "./walk.ts";

export async function peekAfter(
  walk: Walk,
  engine: Engine,
  program: Program,
  code: string,
  options: PeekOptions,
): Promise<Peeked> {
  const { before, asStep, signal, timeoutMs = engine.conditions.timeoutMs } = options;
  const { runner, conditions } = engine;
  const identity =
    asStep && before !== undefined ? program.step(before) : { id: "expression", key: `@peek:${randomUUID()}` };
  const step = { ...identity, source: toSource(code) };
  const mode = options.clone ? "clone" : options.preview ? "preview" : "peek";
  const executed = await walk.go(async () => {
    const previous = asStep ? engine.results.head(step)?.tape : undefined;
    const startEffects = (): ReturnType<typeof walk.pass.start> =>
      walk.pass.start(step, previous ? "upgrade" : "look", previous);
    const { executed, effects } = await runner.execute({
      source: step.source,
      mode,
      signal,
      timeoutMs,
      startEffects,
    });
    await effects.end({ outcome: "abandoned", used: NOTHING_USED }, new Batch());
    return executed;
  });
  await walk.pass.finish();

  const ending = executed?.ending ?? { status: "interrupted" };
  let error = errorOf(ending, { ...conditions, timeoutMs });
  if (ending.status === "blocked") {
    const entry = runner.timeline.blocked.get(ending.name);
    const message = `${ending.name} is blocked by step "${entry?.blockedBy ?? entry?.step.id}", which failed. Mend that step, or look at an earlier one`;
    error = { name: "Error", message, stack: `Error: ${message}`, code: "blocked" };
  }
  const { value, clone } = ending.status === "peeked" ? ending : ({} as Peeked);
  const thrownAt = ending.status === "failed" ? ending.thrownAt : undefined;
  const visible = { sites: {}, ...executed?.compiled, stdout: executed?.stdout ?? "", value, error, thrownAt };
  return { ...showOf(step, visible, runner.timeline.entries), ...(clone && { clone }) };
}
