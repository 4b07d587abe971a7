// Three agents work on forks, which share the results so far. The best program is adopted.   node best-of-n.ts
import { Workspace } from "esg";
import { createAgent, runAgent } from "esg/agent";

await using workspace = await Workspace.open();
await workspace.exec("const weights = [31, 26, 22, 19, 17, 13, 11, 8, 5]", { id: "data" });

const task = "Set `picked` to a subset of weights whose sum is as near to 76 as possible, and not over it.";
const SCORE = "new Set(picked).isSubsetOf(new Set(weights)) && [...new Set(picked)].reduce((a, b) => a + b, 0)";

const attempts = await Promise.all(
  ["greedy choice", "dynamic programming", "random search"].map(async (method) => {
    // An attempt that loses must leave nothing behind, so no fork may write to the outside.
    const fork = await workspace.fork({ approve: () => false });
    const agent = createAgent({ instructions: `Use ${method}.`, maxTurns: 10 });
    const { status } = await runAgent(agent, task, { workspace: fork });
    const sum = Number((await fork.show(SCORE)).value);
    return { method, fork, score: status === "done" && sum <= 76 ? sum : 0 };
  }),
);

const best = attempts.reduce((a, b) => (b.score > a.score ? b : a));
if (best.score > 0) await workspace.adopt(best.fork);
const { steps } = await workspace.run();

console.log(attempts.map(({ method, score }) => `${method}: ${score}`).join("\n"));
console.log(`Steps run again: ${steps.filter(({ ran }) => ran).length}\n${workspace.source()}`);
