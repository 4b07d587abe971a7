/** A tool that a client gave as a script. The script is as untrusted as step code, and runs only in the sandbox. */
import { z } from "zod";
import { headline } from "../../agent/tools/replies.ts";
import type { AgentTool, JsonSchema, ToolReply } from "../../agent/tools/tool.ts";
import { analyze } from "../../analyzer/analyze.ts";
import { EsgError, messageOf } from "../../core/errors.ts";
import type { WorkspaceOptions } from "../../engine/types.ts";
import { MemoryStore } from "../../store/memory.ts";
import { Workspace } from "../../workspace/workspace.ts";

export interface Script {
  name: string;
  description: string;
  script: string;
  schema: JsonSchema | undefined;
}

const RESULT = "$esgToolResult";

/** Throws if the script could never run. */
export function scriptTool({ name, description, script, schema }: Script, options: WorkspaceOptions): AgentTool {
  const bad = (problem: string): EsgError => new EsgError("bad-definition", `The tool "${name}" ${problem}`);
  const { syntaxError, binds } = analyze(script);
  if (syntaxError) throw bad(`is not JavaScript or TypeScript. Line ${syntaxError.line}: ${syntaxError.message}`);
  if (!binds.has(name)) throw bad(`needs a script that declares it, such as: function ${name}(input) { … }`);
  let input: z.ZodType;
  try {
    input = z.fromJSONSchema(schema ?? { type: "object" });
  } catch (error) {
    throw bad(`has an input_schema that cannot be used: ${messageOf(error)}`);
  }
  return {
    name,
    description,
    // The model is shown the client's own schema, not zod's rewriting of it.
    input: schema ?? { type: "object", properties: {} },
    run(given, { signal, approve }) {
      const { data, error } = input.safeParse(given);
      if (error) throw new Error(`Bad arguments for ${name}. Nothing was done.\n${z.prettifyError(error)}`);
      return runScript(name, script, data, { ...options, approve }, signal);
    },
  };
}

/** Each call has a workspace of its own: the agent cannot edit the tool, and no replay can repeat the call. */
async function runScript(
  name: string,
  script: string,
  input: unknown,
  options: WorkspaceOptions,
  signal: AbortSignal | undefined,
): Promise<ToolReply> {
  // The options still name the session's store, which keeps its file hidden from the script.
  await using workspace = await Workspace.openOn(new MemoryStore(), options);
  const call = `var ${RESULT} = await ${name}(JSON.parse(${JSON.stringify(JSON.stringify(input))}));
if (typeof ${RESULT} !== "string") ${RESULT} = JSON.stringify(${RESULT}) ?? "";`;
  let output = "";
  for (const source of [script, call]) {
    const { stdout, error } = await workspace.exec(source, { signal });
    output += stdout;
    if (error) return { text: `${headline(error)}\n${output}`.trimEnd(), isError: true };
  }
  return { text: (await workspace.get<string>(RESULT, { signal })) || output, isError: false };
}
