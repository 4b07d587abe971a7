/** The command line of `esg-stdio`. Clients pass flags meant for other servers, so unknown ones are no error. */
import { Command, Option } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { dollars } from "../cli/dollars.ts";
import { addCommonOptions, type CommonOptions, wholeNumber } from "../cli/options.ts";
import { note } from "../cli/output.ts";
import { resolveOptions } from "../cli/target.ts";
import { printableLine } from "../cli/text.ts";
import { EsgError } from "../model/errors.ts";
import { redact } from "../store/location.ts";
import type { Settings } from "./conversation.ts";

export interface Flags extends CommonOptions {
  model?: string;
  cwd?: string;
  maxTurns: number;
  maxBudgetUsd?: number;
  resume?: string;
  sessionId?: string;
  systemPrompt?: string;
  appendSystemPrompt?: string;
  permissionMode?: string;
  includePartialMessages?: boolean;
}

const MODULE = /\.[cm]?[jt]s$/i;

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
    .option("--cwd <folder>", "where paths, packages and the default store are found")
    .option("--max-turns <n>", "model calls for one user message", wholeNumber(1, 100_000), 50)
    .option("--max-budget-usd <amount>", "what this process may spend", dollars)
    .option("--resume <id>", "go on with a stored session")
    .option("--session-id <id>", "the id of the session, new or stored")
    .option("--system-prompt <text>", "added to the agent's instructions")
    .option("--append-system-prompt <text>", "the same")
    .option("--permission-mode <mode>", '"plan" allows only the tools that change nothing')
    .option("--include-partial-messages", "send text as it arrives")
    .option("--store <where>", "a SQLite file or postgres:// URL (default: $ESG_STORE, $DATABASE_URL, or .esg/)")
    .option("--name <name>", "which workspace in the store (default: the session's id)")
    .option("--tools <module>", "a module of tools for steps, which runs outside the sandbox");
  return addCommonOptions(command, { omit: ["file", "json", "split", "force", "store", "name", "tools"] });
}

/** Changes to `--cwd`, and loads `--tools`. */
export async function readSettings(flags: Flags, unknown: string[]): Promise<Settings> {
  // Only names are noted: a value may hold a secret.
  const ignored = unknown.flatMap((argument) => /^--[\w-]+/.exec(argument) ?? []);
  // The Claude Agent SDK has a --tools of its own, which lists names.
  const tools = flags.tools && MODULE.test(flags.tools) ? flags.tools : undefined;
  if (flags.tools && !tools) ignored.push("--tools (it names no .js or .ts file)");
  if (ignored.length > 0) note(`esg-stdio: Ignored ${printableLine(ignored.join(", "))}.`);
  try {
    if (flags.cwd) process.chdir(flags.cwd);
  } catch (cause) {
    throw new EsgError("bad-option", `--cwd must be a folder that can be entered, not ${redact(flags.cwd)}.`, {
      cause,
    });
  }
  const store = flags.store ?? (process.env.ESG_STORE || process.env.DATABASE_URL || undefined);
  return {
    workspace: await resolveOptions({ ...flags, store, tools }, { recall: "nothing", fallback: "folder" }),
    resume: flags.resume || undefined,
    sessionId: flags.sessionId || undefined,
    model: flags.model || undefined,
    instructions: [flags.systemPrompt ?? "", flags.appendSystemPrompt ?? ""],
    permissionMode: flags.permissionMode,
    maxTurns: flags.maxTurns,
    maxBudgetUsd: flags.maxBudgetUsd,
  };
}
