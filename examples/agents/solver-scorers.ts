// A solver tries again, in the same conversation, until every scorer is content.   node solver-scorers.ts
import { Workspace } from "esg";
import { createAgent, runAgent } from "esg/agent";

await using workspace = await Workspace.open();
const solver = createAgent({ maxTurns: 10 });
const judge = createAgent({ instructions: "You are the judge. Reply PASS, or name one fault.", tools: [] });

// Each gives a complaint, or nothing. show() leaves no trace, so the solver never sees the checks.
const scorers: Record<string, () => Promise<string | undefined>> = {
  async correct() {
    const { value, error } = await workspace.show('slugify("  Hello,  World! ")');
    return value === "'hello-world'" ? undefined : `A title with punctuation gave ${value ?? error?.message}.`;
  },
  async readable() {
    const { text, message } = await runAgent(judge, "Is the program easy to read?", { workspace });
    return text.trim().startsWith("PASS") ? undefined : text || message;
  },
};

let prompt = "Write slugify(title), which makes a title fit for a URL.";
for (let attempt = 1; attempt <= 3; attempt++) {
  await runAgent(solver, prompt, { workspace, id: "solver" });
  const complaints = [];
  for (const [name, score] of Object.entries(scorers)) {
    const complaint = await score();
    if (complaint) complaints.push(`${name}: ${complaint}`);
  }
  console.log(`attempt ${attempt}: ${complaints.join(" ") || "passed"}`);
  if (complaints.length === 0) break;
  prompt = `Mend these faults.\n${complaints.join("\n")}`;
}
console.log(workspace.source());
