/** The options that commands share. */
import { type Command, InvalidArgumentError, Option } from "commander";
import { CONFINEMENT_LEVELS, type ConfinementLevel } from "../../core/confinement.ts";
import { EFFECTS, type Effect } from "../../core/ledger.ts";

/** What `addCommonOptions` gives an action. Hand it to `openProgram`, `openWorkspace` or `resolveTarget`. */
export interface CommonOptions {
  file?: string;
  json?: boolean;
  store?: string;
  name?: string;
  timeout?: number;
  memory?: number;
  jobs?: number;
  requireConfinement?: ConfinementLevel;
  allowRead?: string[];
  allowWrite?: string[];
  allowNet?: string[];
  allowEnv?: string[];
  /** What followed "--" in `esg run`. */
  args?: string[];
  /** Each is "HOST=EFFECT". */
  netEffect?: string[];
  tools?: string;
  mcpConfig?: string[];
  /** Each is "NAME=FILE". */
  openapi?: string[];
  /** Each is "KEY=HOST". */
  secret?: string[];
  /** Pass it to `run`, `replay` or `exec` yourself. */
  force?: boolean;
  split?: boolean;
}

type Flag = keyof CommonOptions;

/** A parser for an option that takes a whole number. */
export function wholeNumber(least = 1, most = 2 ** 31 - 1): (text: string) => number {
  return (text) => {
    const value = /^\d+$/.test(text.trim()) ? Number(text) : Number.NaN;
    if (value >= least && value <= most) return value;
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };
}

export function nonEmpty(text: string): string {
  // An unset shell variable would otherwise grant the current folder.
  if (text.trim() === "") throw new InvalidArgumentError("It cannot be empty.");
  return text;
}

const collect = (text: string, earlier: string[] = []): string[] => [...earlier, nonEmpty(text)];

/** A URL prefix may hold "=" too, so the last one divides. */
export function parseNetEffect(text: string): [place: string, effect: Effect] {
  const at = text.lastIndexOf("=");
  const place = text.slice(0, Math.max(at, 0)).trim();
  const effect = EFFECTS.find(
    (each) =>
      each ===
      text
        .slice(at + 1)
        .trim()
        .toLowerCase(),
  );
  if (place !== "" && effect) return [place, effect];
  throw new InvalidArgumentError(
    `Write HOST=EFFECT, as in api.example.com=pure. The effects are ${EFFECTS.join(", ")}.`,
  );
}

export function parseOpenApi(text: string): [name: string, path: string] {
  const [, name, path] = /^\s*([\w$-]+)\s*=\s*(\S.*)$/s.exec(text) ?? [];
  if (name && path) return [name, path];
  throw new InvalidArgumentError("Write NAME=FILE, as in pets=pets.yaml. Steps then call tools.pets.");
}

const GRANTS = "What steps may reach (nothing by default; repeat a flag for more):";

function commonOptions(): [Flag, Option][] {
  const text = (flags: string, help: string): Option => new Option(flags, help).argParser(nonEmpty);
  const grant = (flags: string, help: string): Option => new Option(flags, help).argParser(collect).helpGroup(GRANTS);
  return [
    ["file", text("--file <file>", 'the program (default: that of the last "esg run FILE" in this folder)')],
    ["json", new Option("--json", "print one JSON document, and nothing else, on standard output")],
    ["store", text("--store <where>", "a SQLite file or postgres:// URL (default: $ESG_STORE, or .esg/)")],
    ["name", text("--name <name>", "which workspace in the store (default: named after the file)")],
    ["timeout", new Option("--timeout <ms>", "time limit for one step (default: 60000)").argParser(wholeNumber())],
    [
      "memory",
      new Option("--memory <mb>", "memory limit for the sandbox (default: 2048)").argParser(wholeNumber(32, 2 ** 20)),
    ],
    [
      "jobs",
      new Option("--jobs <n>", "how many steps may run at once (default: 8, or the number of cores if more)").argParser(
        wholeNumber(1, 256),
      ),
    ],
    [
      "requireConfinement",
      new Option("--require-confinement <level>", "refuse to run in a sandbox that is less confined").choices(
        CONFINEMENT_LEVELS,
      ),
    ],
    ["split", new Option("--split", "treat each top-level statement as a step")],
    ["force", new Option("--force", 'make a "once" call, or one whose outcome is unknown, again')],
    ["allowRead", grant("--allow-read <path>", "a folder or file to read")],
    ["allowWrite", grant("--allow-write <path>", "a folder or file to write")],
    ["allowNet", grant("--allow-net <host>", "a host to fetch from")],
    ["allowEnv", grant("--allow-env <name>", "an environment variable to read")],
    [
      "netEffect",
      new Option(
        "--net-effect <host=effect>",
        "the effect of a host's POSTs and other writes, such as pure for a model",
      )
        .argParser((given, earlier: string[] = []) => [...earlier, parseNetEffect(given).join("=")])
        .helpGroup(GRANTS),
    ],
    ["tools", text("--tools <module>", "a module of tools, which runs outside the sandbox").helpGroup(GRANTS)],
    ["mcpConfig", grant("--mcp-config <file>", "an mcpServers file, whose servers are started and give tools")],
    [
      "openapi",
      grant("--openapi <name=file>", "an OpenAPI document, whose operations become tools").argParser(
        (given, earlier: string[] = []) => [...earlier, parseOpenApi(given).join("=")],
      ),
    ],
    ["secret", grant("--secret <key=host>", "a variable whose value goes into requests to that host, unseen by steps")],
  ];
}

/** Adds the common options, or `only` some, less those in `omit`: `addCommonOptions(command, { omit: ["force"] })`. */
export function addCommonOptions(
  command: Command,
  { omit = [], only }: { omit?: readonly Flag[]; only?: readonly Flag[] } = {},
): Command {
  for (const [flag, option] of commonOptions()) {
    if (!omit.includes(flag) && (only?.includes(flag) ?? true)) command.addOption(option);
  }
  return command;
}
