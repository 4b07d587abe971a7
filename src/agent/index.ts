/** The entry `esg/agent`. Nothing here may be loaded by `import "esg"` or `esg run`: see test/agent/loading.test.ts. */

export { createModel } from "../llm/create.ts";
export type {
  LanguageModel as AgentModel,
  Message,
  ModelReply,
  ModelRequest,
  ModelRetry,
  ToolCall,
} from "../llm/model.ts";
export type { ModelPrice } from "../llm/prices.ts";
export { type ScriptedModel, type ScriptedReply, scriptedModel } from "../llm/scripted.ts";
export type { Credentials } from "../llm/settings.ts";
export type { Usage } from "../llm/usage.ts";
export { listCheckpoints, listConversations, readCheckpoint } from "./checkpoints.ts";
export { AgentHarness } from "./harness.ts";
export { type Agent, createAgent, delegateTo, runAgent } from "./toolkit.ts";
export type { AwaitedCall } from "./tools/holds.ts";
export type { AgentTool, CallContext, CallOptions, JsonSchema, ToolReply } from "./tools/tool.ts";
export { defineTool } from "./tools/tool.ts";
export { type BoundTool, createTools, workspaceTools } from "./tools/workspace-tools.ts";
export type * from "./types.ts";
