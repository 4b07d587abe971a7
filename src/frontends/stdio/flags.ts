/** The command line of `esg-stdio`. Clients pass flags meant for other servers, so most unknown ones are no error. */
import { Command, Option } from "commander";
import manifest from "../../../package.json" with { type: "json" };
import { workspaceTools } from "../../agent/tools/workspace-tools.ts";
import { EsgError } from "../../core/errors.ts";
import { EFFORTS } from "../../llm/settings.ts";
import { printableLine } from "../../render/text.ts";
import { redact } from "../../store/location.ts";
import { dollars } from "../common/dollars.ts";
import { addCommonOptions, type CommonOptions, wholeNumber } from "../common/options.ts";
import { note } from "../common/output.ts";
import { resolveOptions } from "../common/target.ts";
import type { StdioSettings } from "./conversation.ts";
import { cannotObey, type Restrictions, readMode, restrictSteps, splitRules } from "./restrictions.ts";
import { chooseSession, type SessionFlags } from "./sessions.ts";

export interface StdioFlags extends Omit<CommonOptions, "tools">, SessionFlags {
  model?: string;
  effort?: string;
  cwd?: string;
  maxTurns: number;
  maxBudgetUsd?: number;
  sessionPersistence: boolean;
  systemPrompt?: string;
  appendSystemPrompt?: string;
  /** Modules of tools for steps, and the SDK's lists of the model's tools, which have the same flag. */
  tools?: string[];
  allowedTools?: string[];
  disallowedTools?: string[];
  permissionMode?: string;
  permissionPromptTool?: string;
  permissionPrompts?: string;
  allowDangerouslySkipPermissions?: boolean;
  settingSources?: string;
  includePartialMessages?: boolean;
}

const MODULE = /\.[cm]?[jt]s$/i;

const USE_RULES = "Use disallowedTools, canUseTool or a PreToolUse hook, and esg's --allow flags.";

/** Flags of the SDK that may forbid something, or without which a result is not what the client takes it for. */
const UNOBEYED: Record<string, string> = {
  "--settings": `It reads no settings of Claude Code, nor its sandbox option. ${USE_RULES}`,
  "--managed-settings": USE_RULES,
  "--managed-settings-in-initialize": USE_RULES,
  "--initialize-fields": "Have the options delivered as flags.",
  "--plugin-dir": USE_RULES,
  "--plugin-dir-no-mcp": USE_RULES,
  "--agent": "Use systemPrompt and tools, or an agent_definition.",
  "--json-schema": "Ask for JSON in the prompt, and check it yourself.",
  "--resume-session-at": "A session goes on from its end.",
  "--resume-drops-turn": "A session goes on from its end.",
  "--session-mirror": "Sessions are kept in --store.",
};

const collect = (text: string, earlier: string[] = []): string[] => [...earlier, text];

export function createCommand(): Command {
  const format = (flag: string): Option => new Option(`${flag} <format>`).choices(["stream-json"]);
  const command = new Command("esg-stdio")
    .description("Runs an agent for a client that sends and reads JSON frames, one a line.")
    .version(manifest.version)
    .allowUnknownOption()
    .allowExcessArguments()
    .exitOverride()
    // A flag that lacks its value takes the next one for it, and that may be --store=URL.
    .configureOutput({ outputError: (text) => note(`esg-stdio: ${printableLine(redact(text.trim()))}`) })
    .addOption(format("--input-format"))
    .addOption(format("--output-format"))
    .addOption(new Option("--verbose").hideHelp())
    .option("--model <model>", "provider:model (default: $ESG_MODEL)")
    .addOption(new Option("--effort <level>", "how hard the model reasons").choices(EFFORTS))
    .option("--cwd <folder>", "where paths, packages and the default store are found")
    .option("--max-turns <n>", "model calls for one user message", wholeNumber(1, 100_000), 50)
    .option("--max-budget-usd <amount>", "what this process may spend", dollars)
    .option("--resume <id>", "go on with a stored session")
    .option("--continue", "go on with the latest session of this folder")
    .option("--fork-session", "go on with a copy of that session")
    .option("--no-session-persistence", "keep the session in memory only")
    .option("--session-id <id>", "the id of the session, new or stored")
    .option("--system-prompt <text>", "added to the agent's instructions")
    .option("--append-system-prompt <text>", "the same")
    .option("--allowed-tools, --allowedTools <names...>", "tools that need no permission")
    .option("--disallowed-tools, --disallowedTools <names...>", "tools that cannot be used")
    .option("--permission-mode <mode>", '"plan" allows only looking, and "dontAsk" only the allowed tools')
    .option("--permission-prompt-tool <name>", '"stdio" asks the client before each call')
    .addOption(new Option("--permission-prompts <who>", '"none" denies what would be asked').choices(["host", "none"]))
    .addOption(new Option("--allow-dangerously-skip-permissions").hideHelp())
    .addOption(new Option("--setting-sources <names>").hideHelp())
    .option("--include-partial-messages", "send text as it arrives")
    .option("--store <where>", "a SQLite file or postgres:// URL (default: $ESG_STORE, $DATABASE_URL, or .esg/)")
    .option("--name <name>", "which workspace in the store (default: the session's id)")
    .option("--tools <what>", "a module of tools for steps, or the names of the tools that the model has", collect);
  return addCommonOptions(command, { omit: ["file", "json", "split", "force", "store", "name", "tools"] });
}

/** Changes to `--cwd`, and loads `--tools`. */
export async function readSettings(flags: StdioFlags, unknown: string[]): Promise<StdioSettings> {
  // Only names are noted: a value may hold a secret.
  const ignored = unknown.flatMap((argument) => /^--[\w-]+/.exec(argument) ?? []);
  const unobeyed = ignored.find((flag) => Object.hasOwn(UNOBEYED, flag));
  if (unobeyed) throw cannotObey(unobeyed, UNOBEYED[unobeyed] as string);
  const restrictions = readRestrictions(flags);
  const tools = flags.tools?.findLast((value) => MODULE.test(value));
  // The SDK passes the servers that it wants for the model as JSON text, under the same flag.
  const mcpConfig = flags.mcpConfig?.filter((value) => !/^\s*\{/.test(value));
  if (mcpConfig?.length !== flags.mcpConfig?.length) ignored.push("--mcp-config");
  const absent = restrictions.offered?.filter((name) => !workspaceTools.some((tool) => tool.name === name));
  if (absent?.length) ignored.push(`${absent.join(", ")} in --tools (esg has no such tool)`);
  if (ignored.length > 0) note(`esg-stdio: Ignored ${printableLine(ignored.join(", "))}.`);
  try {
    if (flags.cwd) process.chdir(flags.cwd);
  } catch (cause) {
    throw new EsgError("bad-option", `--cwd must be a folder that can be entered, not ${redact(flags.cwd)}.`, {
      cause,
    });
  }
  if (!flags.sessionPersistence && (flags.resume || flags.continue)) {
    throw cannotObey(
      "--no-session-persistence for a stored session",
      "Its calls must be recorded, or they could be repeated.",
    );
  }
  const stored = flags.store ?? (process.env.ESG_STORE || process.env.DATABASE_URL || undefined);
  const store = flags.sessionPersistence ? stored : ":memory:";
  const granted = await resolveOptions(
    { ...flags, store, tools, mcpConfig },
    { recall: "nothing", fallback: "folder" },
  );
  const workspace = restrictSteps(granted, restrictions);
  return {
    workspace,
    ...(await chooseSession(flags, workspace)),
    effort: flags.effort,
    model: flags.model || undefined,
    instructions: [flags.systemPrompt ?? "", flags.appendSystemPrompt ?? ""],
    restrictions,
    maxTurns: flags.maxTurns,
    maxBudgetUsd: flags.maxBudgetUsd,
  };
}

function readRestrictions(flags: StdioFlags): Restrictions {
  const { permissionPromptTool: asker, permissionPrompts, settingSources } = flags;
  if (asker !== undefined && asker !== "stdio") throw cannotObey("--permission-prompt-tool", USE_RULES);
  if (settingSources) throw cannotObey("--setting-sources", `It reads no settings of Claude Code. ${USE_RULES}`);
  const lists = flags.tools?.filter((value) => !MODULE.test(value) && value !== "default");
  return {
    offered: lists?.length ? splitRules(lists) : undefined,
    allowed: splitRules(flags.allowedTools),
    disallowed: splitRules(flags.disallowedTools),
    mode: readMode(flags.permissionMode || "default"),
    mayBypass: flags.allowDangerouslySkipPermissions === true,
    prompts: permissionPrompts === "none" ? "nobody" : asker && "client",
  };
}
