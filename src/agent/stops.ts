/** Why a run ends. */

import { messageOf } from "../core/errors.ts";
import { hashOf } from "../core/hash.ts";
import type { StepTrace } from "../core/trace.ts";
import { findSpentBound } from "../llm/budget.ts";
import { totalTokens, type Usage } from "../llm/usage.ts";
import type { Conversation, OpenTurn } from "./conversation.ts";
import { firstOf } from "./tools/abridge.ts";
import type { AwaitedCall } from "./tools/holds.ts";
import type { AgentConfig, AgentStatus, StopReason } from "./types.ts";

/** Thrown, and given as the reason of the run's abort signal, to end the run from any depth. */
export class AgentStop extends Error {
  readonly reason: StopReason;
  readonly errorCode: string | undefined;
  readonly waiting: AwaitedCall[] | undefined;

  constructor(
    reason: StopReason,
    message: string,
    { errorCode, waiting }: { errorCode?: string; waiting?: AwaitedCall[] } = {},
  ) {
    super(message);
    this.reason = reason;
    this.errorCode = errorCode;
    this.waiting = waiting;
  }

  static from(error: unknown): AgentStop {
    if (error instanceof AgentStop) return error;
    const { code } = Object(error);
    return new AgentStop("error", messageOf(error), { errorCode: typeof code === "string" ? code : undefined });
  }

  get status(): AgentStatus {
    return this.reason === "done" || this.reason === "held" || this.reason === "stalled" ? this.reason : "failed";
  }
}

export const interrupted = (): AgentStop =>
  new AgentStop("interrupted", "The agent was interrupted. Resume it to go on.");

export function heldAt(waiting: AwaitedCall[]): AgentStop {
  const named = waiting.map(({ id, description }) => `${description} (${id})`);
  return new AgentStop("held", `A person must decide on ${firstOf(named, 3).join(", ")}. Resume after that.`, {
    waiting,
  });
}

export const outOfTime = (limit: number): AgentStop =>
  new AgentStop("time-budget", `The time budget of ${limit} ms is spent. Resume with a higher one to go on.`);

export function findBudgetStop(spending: readonly Usage[], config: AgentConfig): AgentStop | undefined {
  const spent = findSpentBound(spending, config);
  if (spent) {
    const reason = spent.bound === "cost" ? "cost-budget" : "token-budget";
    return new AgentStop(reason, `${spent.message} Resume with a higher bound to go on.`);
  }
  const isUncounted = spending.some((usage) => usage.costUsd === null && totalTokens(usage) === 0);
  if (!isUncounted || (config.maxCostUsd === undefined && config.maxTokens === undefined)) return undefined;
  return new AgentStop(
    config.maxCostUsd === undefined ? "token-budget" : "cost-budget",
    `The tokens and cost of a reply from ${config.model} are not known, so the budget cannot be kept. Limit turns or time instead.`,
  );
}

/** The limit that forbids another turn. */
export function findLimitStop(
  { summary, idleTurns, spending }: Conversation,
  config: AgentConfig,
): AgentStop | undefined {
  if (idleTurns >= config.stallTurns) {
    return new AgentStop(
      "stalled",
      `${idleTurns} turns in a row brought no new program, result or error. Resume with a hint.`,
    );
  }
  if (summary.turnCount >= config.maxTurns) {
    return new AgentStop(
      "max-turns",
      `The limit of ${config.maxTurns} turns is reached. Resume with a higher one to go on.`,
    );
  }
  const { maxDurationMs = Infinity } = config;
  return summary.durationMs >= maxDurationMs ? outOfTime(maxDurationMs) : findBudgetStop(spending, config);
}

/** Code that fails in the same way is nothing new, however it is written; so of an error only its first line counts. */
export function fingerprintOf(program: string, steps: readonly StepTrace[], { reply, results }: OpenTurn): string {
  const failures = steps
    .filter(({ state }) => state === "failed")
    .map(({ id, report }) => [id, report?.error?.message]);
  const outcomes = results.map(({ name, text, isError }, index) =>
    JSON.stringify(isError ? text.split("\n", 1) : [name, reply.toolCalls[index]?.input, text]),
  );
  return hashOf(JSON.stringify([hashOf(program), failures, [...new Set(outcomes)].sort()]));
}
