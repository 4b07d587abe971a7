/**
 * Keeps an agent's program in its file, which stays the source of truth.
 *
 * Invariant: the file is written before a call's result is recorded. So loading it after a crash can take back only
 * the call that has no result, and that call is made again. Guarded by test/frontends/cli/agent.test.ts.
 */

import type { AgentTool, CallContext, ToolReply } from "../../agent/tools/tool.ts";
import { workspaceTools } from "../../agent/tools/workspace-tools.ts";
import type { AgentOptions } from "../../agent/types.ts";
import type { Opened } from "../common/open.ts";

const MAX_SAVES = 3;

export function keepInFile(opened: Opened): Pick<AgentOptions, "tools" | "stages"> {
  /** What a tool throws only goes to the model, so a stage throws it again to end the run. */
  let failure: unknown;

  const runAndSave = async (tool: AgentTool, input: unknown, context: CallContext): Promise<string | ToolReply> => {
    let memo: Promise<unknown> | undefined;
    const remember = <T>(decide: () => T): Promise<T> => {
      memo ??= context.remember(decide);
      return memo as Promise<T>;
    };
    for (let saves = 1; ; saves++) {
      const reply = await tool.run(input, { ...context, remember });
      try {
        await opened.save();
        return reply;
      } catch (error) {
        if (Object(error).code !== "file-changed" || saves === MAX_SAVES) {
          failure = error;
          throw error;
        }
      }
      // Someone saved the file meanwhile. Take their version, and repeat the call on it as after a crash.
      // The call is taken back first, or a step of theirs in the place of ours would be taken for ours.
      await opened.workspace.load(opened.file?.text ?? "", { split: opened.target.settings.split });
      await opened.reload();
    }
  };

  const takeEdits = async (): Promise<undefined> => {
    if (failure) throw failure;
    await opened.reload();
  };

  return {
    tools: workspaceTools.map((tool) =>
      tool.readOnly ? tool : { ...tool, run: (input, context) => runAndSave(tool, input, context) },
    ),
    stages: [{ beforeTool: takeEdits, afterTurn: takeEdits }],
  };
}
