// One agent writes a program for a task.   node single.ts "TASK"
import { Workspace } from "esg";
import { createAgent, runAgent } from "esg/agent";

const [task = "Find the sum of the primes below 1,000."] = process.argv.slice(2);
await using workspace = await Workspace.open();

const result = await runAgent(createAgent({ maxTurns: 20 }), task, { workspace });

console.log(`${result.status}: ${result.status === "done" ? result.text : result.message}\n${workspace.source()}`);
