/** Checks an agent's options, and fills in what they leave out. */
import { inspect } from "node:util";
import { EsgError } from "../core/errors.ts";
import type { Approver } from "../core/ledger.ts";
import { createModel } from "../llm/create.ts";
import type { LanguageModel } from "../llm/model.ts";
import { checkPrice } from "../llm/prices.ts";
import { checkEffort, hasProvider } from "../llm/settings.ts";
import type { AgentTool } from "./tools/tool.ts";
import { workspaceTools } from "./tools/workspace-tools.ts";
import type { AgentConfig, AgentLimits, AgentOptions, Stage } from "./types.ts";

export const TOOL_NAME = /^[\w-]{1,64}$/;
export const CONVERSATION_ID = /^\w[\w.:@-]{0,199}$/;
const MAX_PROMPT_CHARS = 1_000_000;
const MAX_TOOLS = 128;

const DEFAULT_LIMITS: AgentLimits = { maxTurns: 50, stallTurns: 3, contextTokens: 100_000 };

/** The lowest and highest value of each limit. A timer cannot wait longer than 2^31 ms. */
const RANGES: Record<keyof AgentLimits, [number, number]> = {
  maxTurns: [1, 1_000_000],
  stallTurns: [1, 1_000_000],
  contextTokens: [2000, 100_000_000],
  maxDurationMs: [1, 2 ** 31 - 1],
  maxCostUsd: [0, 1_000_000],
  maxTokens: [1, Number.MAX_SAFE_INTEGER],
};
const LIMITS = Object.keys(RANGES) as (keyof AgentLimits)[];

export interface AgentSettings {
  config: AgentConfig;
  model: LanguageModel;
  instructions: string;
  tools: readonly AgentTool[];
  stages: readonly Stage[];
  approve: Approver | undefined;
  /** It has a tool of the set that changes the program, so it answers for failing steps. */
  edits: boolean;
}

const bad = (message: string): EsgError => new EsgError("bad-option", message);

export function checkOptions(options: AgentOptions): void {
  const { model, effort, instructions = "", tools = [], stages = [] } = options;
  if (model !== undefined && typeof model !== "string" && typeof model?.reply !== "function") {
    throw bad('The model must be a name, such as "anthropic:claude-sonnet-5", or an object with a reply method.');
  }
  checkEffort(effort);
  checkPrice(options.price);
  if (typeof instructions !== "string") throw bad("The instructions must be a string.");
  if (options.approve !== undefined && typeof options.approve !== "function") {
    throw bad("approve must be a function that gives true, false or undefined.");
  }
  for (const name of LIMITS) {
    const value = options[name];
    const [low, high] = RANGES[name];
    const isCost = name === "maxCostUsd";
    if (value === undefined || ((isCost ? Number.isFinite : Number.isInteger)(value) && value >= low && value <= high))
      continue;
    throw bad(`${name} must be a ${isCost ? "" : "whole "}number from ${low} to ${high}, not ${inspect(value)}.`);
  }
  if (!Array.isArray(stages) || stages.some((stage) => typeof stage !== "object" || stage === null)) {
    throw bad("The stages must be a list of objects, each with beforeModel, beforeTool or afterTurn.");
  }
  checkTools(tools);
}

function checkTools(tools: readonly AgentTool[]): void {
  if (!Array.isArray(tools) || tools.length > MAX_TOOLS) {
    throw bad(`The tools must be a list of at most ${MAX_TOOLS}, such as [...workspaceTools, mine].`);
  }
  const names = new Set<string>();
  for (const tool of tools) {
    const name = tool?.name;
    if (typeof name !== "string" || !TOOL_NAME.test(name)) {
      throw bad(`The tool name ${inspect(name)} must be 1 to 64 letters, digits, "_" or "-".`);
    }
    if (names.has(name)) throw bad(`Two tools are named "${name}". Rename one.`);
    names.add(name);
    if (typeof tool.run !== "function" || tool.input?.type !== "object") {
      throw bad(
        `The tool "${name}" needs a run function, and an input that is z.object(…) or an object's JSON Schema.`,
      );
    }
  }
}

export function checkPrompt(prompt: unknown): asserts prompt is string {
  if (typeof prompt !== "string" || prompt.trim() === "") {
    throw new EsgError("bad-prompt", "The message for the agent is empty. Say what it should do.");
  }
  if (prompt.length > MAX_PROMPT_CHARS) {
    throw new EsgError(
      "bad-prompt",
      "The message is over 1,000,000 characters. Put data in a file that steps may read.",
    );
  }
}

export function checkConversationId(id: unknown): void {
  if (typeof id === "string" && CONVERSATION_ID.test(id)) return;
  throw bad("A conversation's id must be 1 to 200 letters, digits or _ . : @ -, and begin with a letter or digit.");
}

/** A conversation keeps its model and effort, and a task that goes on keeps its limits, unless `options` has others. */
export function resolveOptions(
  options: AgentOptions,
  earlier: AgentConfig | undefined,
  goesOn: boolean,
): AgentSettings {
  const { instructions = "", tools = workspaceTools, stages = [], approve } = options;
  const choice = options.model ?? (earlier && hasProvider(earlier.model) ? earlier.model : undefined);
  const model = typeof choice === "object" ? choice : createModel(choice);
  const config: AgentConfig = { model: model.name, effort: options.effort ?? earlier?.effort, ...DEFAULT_LIMITS };
  const price = options.price ?? (earlier?.model === model.name ? earlier.price : undefined);
  if (price) config.price = price;
  for (const name of LIMITS) {
    const value = options[name] ?? (goesOn ? earlier?.[name] : undefined);
    if (value !== undefined) config[name] = value;
  }
  const edits = workspaceTools.some(({ name, readOnly }) => !readOnly && tools.some((tool) => tool.name === name));
  return { config, model, instructions, tools, stages, approve, edits };
}
