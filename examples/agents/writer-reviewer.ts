// A writer is not done until a reviewer, who can only look, approves.   node writer-reviewer.ts "TASK"
import { Workspace } from "esg";
import { createAgent, runAgent, type Stage, workspaceTools } from "esg/agent";

const [task = "Write median(numbers), and check it."] = process.argv.slice(2);
await using workspace = await Workspace.open();

const reviewer = createAgent({
  instructions: "You are the reviewer. Try the program's edge cases. Reply APPROVED, or say what must change.",
  tools: workspaceTools.filter((tool) => tool.readOnly),
  maxTurns: 6,
});

const review: Stage = {
  async afterTurn({ reply, signal, onEvent, steer, stop }) {
    if (reply?.toolCalls.length) return;
    const verdict = await runAgent(reviewer, `Review the program for: ${task}`, { workspace, signal, onEvent });
    if (verdict.status !== "done") stop(`The review failed. ${verdict.message}`);
    else if (!verdict.text.trim().startsWith("APPROVED")) steer(`The reviewer says: ${verdict.text}`);
  },
};

const result = await runAgent(createAgent({ stages: [review], maxTurns: 20 }), task, { workspace });

console.log(`${result.status}: ${result.status === "done" ? result.text : result.message}\n${workspace.source()}`);
