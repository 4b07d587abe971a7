/** Tells commands from code, and runs either. */
import { closest } from "fastest-levenshtein";
import { EsgError } from "../../core/errors.ts";
import { findMarkers } from "../../program/markers.ts";
import { Program } from "../../program/program.ts";
import { hasCode } from "../../program/text.ts";
import { isWaiting } from "../../render/calls.ts";
import type { Completion } from "../../workspace/inspect/complete.ts";
import { checkEntry } from "../../workspace/inspect/entry.ts";
import { Arguments } from "./arguments.ts";
import { COMMANDS } from "./commands.ts";
import type { Repl } from "./repl.ts";

const COMMAND = /^\s*\.([a-z]+)(?:\s+|$)/i;

function readCommand(repl: Repl, entry: string): { name: string; args: Arguments } | undefined {
  const [head, name] = COMMAND.exec(entry) ?? [];
  if (head === undefined || name === undefined) return undefined;
  return { name: name.toLowerCase(), args: new Arguments(entry.slice(head.length), repl) };
}

export function isWhole(repl: Repl, entry: string): boolean {
  const { name = "", args } = readCommand(repl, entry) ?? {};
  const code = args ? COMMANDS.get(name)?.codeIn?.(args) : entry;
  return code === undefined || checkEntry(code).status !== "incomplete";
}

export async function runEntry(repl: Repl, entry: string): Promise<void> {
  const given = readCommand(repl, entry);
  if (given) {
    const command = COMMANDS.get(given.name);
    if (command) return command.run(repl, given.args);
    const near = closest(given.name.slice(0, 40), [...COMMANDS.keys()]);
    throw new EsgError(
      "unknown-command",
      `There is no command .${given.name}. Did you mean .${near}? .help lists them.`,
    );
  }
  if (!hasCode(entry)) return;
  if (repl.at !== undefined) return repl.peek(entry, repl.at);
  const program = await repl.opened.program();
  const next = program.nextId();
  const grown = program.split ? program.set(next, entry).steps : undefined;
  // In a split script an entry can become several steps, or one that is hoisted.
  if (grown && (grown.length !== program.steps.length + 1 || grown.at(-1)?.id !== next)) {
    await repl.workspace.set(next, entry);
    return repl.run();
  }
  if (findMarkers(entry).length === 0) return void (await repl.exec(entry));
  // Cells pasted from a program become its steps, and replace those of the same names.
  for (const { id, source } of Program.empty.load(entry).steps) {
    const name = /^step_\d+$/.test(id) ? undefined : id;
    if (name !== undefined && (await repl.opened.program()).indexOf(name) >= 0) {
      await repl.workspace.set(name, source);
      await repl.run();
    } else if (!(await repl.exec(source, name))) return;
  }
}

/** A failure to complete is not worth an error in the middle of a line. */
export async function completeEntry(repl: Repl, entry: string, cursor: number): Promise<Completion> {
  const before = entry.slice(0, cursor);
  const among = (typed: string, words: Iterable<string>): Completion => ({
    start: cursor - typed.length,
    end: cursor,
    matches: [...words].filter((word) => word.startsWith(typed)),
  });
  if (/^\.[a-z]*$/.test(before))
    return among(
      before,
      COMMANDS.keys().map((name) => `.${name}`),
    );
  const [, name = "", typed = ""] = /^\.([a-z]+) +(?:(?:before|after) +)?(\S*)$/.exec(before) ?? [];
  const inCode = (): Promise<Completion> =>
    repl.workspace.internal.complete(entry, cursor, { at: repl.at }).catch(() => among("", []));
  if (!COMMANDS.has(name)) return inCode();
  const usage = COMMANDS.get(name)?.usage ?? "";
  if (/^(\[all\|)?ID/.test(usage)) {
    const calls = await repl.workspace.calls().catch(() => []);
    return among(
      typed,
      calls.filter((call) => name === "calls" || isWaiting(call) || call.state === "unknown").map(({ id }) => id),
    );
  }
  const steps = usage.includes("STEP") ? repl.workspace.steps().map(({ id }) => id) : [];
  return among(typed, new Set([...steps, ...(usage.includes("NAME") ? (await inCode()).matches : [])]));
}
