/** What tools from MCP servers and from OpenAPI documents have in common. */
import { closest } from "fastest-levenshtein";
import { EsgError, messageOf } from "../core/errors.ts";
import { isCredential } from "../effects/likeness.ts";
import { checkTools, type ToolDefinition } from "../effects/tools/definition.ts";

// biome-ignore lint/suspicious/noExplicitAny: an imported tool's arguments are known only when the program runs.
export type ToolOverride = Partial<Omit<ToolDefinition<any>, "run" | "input">>;
/** By the tool's name. */
export type ToolOverrides = Readonly<Record<string, ToolOverride>>;

export type ImportedTools = Record<string, ToolDefinition>;

/** A misspelt name is refused, as it would leave a tool without the guard that was meant for it. */
export function applyOverrides(tools: ImportedTools, overrides: ToolOverrides = {}): void {
  for (const [name, override] of Object.entries(overrides)) {
    const tool = Object.hasOwn(tools, name) ? tools[name] : undefined;
    if (!tool) {
      const names = Object.keys(tools);
      const hint = names.length > 0 ? `Did you mean "${closest(name, names)}"?` : "There are no tools.";
      throw new EsgError("bad-tool", `The overrides name ${JSON.stringify(name)}, which is not a tool. ${hint}`);
    }
    if (typeof override !== "object" || override === null)
      throw new EsgError(
        "bad-tool",
        `The override for ${JSON.stringify(name)} must be an object, such as { effect: "once" }.`,
      );
    const given = Object.entries(override).filter(([, value]) => value !== undefined);
    const version = JSON.stringify([tool.version, override.version]);
    const changed = {
      ...tool,
      ...(override.key && { effect: "once" as const }),
      ...Object.fromEntries(given),
      version,
    };
    checkTools({ [name]: changed });
    tools[name] = changed;
  }
}

export function checkOptionNames(options: object, known: readonly string[]): void {
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown !== undefined)
    throw new EsgError("bad-option", `There is no option "${unknown}". The options are: ${known.join(", ")}.`);
}

/** The message leaves out the values, which `Headers` would quote. */
export function checkHeaders(given: Readonly<Record<string, string>> = {}): Headers {
  const headers = new Headers();
  for (const [name, value] of Object.entries(given)) {
    try {
      headers.set(name, value.trim());
    } catch {
      throw new EsgError("bad-option", `The header ${JSON.stringify(name)} needs a valid name and one line of text.`);
    }
  }
  return headers;
}

/** A renewed token is no reason to ask again what was read with the old one. */
export const withoutCredentials = (values: Iterable<[string, string]>): string[][] =>
  [...values].filter(([name]) => !isCredential(name)).sort();

/** Its code makes the ledger record the call's outcome as unknown. */
export function lostReply(from: string, cause: unknown): Error {
  const message = `${from} gave no usable reply, so the call may or may not have been carried out: ${messageOf(cause)}`;
  return Object.assign(new Error(message), { code: "ECONNRESET" });
}

/** Text that is not JSON is returned as it is. So is an integer that a number would round, such as a 64-bit id. */
export function parseIfJson(text: string): unknown {
  const keepDigits = (_: string, value: unknown, { source = "" }: { source?: string } = {}): unknown =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? source : value;
  try {
    return JSON.parse(text, /\d{16}/.test(text) ? keepDigits : undefined);
  } catch {
    return text;
  }
}

/** Editors and shells on Windows save text with a byte order mark, and some as UTF-16. */
export function textOf(content: string | Uint8Array): string {
  if (typeof content === "string") return content.replace(/^\uFEFF/, "");
  const encoding = content[0] === 0xff ? "utf-16le" : content[0] === 0xfe ? "utf-16be" : "utf-8";
  return new TextDecoder(encoding).decode(content);
}
