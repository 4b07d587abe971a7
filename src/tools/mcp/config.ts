/** Reads the `mcpServers` files of Claude, Cursor, VS Code and others. */
import { resolve } from "node:path";
import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import { z } from "zod";
import { EsgError, messageOf } from "../../core/errors.ts";
import { checkOptionNames, type ToolOverrides, textOf } from "../imported.ts";
import type { McpServerAddress } from "./connection.ts";
import { type McpOptions, type McpTools, toolsFromMcp } from "./tools.ts";

export interface McpConfigOptions extends Pick<McpOptions, "startTimeoutMs"> {
  /** The variables that the file may name. The default is `process.env`. */
  env?: Readonly<Record<string, string | undefined>>;
  /** The folder in which servers start, and `${workspaceFolder}`. The default is the current one. */
  cwd?: string;
}

const word = z.union([z.string(), z.number(), z.boolean()]).transform(String);
/** Each client adds fields of its own, which are passed over. */
const ENTRY = z.object({
  command: z.string().optional(),
  args: z.array(word).default([]),
  env: z.record(z.string(), word).default({}),
  cwd: z.string().optional(),
  url: z.string().optional(),
  serverUrl: z.string().optional(),
  httpUrl: z.string().optional(),
  type: z.string().optional(),
  headers: z.record(z.string(), word).default({}),
  disabledTools: z.array(z.string()).default([]),
  overrides: z.record(z.string(), z.looseObject({})).optional(),
});

/** Starts every server of the file, and gives a namespace for each. If one fails, the others are closed. */
export async function toolsFromMcpConfig(
  content: string | Uint8Array,
  options: McpConfigOptions = {},
): Promise<Record<string, McpTools> & AsyncDisposable> {
  checkOptionNames(options, ["env", "cwd", "startTimeoutMs"]);
  const { env = process.env, cwd = ".", startTimeoutMs } = options;
  const servers = listServers(textOf(content)).map(([name, given]) => {
    const { data: entry, error } = ENTRY.safeParse(given);
    if (error) throw bad(`has a bad server "${name}": ${error.issues[0]?.path.join(".")} ${error.issues[0]?.message}`);
    return { name, entry, address: addressOf(name, entry, { workspaceFolder: resolve(cwd), ...env }, cwd) };
  });
  const started = await Promise.allSettled(
    servers.map(async ({ name, entry, address }) => {
      const tools = await toolsFromMcp(address, { startTimeoutMs, overrides: entry.overrides as ToolOverrides });
      for (const disabled of entry.disabledTools) delete tools[disabled];
      return [name, tools] as const;
    }),
  );
  const opened = started.flatMap((result) => (result.status === "fulfilled" ? [result.value] : []));
  const close = async (): Promise<void> => {
    await Promise.all(opened.map(([, tools]) => tools[Symbol.asyncDispose]()));
  };
  for (const [at, result] of started.entries()) {
    if (result.status === "fulfilled") continue;
    await close();
    const code = result.reason instanceof EsgError ? result.reason.code : "mcp-unavailable";
    throw new EsgError(code, `In the server "${servers[at]?.name}": ${messageOf(result.reason)}`);
  }
  return Object.assign(Object.fromEntries(opened), { [Symbol.asyncDispose]: close });
}

const bad = (problem: string): EsgError => new EsgError("bad-mcp-config", `The MCP configuration ${problem}.`);

function listServers(text: string): [string, unknown][] {
  const errors: ParseError[] = [];
  const config = parse(text, errors, { allowTrailingComma: true });
  if (errors[0]) {
    const line = text.slice(0, errors[0].offset).split("\n").length;
    throw bad(`is not valid JSON: ${printParseErrorCode(errors[0].error)} on line ${line}`);
  }
  const servers: unknown = config?.mcpServers ?? config?.servers ?? config?.mcp?.servers;
  if (typeof servers !== "object" || servers === null || Array.isArray(servers))
    throw bad('lists no servers. Write: { "mcpServers": { "name": { "command": "...", "args": [] } } }');
  return Object.entries(servers).filter(([, entry]) => entry?.disabled !== true && entry?.enabled !== false);
}

function addressOf(
  name: string,
  entry: z.output<typeof ENTRY>,
  env: NonNullable<McpConfigOptions["env"]>,
  folder: string,
): McpServerAddress {
  const expand = (text: string): string =>
    text.replace(/\$\{(?:env:)?([^}]+?)(?::-([^}]*))?\}/g, (_, variable: string, fallback?: string) => {
      const value = fallback === undefined ? env[variable] : env[variable] || fallback;
      if (value !== undefined) return value;
      throw bad(`uses the variable ${variable} for "${name}", and it is not set. Set it, or write its value there`);
    });
  const expandAll = (values: Record<string, string>): Record<string, string> =>
    Object.fromEntries(Object.entries(values).map(([key, value]) => [key, expand(value)]));
  const { command, args, cwd, url = entry.serverUrl ?? entry.httpUrl } = entry;
  if (command)
    return {
      command: expand(command),
      args: args.map(expand),
      env: expandAll(entry.env),
      cwd: resolve(folder, expand(cwd ?? ".")),
    };
  if (!url) throw bad(`gives the server "${name}" neither a command nor a url`);
  return {
    url: expand(url),
    headers: expandAll(entry.headers),
    type: entry.type?.toLowerCase() === "sse" ? "sse" : "http",
  };
}
