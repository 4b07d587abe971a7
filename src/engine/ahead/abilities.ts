/** What code can do outside the sandbox through a global or a module. Whatever is not known counts as able to do anything. */
import { LAZY_GLOBALS } from "../../core/globals.ts";
import type { Effect } from "../../core/ledger.ts";
import type { Outlook } from "../../effects/types.ts";
import { builtinIdOf } from "../../modules/library.ts";
import { propertyOf } from "./mutations.ts";
import type { NameMention } from "./summary.ts";

/**
 * `pure`, `read` and `act` are kinds of call. With `lend-files` it calls a tool, which may write the files that it is
 * given whatever its effect. `unknown` is for a package, whose code is not looked at.
 */
export type Ability =
  "pure" | "read" | "act" | `${"read" | "write" | "lend"}-files` | "sleep" | "clock" | "exit" | "unknown";

const TIMERS = /^(?:setTimeout|setInterval|node:timers.*)$/;
const FILE_MODULES = /^(?:node|esg):fs/;
/** Whole names, as a program may give a function that writes a name such as `statusFile`. */
const FILE_READERS =
  /^(?:read(?:File|dir|link)?|exists|l?stat|access|realpath|glob|createReadStream|constants)(?:Sync)?$/;
const PROCESS_FACTS = /^(?:env|argv|cwd|stdout|stderr|platform|arch|versions?|nextTick)$/;
const LOADERS = /^(?:require|module|esg:module|node:module|node:https?|esg:undici)$/;

export const isProcessModule = (id: string): boolean => /^(?:esg|node):process$/.test(id);

const abilityOf = (effect: Effect): Ability => (effect === "pure" || effect === "read" ? effect : "act");

export function abilitiesOfGlobal(mention: NameMention, outlook: Outlook): Ability[] {
  const { name, path, call } = mention;
  if (name === "Date") return path[0] === "now" || (path.length === 0 && !call?.arguments.length) ? ["clock"] : [];
  if (name === "console") return path[0]?.startsWith("time") ? ["clock"] : [];
  if (name === "Intl") return path[0] === "DateTimeFormat" ? ["clock"] : [];
  if (name === "Headers" || name === "Response") return [];
  const id = LOADERS.test(name) || TIMERS.test(name) ? name : LAZY_GLOBALS[name]?.[0];
  return typeof id === "string" ? abilitiesOfLibrary(id, outlook, mention) : [];
}

/** Without `mention`, all that any use of the module can do. */
export function abilitiesOfModule(specifier: string, outlook: Outlook, mention?: NameMention): Ability[] {
  const id = builtinIdOf(specifier);
  return id === undefined ? ["unknown"] : abilitiesOfLibrary(id, outlook, mention);
}

function abilitiesOfLibrary(id: string, outlook: Outlook, mention: NameMention | undefined): Ability[] {
  if (LOADERS.test(id)) return ["unknown"];
  if (TIMERS.test(id)) return ["sleep"];
  if (id === "node:perf_hooks") return ["clock"];
  if (id === "esg:tools") {
    const calls = effectsOfTools(mention?.name === "tools" ? mention.path : [], outlook).map(abilityOf);
    return calls.length > 0 && outlook.grantsWriting ? [...calls, "lend-files"] : calls;
  }
  if (id === "esg:fetch") return outlook.grantsHosts ? [abilityOf(effectOfFetch(mention, outlook))] : [];
  if (isProcessModule(id)) return PROCESS_FACTS.test(mention?.path[0] ?? "") ? [] : ["exit", "clock"];
  if (!FILE_MODULES.test(id)) return [];
  const isReader = FILE_READERS.test(mention?.path.at(-1) ?? mention?.name ?? "");
  return isReader || !outlook.grantsWriting ? ["read-files"] : ["read-files", "write-files"];
}

function effectsOfTools(path: readonly string[], outlook: Outlook): Effect[] {
  const own = path.length > 0 ? outlook.effectsOfTool(path.join(".")) : [];
  return own.length > 0 ? own : outlook.effectsOfTool();
}

function effectOfFetch(mention: NameMention | undefined, outlook: Outlook): Effect {
  const [url, options] = mention?.name === "fetch" && mention.path.length === 0 ? (mention.call?.arguments ?? []) : [];
  if (!url || url.type === "SpreadElement" || (options && options.type !== "ObjectExpression")) return "action";
  let method = "GET";
  for (const property of options?.properties ?? []) {
    if (property.type !== "Property") return "action";
    const key = propertyOf({ ...property, type: "MemberExpression", property: property.key } as never);
    if (key !== undefined && key !== "method") continue;
    if (key === undefined || property.value.type !== "Literal") return "action";
    method = String(property.value.value).toUpperCase();
  }
  if (method === "GET" || method === "HEAD") return "read";
  const known = url.type === "Literal" ? URL.parse(String(url.value)) : null;
  return known ? outlook.effectOfRequest(method, known) : "action";
}
