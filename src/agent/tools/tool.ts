/** What a tool of an agent is, and how any loop calls one. A step's own `tools.name()` are in src/effects. */
import { z } from "zod";
import { messageOf } from "../../core/errors.ts";
import type { Approver } from "../../core/ledger.ts";
import type { RunEvent } from "../../core/report.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { AgentEvent } from "../types.ts";
import { abridge } from "./abridge.ts";
import type { AwaitedCall } from "./holds.ts";

export const MAX_REPLY_CHARS = 12_000;

export type JsonSchema = { type: "object"; [keyword: string]: unknown };

export interface ToolReply {
  text: string;
  isError: boolean;
  /** The tool stopped at these calls, which a person must decide on. The harness then stops too. */
  waiting?: AwaitedCall[];
}

export interface CallOptions {
  signal?: AbortSignal;
  /** Takes the events of the steps and agents that the tool runs. The harness counts an agent's cost from them. */
  onEvent?: (event: RunEvent | AgentEvent) => void;
  /** Asks a person about a held call that the model cannot get past. The default is the workspace's. */
  approve?: Approver;
}

export interface CallContext extends CallOptions {
  workspace: Workspace;
  /** The model's id for this call, where the harness makes it. */
  callId?: string;
  /** This call has replied with `waiting` before, and is to go on from there. */
  afterHold?: boolean;
  /**
   * Stores one JSON value before the tool goes on. When the call is made again after a crash,
   * `decide` is skipped and the stored value is returned.
   */
  remember<T>(decide: () => T): Promise<T>;
}

// biome-ignore lint/suspicious/noExplicitAny: a list of tools holds inputs of many types.
export interface AgentTool<Input = any> {
  /** Letters, digits, `_` and `-`; at most 64. */
  name: string;
  description: string;
  /** A zod schema is checked before the call. JSON Schema is only shown to the model. */
  input: z.ZodType<Input> | JsonSchema;
  /** It changes neither the program nor the outside world. */
  readOnly?: boolean;
  /** A call that a crash cut short is safe to make again. Otherwise the model is told that it was interrupted. */
  resumable?: boolean;
  /** What it throws becomes an error reply. */
  run(input: Input, context: CallContext): string | ToolReply | Promise<string | ToolReply>;
}

/** Infers the type of `run`'s input from the schema. */
export function defineTool<Input>(tool: AgentTool<Input>): AgentTool<Input> {
  return tool;
}

/** The tool's input as JSON Schema. */
export function parametersOf({ input }: AgentTool): JsonSchema {
  if (!isZod(input)) return input as JsonSchema;
  const { $schema: _, ...schema } = z.toJSONSchema(input, { io: "input" });
  return schema as JsonSchema;
}

/** Checks the input, which may be JSON text, and runs the tool. Never throws, and the reply is bounded. */
export async function callTool(
  tool: AgentTool,
  input: unknown,
  context: Omit<CallContext, "remember"> & Partial<CallContext>,
): Promise<ToolReply> {
  let reply: string | ToolReply;
  try {
    const remember = context.remember ?? (async (decide) => decide());
    reply = await tool.run(await checkInput(tool, input), { ...context, remember });
  } catch (error) {
    reply = { text: messageOf(error), isError: true };
  }
  if (typeof reply === "string") reply = { text: reply, isError: false };
  else if (typeof reply?.text !== "string") {
    reply = { text: `${tool.name} ran, but returned neither a string nor { text, isError }.`, isError: true };
  }
  const { text, isError, waiting } = reply;
  const bounded = { text: abridge(text, MAX_REPLY_CHARS) || "(no output)", isError: isError === true };
  return waiting?.length ? { ...bounded, waiting } : bounded;
}

async function checkInput({ name, input: schema }: AgentTool, given: unknown): Promise<unknown> {
  let input = given ?? {};
  try {
    if (typeof input === "string") input = JSON.parse(input.trim() || "{}");
  } catch (error) {
    throw new Error(`The arguments of ${name} are not JSON (${messageOf(error)}). Nothing was done; call it again.`);
  }
  if (!isZod(schema)) return input;
  const checked = await schema.safeParseAsync(input);
  if (checked.success) return checked.data;
  throw new Error(`Bad arguments for ${name}. Nothing was done.\n${z.prettifyError(checked.error)}`);
}

// Not instanceof: the user's schema may come from another copy of zod.
function isZod(input: AgentTool["input"]): input is z.ZodType {
  return "_zod" in input;
}
