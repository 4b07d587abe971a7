// Every second turn a supervisor reads what the worker did, and may steer or stop it.   node supervisor.ts "TASK"
import { Workspace } from "esg";
import { createAgent, runAgent, type Stage } from "esg/agent";

const [task = "Find the 80th Fibonacci number, exactly."] = process.argv.slice(2);
await using workspace = await Workspace.open();

const supervisor = createAgent({
  instructions: 'You are the supervisor. Reply "OK", "STEER: advice" or "STOP: reason".',
  tools: [],
});

const watch: Stage = {
  async afterTurn({ number, reply, transcript, signal, onEvent, steer, stop }) {
    if (number % 2 !== 0 || !reply?.toolCalls.length) return;
    const recent = transcript.filter(({ turn }) => turn > number - 2).map((event) => JSON.stringify(event));
    const report = `The worker's task: ${task}\nIts last two turns:\n${recent.join("\n")}`;
    const { text } = await runAgent(supervisor, report, { workspace, signal, onEvent });
    const [, order, words = ""] = /^\s*(STEER|STOP):\s*(\S.*)/s.exec(text) ?? [];
    if (order === "STEER") steer(`Your supervisor says: ${words}`);
    if (order === "STOP") stop(words);
  },
};

const result = await runAgent(createAgent({ stages: [watch], maxTurns: 20 }), task, { workspace });

console.log(`${result.reason}: ${result.status === "done" ? result.text : result.message}\n${workspace.source()}`);
