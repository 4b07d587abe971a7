/** Prompt text about the tools and grants. */
import type { Grants } from "./grants.ts";
import { learntTypeOf } from "./result-types.ts";
import type { CheckedTool } from "./tools/definition.ts";
import { clip, commentOf, keyOf, typeTextOf } from "./tools/type-text.ts";

type NamedTool = readonly [name: string, tool: CheckedTool];

/** With the rules and the grants, a description stays under 12,000 characters. */
const MAX_LISTING_CHARS = 8_000;
/** For the names of all tools, beside the signatures of some. */
const MAX_NAMES_CHARS = 2_000;
const MAX_FOUND_CHARS = 10_000;
const MAX_FOUND = 10;
const MAX_NAMESPACES = 50;
const MAX_DESCRIPTION_CHARS = 2_000;

const MEANINGS = {
  pure: "no side effect",
  read: "reads",
  write: "writes",
  action: "acts outside, and is not repeated",
  once: "cannot be repeated or undone",
};

/** `code` is for a reader who cannot search: where the list is too long, it gets the tools that this code uses. */
export function describeWorld(tools: ReadonlyMap<string, CheckedTool>, allow: Grants, code?: string): string {
  const list = (grants: readonly string[] = []): string =>
    grants.map((grant) => JSON.stringify(grant)).join(", ") || "none";
  return [
    describeTools([...tools], code),
    `Paths that node:fs may read: ${list(allow.read)}`,
    `Paths that node:fs may write: ${list(allow.write)}`,
    `Hosts that fetch may reach: ${list(allow.net)}`,
    ...(allow.env?.length ? [`Variables in process.env: ${list(allow.env)}`] : []),
  ].join("\n");
}

/** The full signatures of the tools that fit the query best. A tool's exact name gives that tool alone. */
export function describeMatchingTools(tools: ReadonlyMap<string, CheckedTool>, query: string): string {
  const wanted = wordsOf(query.slice(0, 1_000).replace(/^\s*tools(?=[.[])/, ""));
  const all = [...tools].map((entry) => ({
    entry,
    name: wordsOf(entry[0]),
    text: wordsOf(entry[1].description ?? ""),
  }));
  const has = (words: string[], word: string): boolean =>
    words.some((each) => each === word || (word.length > 2 && each.startsWith(word)));
  // A word that few tools have says more than one that most have.
  const rarity = wanted.map((word) =>
    Math.log(1 + all.length / (1 + all.filter(({ name, text }) => has(name, word) || has(text, word)).length)),
  );
  const exact = all.filter(({ name }) => name.join() === wanted.join());
  const ranked = (exact.length > 0 ? exact : all)
    .map(({ entry, name, text }) => {
      const weights = wanted.map((word, at) => (has(name, word) ? 2 : has(text, word) ? 1 : 0) * (rarity[at] ?? 0));
      return { entry, length: name.length, score: weights.reduce((sum, weight) => sum + weight, 0) };
    })
    .filter(({ score }) => score > 0 || exact.length > 0)
    .sort((a, b) => b.score - a.score || a.length - b.length)
    .map(({ entry }) => entry);
  if (ranked.length === 0)
    return `No tool matches ${JSON.stringify(clip(query, 100))}. Search for a word of a tool's name or description.`;
  const signatures = takeSignatures(ranked.slice(0, MAX_FOUND), MAX_FOUND_CHARS);
  const left = ranked.length - signatures.size;
  return [declare(signatures), ...(left > 0 ? [`${left} more match. Add words to narrow the search.`] : [])].join("\n");
}

function describeTools(tools: NamedTool[], code?: string): string {
  if (tools.length === 0) return "There are no tools.";
  const signatures = takeSignatures(tools, MAX_LISTING_CHARS);
  const whole = `Call a tool as \`await tools.name(args)\`:\n${declare(signatures)}`;
  if (signatures.size === tools.length && whole.length <= MAX_LISTING_CHARS) return whole;
  const start = `There are ${tools.length} tools, too many to show in full.`;
  if (code === undefined)
    return `${start} Get their signatures with search_tools before you use them.\n${summarize(tools, MAX_LISTING_CHARS)}`;
  const used = takeSignatures(findUsed(tools, code), MAX_LISTING_CHARS - MAX_NAMES_CHARS);
  const shown = used.size > 0 ? [`The code uses these:\n${declare(used)}`] : [];
  return [start, summarize(tools, MAX_NAMES_CHARS), ...shown].join("\n");
}

/** Those that the code calls by their full path, in its order, and then those that it may reach through a variable. */
function findUsed(tools: NamedTool[], code: string): NamedTool[] {
  const dotted = code.replace(/(?:\?\.)?\[\s*(["'`])(.+?)\1\s*\]/g, ".$2").replace(/\s*\??\.\s*/g, ".");
  const find = (text: string): number => {
    for (let at = dotted.indexOf(text); at >= 0; at = dotted.indexOf(text, at + 1))
      if (!/[\w$]/.test(dotted.charAt(at - 1) + dotted.charAt(at + text.length))) return at;
    return -1;
  };
  const called = tools.map((tool) => ({ tool, at: find(`tools.${tool[0]}`) }));
  const direct = called.filter(({ at }) => at >= 0).sort((a, b) => a.at - b.at);
  const indirect = called.filter(({ tool, at }) => at < 0 && tool[0].split(".").every((part) => find(part) >= 0));
  return [...direct, ...indirect].map(({ tool }) => tool);
}

/** Each namespace gets an equal share of the room for the names of its tools. */
function summarize(tools: NamedTool[], maxChars: number): string {
  const names = tools.map(([name]) => name);
  const groups = [...Map.groupBy(names, (name) => name.slice(0, name.indexOf(".") + 1))];
  const shown = groups.slice(0, MAX_NAMESPACES);
  const room = Math.floor((maxChars - 300) / shown.length);
  const lines = shown.map(([prefix, members]) => {
    const key = keyOf(prefix.slice(0, -1));
    const path = prefix === "" ? "tools" : key.startsWith('"') ? `tools[${key}]` : `tools.${key}`;
    const line = `- ${path} (${members.length}): ${members.map((name) => keyOf(name.slice(prefix.length))).join(", ")}`;
    return line.length < room ? line : clip(line, room - 2).replace(/, [^,]*$/, ", …");
  });
  return [
    "Call one as `await tools.name(args)`, or `await tools.namespace.name(args)`:",
    ...lines,
    ...(groups.length > shown.length ? [`- and ${groups.length - shown.length} more namespaces`] : []),
  ].join("\n");
}

/** Stops once the room is used up, so that the schemas of the other tools are never looked at. */
function takeSignatures(tools: NamedTool[], room: number): Map<string, [note: string, signature: string]> {
  const signatures = new Map<string, [string, string]>();
  let used = 0;
  for (const [name, tool] of tools) {
    const resource = tool.effect === "read" || tool.effect === "write" ? ` ${JSON.stringify(tool.resource)}` : "";
    const description = clip(tool.description ?? "", MAX_DESCRIPTION_CHARS);
    const note = commentOf(`${description} (${tool.effect}: ${MEANINGS[tool.effect]}${resource})`);
    const parameter = tool.input ? `args: ${typeTextOf(tool.input.toJson("input"))}` : "args?: unknown";
    const result = typeTextOf(tool.output ? tool.output.toJson("output") : learntTypeOf(tool));
    const signature = `(${parameter}): Promise<${result}>;`;
    used += note.length + name.length + signature.length;
    if (used > room && signatures.size > 0) break;
    signatures.set(name, [note, signature]);
  }
  return signatures;
}

function declare(signatures: Map<string, [note: string, signature: string]>): string {
  const linesOf = (names: string[], start: number, indent: string): string[] =>
    [...Map.groupBy(names, (name) => /^[^.]*\.?/.exec(name.slice(start))?.[0] ?? "")].flatMap(([head, members]) => {
      if (head.endsWith(".")) {
        const inner = linesOf(members, start + head.length, `${indent}  `);
        return [`${indent}${keyOf(head.slice(0, -1))}: {`, ...inner, `${indent}};`];
      }
      const [note, signature] = signatures.get(members[0] as string) ?? [];
      return [`${indent}${note}`, `${indent}${keyOf(head)}${signature}`];
    });
  return ["```ts", "declare const tools: {", ...linesOf([...signatures.keys()], 0, "  "), "};", "```"].join("\n");
}

function wordsOf(text: string): string[] {
  const words = text.replace(/(?<=\p{Ll})(?=\p{Lu})/gu, " ").toLowerCase();
  return (words.match(/[\p{L}\p{N}]+/gu) ?? []).map((word) => word.replace(/(?<=...)s$/, ""));
}
