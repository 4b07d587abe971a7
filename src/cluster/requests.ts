/** What a job may ask for. It names work and never a grant, tool, limit or path: those are the worker's. */
import { z } from "zod";
import { EFFORTS, type Effort } from "../llm/settings.ts";
import { EsgError } from "../model/errors.ts";
import { checkProgramSize } from "../program/limits.ts";

interface CommonRequest {
  /** The workspace. */
  name: string;
  /** Replaces the workspace's program first. Without it, the stored one is used. */
  program?: string;
}

interface ModelRequest {
  /** The default is the worker's. It is reached with the worker's key. */
  model?: string;
  effort?: Effort;
  maxCostUsd?: number;
  maxDurationMs?: number;
}

export interface RunRequest extends CommonRequest {
  type: "run";
  force?: boolean;
}

export interface ReplayRequest extends CommonRequest {
  type: "replay";
  step: string;
  force?: boolean;
}

export interface FixRequest extends CommonRequest, Omit<ModelRequest, "model"> {
  type: "fix";
  step?: string;
  /** With false, the rules alone are used. */
  model?: string | false;
  /** With false, the prompt holds no sample of a value and no error message. */
  samples?: boolean;
  /** Requests to the model for one failure. */
  maxAttempts?: number;
  /** Lets a trial make `write` and `once` calls, which are otherwise refused, as there is nobody to ask. */
  yes?: boolean;
}

export interface AgentRequest extends CommonRequest, ModelRequest {
  type: "agent";
  task: string;
  instructions?: string;
  maxTurns?: number;
}

export type JobRequest = RunRequest | ReplayRequest | FixRequest | AgentRequest;

const words = (most: number): z.ZodString => z.string().max(most).regex(/\S/, "it cannot be empty");
const common = { name: words(10_000), program: z.string().optional() };
const force = z.boolean().optional();
const model = {
  model: words(200).optional(),
  effort: z.enum(EFFORTS).optional(),
  maxCostUsd: z.number().positive().optional(),
  maxDurationMs: z.int32().positive().optional(),
};

const schema = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("run"), ...common, force }),
  z.strictObject({ type: z.literal("replay"), ...common, step: words(200), force }),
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
]);

/** Gives the request with its fields in a fixed order. The worker checks again, as anyone with the URL can add a job. */
export function checkRequest(request: unknown): JobRequest {
  const { data, error } = schema.safeParse(request);
  if (data) {
    checkProgramSize(data.program?.length ?? 0);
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
