/** Reads an `agent_definition`: a lead agent, its specialists, and tools given as scripts. */
import { z } from "zod";
import { createAgent, delegateTo } from "../../agent/toolkit.ts";
import type { AgentTool } from "../../agent/tools/tool.ts";
import { workspaceTools } from "../../agent/tools/workspace-tools.ts";
import type { AgentOptions } from "../../agent/types.ts";
import { EsgError } from "../../core/errors.ts";
import type { WorkspaceOptions } from "../../engine/types.ts";

/** OpenAI takes 128 tools in a request, and the lead may have all of these. */
const MAX_SCRIPTS = 80;
const MAX_SPECIALISTS = 32;

const model = z.union(
  [
    z.string().min(1),
    z
      .object({ provider: z.string().nullish(), model: z.string().nullish(), model_name: z.string().nullish() })
      .refine((given) => given.model_name || given.model)
      .transform((given) => [given.provider, given.model_name || given.model].filter(Boolean).join(":")),
  ],
  "Expected a model's name, or { provider, model }",
);

const tool = z.object({
  name: z.string().regex(/^[A-Za-z_]\w{0,63}$/, "Expected up to 64 letters, digits and _, with no digit first"),
  description: z.string().nullish(),
  input_schema: z.looseObject({ type: z.literal("object") }).nullish(),
  runtime: z.object({ script: z.string() }, "Expected { script }"),
});

const agent = z.object({
  name: z.string().nullish(),
  description: z.string().nullish(),
  model: model.nullish(),
  system_prompt: z.string().nullish(),
  tools: z.array(z.string("Expected the name of a tool in tool_definitions")).nullish(),
});

const node = z.object({ id: z.string().nullish(), type: z.string().nullish(), config: agent.default({}) });

export const definitionSchema = agent.extend({
  prompt: z.string().nullish(),
  tool_definitions: z.array(tool).max(MAX_SCRIPTS).nullish(),
  nodes: z
    .array(node)
    .max(MAX_SPECIALISTS + 1)
    .nullish(),
});

type Definition = z.infer<typeof definitionSchema>;
type Member = z.infer<typeof agent>;

export interface Team {
  model: string | undefined;
  instructions: string | undefined;
  /** The lead's tools. Specialists take `shared` for what they do not set themselves. Each agent's go through `guard`. */
  tools(shared: AgentOptions, guard: (tools: readonly AgentTool[]) => AgentTool[]): AgentTool[];
}

export const NO_TEAM: Team = { model: undefined, instructions: undefined, tools: (_, guard) => guard(workspaceTools) };

/** Throws where a name is unknown or repeated, or a script could never run. */
export async function readTeam(definition: Definition, workspace: WorkspaceOptions): Promise<Team> {
  const scripts = await readScripts(definition, workspace);
  const nodes = definition.nodes ?? [];
  const leads = nodes.filter(({ type }) => type?.toLowerCase() === "orchestrator");
  if (leads.length > 1) throw bad('Only one node can have the type "orchestrator".');
  const leadNode = leads[0] ?? nodes.find(({ type }) => !type);
  const lead = leadNode?.config ?? {};

  const toolsOf = (names: Member["tools"]): AgentTool[] => {
    const known = [...scripts, ...workspaceTools].map(({ name }) => name);
    const unknown = names?.find((name) => !known.includes(name));
    if (unknown !== undefined) throw bad(`There is no tool ${JSON.stringify(unknown)}. Add it to tool_definitions.`);
    return [...workspaceTools, ...scripts.filter(({ name }) => names?.includes(name) ?? true)];
  };
  const leadTools = toolsOf(lead.tools ?? definition.tools);
  const specialists = nodes
    .filter((other) => other !== leadNode)
    .map(({ id, config }) => {
      const title = config.name || id;
      if (!title) throw bad("A specialist needs an id, or a name in its config.");
      return {
        name: `delegate_to_${title.toLowerCase().replace(/[^a-z0-9]+/g, "_")}`.slice(0, 64),
        description: `Gives a task to the specialist ${title}, who works on this program. ${config.description ?? ""}`,
        config,
        tools: toolsOf(config.tools),
      };
    });
  const names = [...workspaceTools, ...scripts, ...specialists].map(({ name }) => name);
  const repeated = names.find((name, index) => names.indexOf(name) !== index);
  if (repeated) throw bad(`Two tools would be named "${repeated}". Rename one.`);

  return {
    model: lead.model ?? definition.model ?? undefined,
    instructions: lead.system_prompt ?? definition.system_prompt ?? definition.prompt ?? undefined,
    tools: (shared, guard) =>
      guard([
        ...leadTools,
        ...specialists.map(({ name, description, config, tools }) => {
          const own = { model: config.model ?? shared.model, instructions: config.system_prompt ?? undefined };
          return delegateTo(createAgent({ ...shared, ...own, tools: guard(tools) }), {
            name,
            description: description.trim(),
          });
        }),
      ]),
  };
}

async function readScripts({ tool_definitions: given }: Definition, workspace: WorkspaceOptions): Promise<AgentTool[]> {
  if (!given?.length) return [];
  // It loads Babel, which would hold up the reply to every `initialize`.
  const { scriptTool } = await import("./script-tool.ts");
  return given.map(({ name, description, input_schema: schema, runtime: { script } }) =>
    scriptTool({ name, description: description || name, script, schema: schema ?? undefined }, workspace),
  );
}

function bad(problem: string): EsgError {
  return new EsgError("bad-definition", problem);
}
