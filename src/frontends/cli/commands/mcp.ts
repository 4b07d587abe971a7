import type { Command } from "commander";
import { EsgError } from "../../../core/errors.ts";
import { printableLine } from "../../../render/text.ts";
import { interruptSignal } from "../../common/interrupt.ts";
import { addCommonOptions, type CommonOptions, nonEmpty, wholeNumber } from "../../common/options.ts";
import { note, reserveStdout } from "../../common/output.ts";

interface Flags extends CommonOptions {
  workspace?: string[];
  http?: number;
  host?: string;
  allowedHost?: string[];
}

export function register(program: Command): void {
  const command = program
    .command("mcp")
    .description("serve the agent tools to an MCP client, over standard input and output or HTTP")
    .option("--store <where>", "a SQLite file or postgres:// URL (default: $ESG_STORE, or memory)")
    .option("--name <name>", 'the server\'s workspace; it reaches this and those that it makes (default: "default")')
    .option("--workspace <name...>", "other workspaces in the store that it may reach")
    .option("--http <port>", "serve HTTP to clients that send $ESG_MCP_TOKEN; 0 picks a port", wholeNumber(0, 65_535))
    .option("--host <address>", "the address to listen on (default: 127.0.0.1)", nonEmpty)
    .option("--allowed-host <name...>", "other names by which clients reach the server");
  addCommonOptions(command, { omit: ["file", "json", "split", "force", "store", "name"] }).action(serve);
}

async function serve(flags: Flags): Promise<void> {
  const { http: port, host = "127.0.0.1", allowedHost: allowedHosts = [] } = flags;
  if (port === undefined && (flags.host || flags.allowedHost))
    throw new EsgError("bad-usage", "--host and --allowed-host need --http PORT.");
  // Before the tools module loads, since it may print.
  const output = reserveStdout();
  const { resolveOptions } = await import("../../common/target.ts");
  const options = { ...(await resolveOptions(flags, { recall: "nothing" })), shared: flags.workspace };
  const channel = { signal: interruptSignal(), log: (text: string) => note(`esg mcp: ${printableLine(text)}`) };
  if (port === undefined)
    return (await import("../../mcp/serve.ts")).serve(options, { ...channel, input: process.stdin, output });
  const token = process.env.ESG_MCP_TOKEN?.trim() ?? "";
  return (await import("../../mcp/serve-http.ts")).serveHttp(options, { ...channel, port, host, allowedHosts, token });
}
