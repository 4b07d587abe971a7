import type { CodeEvaluator, ToolDescriber } from "../engine/interfaces.ts";

const LISTED = 100;

export const RULES = `You write a program as a list of steps, in JavaScript or TypeScript.
- All steps share one namespace. A step sees what earlier steps did, and may declare a name again.
- Top-level await works. The last expression is shown, and so is console output. A false console.assert fails the step.
- A failed step's variables and files are rolled back, but what its calls did outside stays done. Steps that need a name that it would have written are blocked.
- Editing a step runs it again, and only those later steps whose inputs change. Mend the step at fault rather than adding a copy.
- Tool calls and requests are recorded. When code is retried, edited or moved, an identical call gets the recorded answer and is not made twice, so keep its arguments the same.
- A call that may be a repeat, or that needs approval, is held: it is not made, and its step stops. Never reword a call to get past that.
- Installed pure-JavaScript packages can be imported. So can node:fs, node:path, node:assert, node:util and node:events.`;

export async function describe(engine: CodeEvaluator & ToolDescriber): Promise<string> {
  const variables = await engine.variables();
  const lines = variables.slice(-LISTED).map(({ kind, name, preview, madeBy, blockedBy }) => {
    const note = blockedBy ? `blocked by ${blockedBy}` : `from ${madeBy}`;
    return `${kind} ${name} = ${preview} // ${note}`;
  });
  if (variables.length > LISTED) lines.unshift(`// ${variables.length - LISTED} earlier variables are left out`);
  const listing = lines.length > 0 ? `Variables:\n${lines.join("\n")}` : "There are no variables yet.";
  return [RULES, await engine.describeTools(), listing].join("\n\n");
}
