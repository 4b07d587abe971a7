/**
 * A `fix` job. Kept patches are in the program, so a later delivery meets only the failures that are left.
 * For those it is given the model's earlier replies again, in order, before anything new is asked.
 */

import { addUsage, NO_USAGE, totalTokens } from "../llm/usage.ts";
import { createAsker, type PatchAnswer, type PatchModel } from "../patch/ask.ts";
import type { PatchAttempt } from "../patch/attempt.ts";
import { DEFAULT_BOUNDS } from "../workspace/fix/bounds.ts";
import { diffOf } from "../workspace/fix/candidate.ts";
import type { FixEvent, FixReport } from "../workspace/fix/types.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Delivery } from "./delivery.ts";
import type { FixRequest } from "./requests.ts";

export interface FixProgress {
  /** The program before any patch. */
  source: string;
  /** By the key of the step that failed. */
  answers: Record<string, PatchAnswer[]>;
  /** The attempts at the failures that are mended. */
  settled: PatchAttempt[];
}

export async function repair(workspace: Workspace, request: FixRequest, delivery: Delivery): Promise<FixReport> {
  const { step, model = delivery.model, effort, yes, maxCostUsd = DEFAULT_BOUNDS.costUsd, maxDurationMs } = request;
  const { receipt, signal } = delivery;
  const progress = receipt.progress.fix ?? { source: workspace.internal.program.text, answers: {}, settled: [] };
  if (!receipt.progress.fix) await receipt.note({ fix: progress });
  const earlier = [...progress.settled];
  let failure = { key: "", asked: 0, attempts: [] as PatchAttempt[] };

  const onEvent = (event: FixEvent): void => {
    if (event.type === "failure")
      failure = { key: workspace.internal.program.step(event.stepId).key, asked: 0, attempts: [] };
    if (event.type === "attempt") failure.attempts.push(event.attempt);
    if (event.type === "attempt" && event.attempt.outcome === "kept") {
      progress.settled.push(...failure.attempts);
      // A store that fails here fails the next commit too.
      receipt.note({ fix: progress }).catch(() => {});
    }
    delivery.onEvent(event);
  };
  const asker = async (): Promise<PatchModel> => {
    const real = await createAsker(model || undefined, effort);
    const ask: PatchModel["ask"] = async (messages, context) => {
      const answers = progress.answers[failure.key] ?? [];
      const known = answers[failure.asked++];
      if (known) return known;
      const answer = await real.ask(messages, context);
      progress.answers[failure.key] = [...answers, answer];
      await receipt.note({ fix: progress });
      return answer;
    };
    return { name: real.name, ask };
  };

  const spent = earlier.reduce((sum, { usage }) => sum + (usage.costUsd ?? 0), 0);
  const used = earlier.reduce((sum, { usage }) => sum + totalTokens(usage), 0);
  const bounds = {
    costUsd: Math.max(maxCostUsd - spent, Number.MIN_VALUE),
    tokens: request.maxTokens && Math.max(request.maxTokens - used, 1),
    timeMs: maxDurationMs,
    attempts: request.maxAttempts,
  };
  const approve = yes ? (): boolean => true : undefined;
  const setting = { label: "program", asker };
  const options = { step, model, price: request.price, samples: request.samples, bounds, approve, signal, onEvent };
  const { report, program, error } = await workspace.internal.fix(options, setting);
  if (error) throw error;
  const attempts = [...earlier, ...report.attempts];
  const usage = attempts.map((attempt) => attempt.usage).reduce(addUsage, NO_USAGE);
  return { ...report, attempts, usage, diff: diffOf(program.load(progress.source), program, setting.label) };
}
