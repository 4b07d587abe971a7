/** Agents as values, from which patterns are composed. */
import { randomUUID } from "node:crypto";
import { z } from "zod";
import { AgentHarness } from "./harness.ts";
import { readHeader } from "./log.ts";
import { checkOptions } from "./options.ts";
import type { AgentTool } from "./tools/tool.ts";
import type { AgentOptions, AgentResult, AgentRunOptions, HarnessOptions } from "./types.ts";

/** Checked options. Spread it to derive another: `createAgent({ ...agent, maxTurns: 5 })`. */
export type Agent = Readonly<AgentOptions>;

export function createAgent(options: AgentOptions = {}): Agent {
  checkOptions(options);
  return Object.freeze({ ...options });
}

/** Runs one task. With the `id` of an earlier result, it is the next task of that conversation. */
export async function runAgent(
  agent: Agent,
  task: string | undefined,
  { signal, onEvent, ...options }: HarnessOptions & AgentRunOptions,
): Promise<AgentResult> {
  return new AgentHarness({ ...agent, ...options }).run(task, { signal, onEvent });
}

/** A tool that hands a task to another agent, in a new conversation on the same workspace. */
export function delegateTo(agent: Agent, { name, description }: { name: string; description: string }): AgentTool {
  return {
    name,
    description,
    input: z.object({
      task: z.string().describe("All that the agent needs to know: it does not see this conversation"),
    }),
    resumable: true,
    async run({ task }, { workspace, signal, onEvent, approve, remember }) {
      const id = await remember(() => randomUUID());
      const begun = Boolean((await readHeader(workspace, id))?.summary.task);
      const { status, message, text, waiting } = await runAgent(agent, begun ? undefined : task, {
        workspace,
        id,
        signal,
        onEvent,
        approve: agent.approve ?? approve,
      });
      if (status === "done") return text || "The agent is done, and said nothing.";
      return { text: `The agent did not finish. ${message}\n${text}`.trimEnd(), isError: true, waiting };
    },
  };
}
