/** The official client, with `esg mcp` as its child process. */
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, onTestFinished } from "vitest";
import { CACHES } from "./caches.ts";

export const ESG = join(import.meta.dirname, "../../dist/esg.js");

export function folderWith(files = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "esg-protocol-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  return folder;
}

export async function connect(args = [], { cwd = folderWith(), env = {}, mode = "legacy", elicit = undefined } = {}) {
  const command = process.execPath;
  const transport = new StdioClientTransport({
    command,
    args: [ESG, "mcp", ...args],
    cwd,
    env: { ...CACHES, ...env },
    stderr: "pipe",
  });
  let stderr = "";
  transport.stderr.on("data", (chunk) => {
    stderr += chunk;
  });
  return { ...(await connectBy(transport, { mode, elicit })), stderr: () => stderr };
}

export async function connectBy(transport, { mode = "legacy", elicit = undefined } = {}) {
  const client = new Client(
    { name: "test", version: "1" },
    { versionNegotiation: { mode }, capabilities: elicit && { elicitation: { form: {} } } },
  );
  if (elicit) client.setRequestHandler("elicitation/create", ({ params }) => elicit(params));
  const errors = [];
  client.onerror = (error) => errors.push(error.message);
  onTestFinished(async () => {
    await client.close();
    expect(errors).toEqual([]);
  });
  await client.connect(transport);

  const call = async (name, input = {}, options = undefined) => {
    const { content, isError } = await client.callTool({ name, arguments: input }, options);
    return { text: content[0].text, isError: isError === true };
  };
  return {
    client,
    call,
    /** The text of a call that must succeed. */
    async ok(name, input = {}) {
      const reply = await call(name, input);
      expect(reply.isError, reply.text).toBe(false);
      return reply.text;
    },
    read: async (path) => (await client.readResource({ uri: `esg://workspaces/${path}` })).contents[0].text,
  };
}
