/** `fs.glob`. It lists only the folders that a pattern can lead into, and gives its results in Node's order. */

import type { FileType } from "../../effects/files/request.ts";
import { ask, isMissing, type PathArgument, pathOf } from "./fs-calls.ts";
import { Dirent } from "./fs-sync.ts";
import { invalidType, native } from "./native.ts";

export interface GlobOptions {
  cwd?: PathArgument;
  exclude?: string[] | ((entry: string | Dirent) => boolean);
  withFileTypes?: boolean;
}

/** The parts of a pattern that are left to match. A last, empty part asks for a folder. */
type Rest = readonly string[];

const MAX_ALTERNATIVES = 10_000;
const isLiteral = (part: string): boolean => !/[*?[{]|[+@!]\(/.test(part);
const join = (folder: string, name: string): string => (folder === "." ? name : `${folder.replace(/\/$/, "")}/${name}`);

function expandBraces(patterns: readonly string[]): string[] {
  const expanded: string[] = [];
  const waiting = patterns.toReversed();
  for (let pattern = waiting.pop(); pattern !== undefined; pattern = waiting.pop()) {
    const [, before, choices, after] = /^(.*?)\{([^{}]*,[^{}]*)\}(.*)$/s.exec(pattern) ?? [];
    if (choices === undefined) expanded.push(pattern);
    else for (const choice of choices.split(",").reverse()) waiting.push(`${before}${choice}${after}`);
    if (expanded.length > MAX_ALTERNATIVES) throw new RangeError(`A pattern can have ${MAX_ALTERNATIVES} alternatives`);
  }
  return [...new Set(expanded)];
}

/** As in Node, what is not there matches nothing. A folder that is not granted is an error. */
function orNothing<T>(look: () => unknown): T | undefined {
  try {
    return look() as T;
  } catch (error) {
    if (isMissing(error) || Object(error).code === "EACCES") return undefined;
    throw error;
  }
}

class GlobSearch {
  readonly found = new Map<string, FileType>();
  readonly #options: GlobOptions;
  readonly #cwd: string;
  /** What to look for in each folder that the present one leads to. */
  #next = new Map<string, Rest[]>();

  constructor(options: GlobOptions) {
    this.#options = options;
    this.#cwd = pathOf(options.cwd ?? ".");
  }

  run(patterns: readonly string[]): void {
    const isPart = (part: string, at: number, all: Rest): boolean => part !== "." && (!!part || at === all.length - 1);
    for (const pattern of patterns) {
      const start = pattern.startsWith("/") ? "/" : ".";
      this.#next.set(start, [...(this.#next.get(start) ?? []), pattern.split("/").filter(isPart)]);
    }
    const waiting = [...this.#next];
    for (let folder = waiting.pop(); folder; folder = waiting.pop()) {
      this.#next = new Map();
      for (const rest of new Map(folder[1].map((parts) => [parts.join("/"), parts])).values())
        this.#search(folder[0], rest);
      for (const entry of this.#next) waiting.push(entry);
    }
  }

  entryAt(path: string, type: FileType): Dirent {
    const whole = require("node:path").resolve(this.#cwd, path) as string;
    const cut = whole.lastIndexOf("/");
    return new Dirent(whole.slice(cut + 1), whole.slice(0, cut) || "/", type);
  }

  #onDisk(path: string): string {
    return path.startsWith("/") ? path : join(this.#cwd, path);
  }

  #isExcluded(path: string, type: FileType, shownAs: string): boolean {
    const { exclude, withFileTypes } = this.#options;
    if (typeof exclude === "function") return exclude(withFileTypes ? this.entryAt(path, type) : shownAs);
    return this.#isListedOut(path) || (type === "directory" && this.#isListedOut(`${path}/`));
  }

  #isListedOut(path: string): boolean {
    const { exclude } = this.#options;
    return Array.isArray(exclude) && exclude.some((pattern) => native("globMatches", [path], pattern)[0]);
  }

  /** `path` has matched all but `rest`. */
  #reach(path: string, type: FileType, rest: Rest): void {
    if (rest.length === 0) {
      if (!this.#isListedOut(path)) this.found.set(path, type);
    } else if (type !== "file" && !this.#isExcluded(path, type, path))
      this.#next.set(path, [...(this.#next.get(path) ?? []), rest]);
  }

  #search(folder: string, [part = "", ...rest]: Rest): void {
    if (isLiteral(part)) {
      const path = part ? join(folder, part) : folder;
      const request = { op: "stat", path: this.#onDisk(path), link: rest.length === 0 } as const;
      const type = orNothing<{ type: FileType }>(() => ask(request))?.type;
      if (type) this.#reach(path, type, rest);
      return;
    }
    const entries = orNothing<[string, FileType][]>(() => ask({ op: "list", path: this.#onDisk(folder) }));
    if (!entries) return;
    const isDeep = part === "**";
    const takesAll = isDeep && !rest[0];
    if (takesAll) this.#reach(folder, "directory", []);
    const [pattern = "", ...after] = isDeep ? rest : [part, ...rest];
    const names = entries.map(([name]) => name);
    const matches = takesAll ? [] : native("globMatches", names, pattern);
    for (const [index, [name, type]] of entries.entries()) {
      const path = join(folder, name);
      if (isDeep && this.#isExcluded(path, type, name)) continue;
      const isShown = isDeep && !name.startsWith(".");
      if (isShown && type === "directory") this.#reach(path, type, [part, ...rest]);
      else if (isShown && takesAll) this.#reach(path, type, rest);
      if (matches[index]) this.#reach(path, type, after);
    }
  }
}

export function glob(given: string | string[], options: GlobOptions): (string | Dirent)[] {
  const patterns = [given].flat();
  if (patterns.some((pattern) => typeof pattern !== "string")) throw invalidType("patterns", "of type string", given);
  const search = new GlobSearch(options);
  search.run(expandBraces(patterns).map((pattern) => pattern.replace(/(?<=^|\/)(\*\*\/)+(?=\*\*(\/|$))/g, "")));
  return [...search.found].map(([path, type]) => (options.withFileTypes ? search.entryAt(path, type) : path));
}
