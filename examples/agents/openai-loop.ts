// The tool set in a loop of your own, on the openai package.   node openai-loop.ts "TASK"
import { Workspace } from "esg";
import { createTools } from "esg/agent";
import OpenAI from "openai";

const [task = "Find the sum of the primes below 1,000."] = process.argv.slice(2);
await using workspace = await Workspace.open();
const tools = createTools(workspace);
const client = new OpenAI();
const messages: OpenAI.ChatCompletionMessageParam[] = [
  { role: "system", content: await workspace.describe() },
  { role: "user", content: task },
];

for (let turn = 0; turn < 20; turn++) {
  const { choices } = await client.chat.completions.create({
    model: "gpt-6-sol",
    reasoning_effort: "none",
    messages,
    tools: tools.map(({ call, ...definition }) => ({ type: "function", function: definition })),
  });
  const { message } = choices[0];
  messages.push(message);
  if (!message.tool_calls?.length) break;
  for (const call of message.tool_calls.filter((call) => call.type === "function")) {
    const reply = await tools.find(({ name }) => name === call.function.name)?.call(call.function.arguments);
    messages.push({ role: "tool", tool_call_id: call.id, content: reply?.text ?? "There is no such tool." });
  }
}

console.log(`${messages.at(-1)?.content}\n${workspace.source()}`);
