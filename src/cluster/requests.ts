/** What a job may ask for. It names work and never a grant, tool, limit or path: those are the worker's. */
import { z } from "zod";
import { EsgError } from "../core/errors.ts";
import type { RunOptions } from "../engine/types.ts";
import type { ModelPrice } from "../llm/prices.ts";
import { EFFORTS, type Effort } from "../llm/settings.ts";
import { checkProgramSize } from "../program/limits.ts";

interface CommonRequest {
  /** The workspace. */
  name: string;
  /** Replaces the workspace's program first. Without it, the stored one is used. */
  program?: string;
}

interface ModelFields {
  /** The default is the worker's. It is reached with the worker's key. */
  model?: string;
  effort?: Effort;
  price?: ModelPrice;
  maxCostUsd?: number;
  maxTokens?: number;
  maxDurationMs?: number;
}

type RunFields = Pick<RunOptions, "force" | "again" | "runId" | "refresh">;

export interface RunRequest extends CommonRequest, RunFields {
  type: "run";
}

export interface ReplayRequest extends CommonRequest, RunFields {
  type: "replay";
  step: string;
}

export interface FixRequest extends CommonRequest, Omit<ModelFields, "model"> {
  type: "fix";
  step?: string;
  /** With false, the rules alone are used. */
  model?: string | false;
  /** With false, the prompt holds no sample of a value and no error message. */
  samples?: boolean;
  /** Requests to the model for one failure. */
  maxAttempts?: number;
  /** Lets a trial make `write`, `action` and `once` calls, which are otherwise refused, as there is nobody to ask. */
  yes?: boolean;
}

export interface AgentRequest extends CommonRequest, ModelFields {
  type: "agent";
  task: string;
  instructions?: string;
  maxTurns?: number;
}

/** Lists a workspace's calls, or decides on some. A call is named by its id, or by the start of that. */
export type LedgerRequest =
  | { type: "calls"; name: string }
  | { type: "approve"; name: string; calls: string[] | "all" }
  | { type: "deny"; name: string; call: string; reason?: string }
  | { type: "settle"; name: string; call: string; done: boolean; result?: unknown };

export type JobRequest = RunRequest | ReplayRequest | FixRequest | AgentRequest | LedgerRequest;

export function isLedgerRequest(request: JobRequest): request is LedgerRequest {
  return ["calls", "approve", "deny", "settle"].includes(request.type);
}

const words = (most: number): z.ZodString => z.string().max(most).regex(/\S/, "it cannot be empty");
const name = words(10_000);
const call = words(200);
const common = { name, program: z.string().optional() };
const dollars = z.number().nonnegative();
const flag = z.boolean().optional();
const running = { force: flag, again: flag, runId: words(200).optional(), refresh: flag };
const model = {
  model: words(200).optional(),
  effort: z.enum(EFFORTS).optional(),
  price: z.strictObject({ input: dollars, output: dollars, cachedInput: dollars.optional() }).optional(),
  maxTokens: z.int().positive().optional(),
  maxCostUsd: z.number().positive().optional(),
  maxDurationMs: z.int32().positive().optional(),
};

const schema = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("run"), ...common, ...running }),
  z.strictObject({ type: z.literal("replay"), ...common, step: words(200), ...running }),
  z.strictObject({
    type: z.literal("fix"),
    ...common,
    ...model,
    step: words(200).optional(),
    model: model.model.or(z.literal(false)),
    samples: z.boolean().optional(),
    maxAttempts: z.int32().positive().optional(),
    yes: z.boolean().optional(),
  }),
  z.strictObject({
    type: z.literal("agent"),
    ...common,
    ...model,
    task: words(1_000_000),
    instructions: z.string().max(1_000_000).optional(),
    maxTurns: z.int32().positive().optional(),
  }),
  z.strictObject({ type: z.literal("calls"), name }),
  z.strictObject({ type: z.literal("approve"), name, calls: z.array(call).min(1).or(z.literal("all")) }),
  z.strictObject({ type: z.literal("deny"), name, call, reason: z.string().max(10_000).optional() }),
  z.strictObject({ type: z.literal("settle"), name, call, done: z.boolean(), result: z.json().optional() }),
]);

/** Gives the request with its fields in a fixed order. The worker checks again, as anyone with the URL can add a job. */
export function checkRequest(request: unknown): JobRequest {
  const { data, error } = schema.safeParse(request);
  if (data) {
    if ("program" in data) checkProgramSize(data.program?.length ?? 0);
    return data;
  }
  const problems = error.issues.map((issue) =>
    issue.code === "unrecognized_keys"
      ? `it cannot set ${issue.keys.join(", ")} (grants, tools and limits are the worker's)`
      : [...issue.path, issue.message].join(": "),
  );
  throw new EsgError("bad-job", `The job is not valid: ${problems.join("; ")}.`);
}

/** For the name of a queue or the id of a job. */
export function checkLabel(what: string, label: unknown): string {
  if (typeof label === "string" && /^\w[\w.-]{0,199}$/.test(label)) return label;
  throw new EsgError(
    "bad-option",
    `${what} must be 1 to 200 letters, digits, "_", "-" and ".", not ${JSON.stringify(label)}.`,
  );
}
