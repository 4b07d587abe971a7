/** The entry `esg/agent`. Nothing here may be loaded by `import "esg"` or `esg run`. */
export type { AgentModel, Message, ModelReply, ModelRequest, ToolCall, Usage } from "./models/model.ts";
export type { AgentTool, CallContext, CallOptions, JsonSchema, ToolReply } from "./tools/tool.ts";
export { defineTool } from "./tools/tool.ts";
export { type BoundTool, createTools, workspaceTools } from "./tools/workspace-tools.ts";
export type * from "./types.ts";
