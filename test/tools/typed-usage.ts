/** Compiled by definition.test.ts, and never run. */
import { tool } from "ai";
import { expectTypeOf } from "vitest";
import { z } from "zod";
import { defineStepTool, type Tools, toolsFromMcp } from "../../src/tools/index.ts";

export const tools: Tools = {
  plain: (args, { stepId }) => [args.id, stepId],
  defined: { effect: "read", run: (args, { stepId }) => [args.id, stepId] },
  sdk: tool({ inputSchema: z.object({ id: z.number() }), execute: ({ id }) => id }),
  imported: await toolsFromMcp({ command: "server" }, { overrides: { pay: { key: ({ id }) => id } } }),
  orders: {
    zod: defineStepTool({
      input: z.object({ id: z.string().transform(Number) }),
      key: ({ id }) => id,
      run: (args) => expectTypeOf(args).toEqualTypeOf<{ id: number }>(),
    }),
    json: defineStepTool({
      input: {
        type: "object",
        properties: { id: { type: "integer" }, tags: { type: "array", items: { enum: ["a", "b"] } } },
        required: ["id"],
      },
      run(args) {
        expectTypeOf(args.id).toEqualTypeOf<number>();
        expectTypeOf(args.tags).toEqualTypeOf<("a" | "b")[] | undefined>();
        // @ts-expect-error The schema has no such field.
        return args.name;
      },
    }),
  },
};
