// The tool set in the Vercel AI SDK.   npm install ai @ai-sdk/openai; node vercel-ai.ts "TASK"
import { openai } from "@ai-sdk/openai";
import { dynamicTool, generateText, isStepCount, jsonSchema } from "ai";
import { Workspace } from "esg";
import { createTools } from "esg/agent";

const [task = "Find the sum of the primes below 1,000."] = process.argv.slice(2);
await using workspace = await Workspace.open();

const tools = createTools(workspace).map(({ name, description, parameters, call }) => [
  name,
  dynamicTool({
    description,
    inputSchema: jsonSchema(parameters),
    execute: async (input, { abortSignal }) => (await call(input, { signal: abortSignal })).text,
  }),
]);

const { text } = await generateText({
  model: openai.chat("gpt-6-sol"),
  reasoning: "none",
  instructions: await workspace.describe(),
  prompt: task,
  tools: Object.fromEntries(tools),
  stopWhen: isStepCount(20),
});

console.log(`${text}\n${workspace.source()}`);
