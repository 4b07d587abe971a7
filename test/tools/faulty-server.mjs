/** An MCP server that lists one tool a page, and notes each call in the file that its argument names. */
import { appendFileSync } from "node:fs";
import { Server } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";

const say = (text) => ({ content: [{ type: "text", text }] });
const tools = {
  env: () => say(JSON.stringify(process.env)),
  run: () => say("plain words"),
  bigId: () => say('{"id":12345678901234567890}'),
  offSchema: () => ({ content: [], structuredContent: { n: "text" } }),
  refuse: () => ({ ...say("no such order"), isError: true }),
  die: () => process.exit(1),
  hang: () => new Promise(() => {}),
};
const names = Object.keys(tools);
const server = new Server({ name: "faulty", version: "1" }, { capabilities: { tools: {} } });
server.setRequestHandler("tools/list", ({ params }) => {
  const at = Number(params?.cursor ?? 0);
  const name = names[at];
  const outputSchema = name === "offSchema" ? { type: "object", properties: { n: { type: "number" } } } : undefined;
  return {
    tools: [{ name, inputSchema: { type: "object" }, outputSchema, annotations: { readOnlyHint: name === "env" } }],
    nextCursor: at + 1 < names.length ? String(at + 1) : undefined,
  };
});
server.setRequestHandler("tools/call", ({ params }) => {
  if (process.argv[2]) appendFileSync(process.argv[2], `${params.name}\n`);
  return tools[params.name]();
});
await server.connect(new StdioServerTransport());
