/**
 * What a client forbids, in the terms of the Claude Agent SDK.
 *
 * Invariant: a restriction is obeyed or refused, and never ignored. Guarded by test/frontends/stdio/sdk.test.ts.
 */
import { workspaceTools } from "../../agent/tools/workspace-tools.ts";
import { EsgError } from "../../core/errors.ts";
import { checkTools, isNamespace, type Tools } from "../../effects/tools/definition.ts";
import type { WorkspaceOptions } from "../../engine/types.ts";

const MODES = ["default", "acceptEdits", "auto", "dontAsk", "plan", "bypassPermissions"] as const;
export type PermissionMode = (typeof MODES)[number];

export interface Restrictions {
  /** Which of esg's own tools are offered. The default is all. */
  offered?: readonly string[];
  allowed: readonly string[];
  disallowed: readonly string[];
  mode: PermissionMode;
  mayBypass: boolean;
  /** Who answers a question: the client, nobody (so the answer is no), or, if unset, the grants alone decide. */
  prompts?: "client" | "nobody";
}

/** These take code as `execute_code` does, so a rule against that one would mean nothing without them. */
const CODE_TOOLS = ["edit_step", "insert_step", "inspect"];

/** Claude Code's own tools, by the grant that lets a step do what they do. Steps have no shell, so Bash needs none. */
const GRANTED_BY = [
  { grants: ["read", "write"], tools: ["Read", "Glob", "Grep"] },
  { grants: ["write"], tools: ["Write", "Edit", "MultiEdit", "NotebookEdit"] },
  { grants: ["net"], tools: ["WebFetch", "WebSearch"] },
] as const;

export function cannotObey(what: string, advice: string): EsgError {
  return new EsgError("cannot-obey", `esg cannot obey ${what}. ${advice}`);
}

export function readMode(mode: string): PermissionMode {
  if (MODES.includes(mode as PermissionMode)) return mode as PermissionMode;
  throw new EsgError("bad-option", `There is no permission mode "${mode}". They are: ${MODES.join(", ")}.`);
}

/** Splits at commas and spaces, but not inside a rule such as `Bash(git log)`. */
export function splitRules(lists: readonly string[] = []): string[] {
  return lists.flatMap((list) => list.match(/[^\s,(]+(?:\([^)]*\)?)?/g) ?? []);
}

/** Whether a rule, in which `*` stands for any text, is about the whole of this tool. */
export function isRuleFor(rule: string, name: string): boolean {
  const parts = rule.replace(/\(\*?\)$/, "").split("*");
  return new RegExp(`^${parts.map((part) => part.replace(/\W/g, "\\$&")).join(".*")}$`).test(name);
}

/** The names under which a deny rule or a hook applies to a tool. */
export function namesOf(tool: string): string[] {
  if (CODE_TOOLS.includes(tool)) return [tool, "execute_code"];
  return tool.startsWith("delegate_to_") ? [tool, "Agent", "Task"] : [tool];
}

export function isOffered(tool: string, { offered, disallowed }: Restrictions): boolean {
  if (offered && !offered.includes(tool) && workspaceTools.some(({ name }) => name === tool)) return false;
  return !disallowed.some((rule) => namesOf(tool).some((name) => isRuleFor(rule, name)));
}

/** Takes the disallowed tools from the steps too. Throws for a rule that the grants or its own form would defeat. */
export function restrictSteps(options: WorkspaceOptions, { disallowed }: Restrictions): WorkspaceOptions {
  for (const rule of disallowed) {
    const subject = rule.replace(/\(.*/s, "");
    const covered = GRANTED_BY.filter(({ tools }) => tools.some((tool) => isRuleFor(subject, tool)));
    const grant = covered.flatMap(({ grants }) => grants).find((grant) => options.allow?.[grant]?.length);
    if (grant) throw cannotObey(`the rule against ${rule} while steps have --allow-${grant}`, "Drop one of the two.");
    const isOfClaudeCode = covered.length > 0 || subject === "Bash";
    if (!isOfClaudeCode && !isRuleFor(rule, subject)) {
      throw cannotObey(`the rule against ${rule}`, `Disallow ${subject} whole, or judge its input in canUseTool.`);
    }
  }
  if (!options.tools || disallowed.length === 0) return options;
  // A namespace that holds itself is refused here, before it is walked.
  checkTools(options.tools);
  return { ...options, tools: withoutDisallowed(options.tools, disallowed, []) };
}

/** A tool in a namespace also goes by the name that Claude Code gives to the tool of an MCP server. */
function withoutDisallowed(tools: Tools, disallowed: readonly string[], parents: readonly string[]): Tools {
  const left = Object.entries(tools).flatMap(([key, member]): [string, Tools[string]][] => {
    const path = [...parents, key];
    const names = [path.join("."), `tools.${path.join(".")}`];
    if (parents.length > 0 || isNamespace(member)) names.push(`mcp__${path.join("__")}`);
    if (disallowed.some((rule) => names.some((name) => isRuleFor(rule, name)))) return [];
    if (!isNamespace(member)) return [[key, member]];
    const inner = withoutDisallowed(member, disallowed, path);
    return Object.keys(inner).length > 0 ? [[key, inner]] : [];
  });
  return Object.fromEntries(left);
}
