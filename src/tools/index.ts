export type { ToolDefinition, Tools } from "../effects/tools/definition.ts";
export { defineStepTool } from "../effects/tools/typed.ts";
export type { ToolOverride, ToolOverrides } from "./imported.ts";
export { type McpConfigOptions, toolsFromMcpConfig } from "./mcp/config.ts";
export type { McpServerAddress } from "./mcp/connection.ts";
export { type McpOptions, type McpTools, toolsFromMcp } from "./mcp/tools.ts";
export { type OpenApiOptions, toolsFromOpenApi } from "./openapi/tools.ts";
