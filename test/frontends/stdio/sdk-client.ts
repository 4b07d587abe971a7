/** The Claude Agent SDK on `esg-stdio`, with a scripted model and the shop's tools. */
import { query } from "@anthropic-ai/claude-agent-sdk";
import { onTestFinished } from "vitest";
import { CACHES } from "../../support/caches.ts";
import { folderWith } from "../../support/mcp-client.ts";
import { startModelServer } from "../../support/model-server.ts";
import { doneIn, SHOP } from "../../support/shop.ts";
import { EXECUTABLE } from "../../support/stdio-client.ts";

export async function sdkClient(script) {
  const cwd = folderWith({ "tools.mjs": SHOP });
  const model = await startModelServer(script);
  onTestFinished(() => model.close());
  return {
    cwd,
    model,
    done: () => doneIn(cwd),
    async ask(prompt, options = {}, extraArgs = {}) {
      const messages = [];
      let stderr = "";
      const setUp = {
        cwd,
        pathToClaudeCodeExecutable: EXECUTABLE,
        executable: process.execPath,
        env: { ...CACHES, ...model.env, ESG_MODEL: "scripted" },
        extraArgs: { tools: "tools.mjs", ...extraArgs },
        stderr: (text) => {
          stderr += text;
        },
      };
      try {
        for await (const message of query({ prompt, options: { ...setUp, ...options } })) messages.push(message);
      } catch (error) {
        // The SDK throws when the process fails, or after a result that is an error.
        stderr += error.message;
      }
      return { messages, stderr, result: messages.findLast(({ type }) => type === "result") };
    },
  };
}
