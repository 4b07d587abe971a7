/** Gives a tool's functions the type of argument that its `input` describes. */
import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { ToolDefinition } from "./definition.ts";
import type { ToolJsonSchema } from "./schema.ts";

type RequiredKeys<Schema> = Schema extends { required: readonly (infer Key)[] } ? Key : never;

type ObjectOf<Schema> = Schema extends { properties: infer Fields }
  ? { -readonly [Key in keyof Fields as Extract<Key, RequiredKeys<Schema>>]: ValueOf<Fields[Key]> } & {
      -readonly [Key in keyof Fields as Exclude<Key, RequiredKeys<Schema>>]?: ValueOf<Fields[Key]>;
    }
  : Record<string, unknown>;

interface TypesByName<Schema> {
  string: string;
  number: number;
  integer: number;
  boolean: boolean;
  null: null;
  array: Schema extends { items: infer Item } ? ValueOf<Item>[] : unknown[];
  object: ObjectOf<Schema>;
}

type Named<Schema, Name> = Name extends keyof TypesByName<Schema> ? TypesByName<Schema>[Name] : unknown;

/** What a JSON Schema literal lets through. References and conditions give `unknown`. */
type ValueOf<Schema> = Schema extends { const: infer Value } | { enum: readonly (infer Value)[] }
  ? Value
  : Schema extends { anyOf: readonly (infer Part)[] } | { oneOf: readonly (infer Part)[] }
    ? ValueOf<Part>
    : Schema extends { type: infer Name }
      ? Named<Schema, Name extends readonly (infer Each)[] ? Each : Name>
      : unknown;

type ArgsOf<Input> = Input extends StandardSchemaV1 ? StandardSchemaV1.InferOutput<Input> : ValueOf<Input>;

/** Returns its argument. `run`, `key`, `check` and `approval` get their types from `input`. */
export function defineStepTool<const Input extends StandardSchemaV1 | ToolJsonSchema>(
  definition: { input?: Input } & Omit<ToolDefinition<ArgsOf<NoInfer<Input>>>, "input">,
): ToolDefinition<ArgsOf<Input>> {
  return definition as ToolDefinition<ArgsOf<Input>>;
}
