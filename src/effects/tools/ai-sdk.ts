/** Reads the tool objects of Vercel's AI SDK, without loading it. */
import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { ToolContext, ToolDefinition } from "./definition.ts";
import { fromJsonSchema, type ToolJsonSchema } from "./schema.ts";

/** What `tool()` returns. The fields that say how esg treats its calls may be added to it. */
// biome-ignore lint/suspicious/noExplicitAny: the SDK's own types say what these functions take.
export interface AiSdkTool extends Omit<ToolDefinition<any>, "run" | "input" | "output" | "description"> {
  description?: unknown;
  inputSchema: unknown;
  outputSchema?: unknown;
  // biome-ignore lint/suspicious/noExplicitAny: as above.
  execute?(input: any, options: any): unknown;
  // biome-ignore lint/suspicious/noExplicitAny: as above.
  needsApproval?: boolean | ((input: any, options: any) => boolean | PromiseLike<boolean>);
}

/** What the SDK's `jsonSchema()` and `zodSchema()` return. */
interface WrappedSchema {
  jsonSchema: ToolJsonSchema;
  validate?(value: unknown): PromiseLike<{ success: boolean; value?: unknown; error?: Error }>;
}

export const AI_SDK_FIELDS = ["description", "inputSchema", "outputSchema", "execute", "needsApproval"];

export function definitionOfAiSdkTool(tool: AiSdkTool): ToolDefinition {
  const { description, execute, needsApproval, effect, resource, key, idempotent, check, version } = tool;
  const input = unwrap(tool.inputSchema);
  const asksSdk = async (args: unknown): Promise<boolean> =>
    typeof needsApproval === "function" && needsApproval.call(tool, args, { toolCallId: "", messages: [] });
  return {
    ...{ effect, resource, key, idempotent, check, input },
    description: typeof description === "string" ? description : undefined,
    output: unwrap(tool.outputSchema),
    approval: tool.approval ?? (typeof needsApproval === "function" ? asksSdk : needsApproval),
    version: JSON.stringify([String(execute), version]),
    async run(args: unknown, { signal, idempotencyKey }: ToolContext) {
      const result = await execute?.call(tool, args, { toolCallId: idempotencyKey, messages: [], abortSignal: signal });
      if (!(Symbol.asyncIterator in Object(result))) return result;
      // The values before the last are progress reports.
      let last: unknown;
      for await (last of result as AsyncIterable<unknown>);
      return last;
    },
  };
}

function unwrap(given: unknown): ToolDefinition["input"] {
  const schema: unknown = typeof given === "function" && !("~standard" in given) ? given() : given;
  if (!(Symbol.for("vercel.ai.schema") in Object(schema))) return schema as ToolDefinition["input"];
  const wrapped = schema as WrappedSchema;
  const plain = fromJsonSchema(() => wrapped.jsonSchema);
  if (!wrapped.validate) return plain;
  const validate = async (value: unknown): Promise<StandardSchemaV1.Result<unknown>> => {
    const result = await wrapped.validate?.(value);
    return result?.success ? { value: result.value } : { issues: [{ message: String(result?.error?.message) }] };
  };
  return { "~standard": { ...plain["~standard"], validate } };
}
