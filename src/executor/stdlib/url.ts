/** URL and URLSearchParams keep their parts here, and leave all parsing and escaping to Node. */
import type { Pairs, ParsedUrl } from "../process/services.ts";
import { URL_PARTS } from "../url-parts.ts";
import { fact } from "./facts.ts";
import { host, type InspectOptions, inspectAs, native } from "./native.ts";

export { format, parse, resolve, Url, urlToHttpOptions } from "./url-legacy.ts";

// Each is set once, by the class whose private fields it reaches.
let link: (params: URLSearchParams, url: URL, pairs: Pairs) => void;
let setSearch: (url: URL, search: string) => void;

function text(value: unknown): string {
  return `${value}`.toWellFormed();
}

function pairsOf(init: unknown): Pairs {
  if (init === undefined || init === "") return [];
  if (Object(init) !== init) return native("parseSearch", `${init}`);
  const entries =
    Symbol.iterator in (init as object) ? (init as Iterable<Iterable<unknown>>) : Object.entries(init as object);
  return Array.from(entries, (entry) => {
    const pair = Object(entry) === entry ? [...entry] : [];
    if (pair.length === 2) return [text(pair[0]), text(pair[1])];
    const error = new TypeError("Each query pair must be an iterable [name, value] tuple");
    throw Object.assign(error, { code: "ERR_INVALID_TUPLE" });
  });
}

export class URLSearchParams {
  #pairs: Pairs;
  #url: URL | undefined;

  static {
    link = (params, url, pairs): void => {
      params.#url = url;
      params.#pairs = pairs;
    };
  }

  constructor(init?: unknown) {
    this.#pairs = pairsOf(init);
  }

  get size(): number {
    return this.#pairs.length;
  }

  append(name: unknown, value: unknown): void {
    this.#pairs.push([text(name), text(value)]);
    this.#publish();
  }

  delete(name: unknown, value?: unknown): void {
    const matches = new Set(this.#find(name, value));
    this.#pairs = this.#pairs.filter((pair) => !matches.has(pair));
    this.#publish();
  }

  get(name: unknown): string | null {
    return this.#find(name)[0]?.[1] ?? null;
  }

  getAll(name: unknown): string[] {
    return this.#find(name).map(([, value]) => value);
  }

  has(name: unknown, value?: unknown): boolean {
    return this.#find(name, value).length > 0;
  }

  set(name: unknown, value: unknown): void {
    const [first] = this.#find(name);
    if (first) {
      first[1] = text(value);
      this.#pairs = this.#pairs.filter((pair) => pair === first || pair[0] !== first[0]);
    } else this.#pairs.push([text(name), text(value)]);
    this.#publish();
  }

  sort(): void {
    this.#pairs.sort(([a], [b]) => (a < b ? -1 : Number(a > b)));
    this.#publish();
  }

  forEach(visit: (value: string, name: string, params: this) => void, self?: unknown): void {
    for (const [name, value] of this.#entries()) visit.call(self, value, name, this);
  }

  entries(): Generator<[string, string]> {
    return this.#entries();
  }

  /** Private, as a subclass may define `entries` by way of `keys`. */
  *#entries(): Generator<[string, string]> {
    // By index, since the list may be replaced between two turns.
    for (let index = 0; index < this.#pairs.length; index++) yield [...(this.#pairs[index] as [string, string])];
  }

  *keys(): Generator<string> {
    for (const [name] of this.#entries()) yield name;
  }

  *values(): Generator<string> {
    for (const [, value] of this.#entries()) yield value;
  }

  [Symbol.iterator](): Generator<[string, string]> {
    return this.#entries();
  }

  toString(): string {
    return native("formatSearch", this.#pairs);
  }

  get [Symbol.toStringTag](): string {
    return "URLSearchParams";
  }

  [Symbol.for("nodejs.util.inspect.custom")](depth: number | null, options: { breakLength: number }): string {
    if (depth !== null && depth < 0) return "[Object]";
    const shown = this.#pairs.map((pair) => pair.map((part) => host.inspect(part, options)).join(" => "));
    if (shown.length === 0) return "URLSearchParams {}";
    const line = shown.join(", ");
    return line.length > options.breakLength
      ? `URLSearchParams {\n  ${shown.join(",\n  ")} }`
      : `URLSearchParams { ${line} }`;
  }

  #find(name: unknown, value?: unknown): Pairs {
    const wanted = text(name);
    return this.#pairs.filter((pair) => pair[0] === wanted && (value === undefined || pair[1] === text(value)));
  }

  #publish(): void {
    if (this.#url) setSearch(this.#url, native("formatSearch", this.#pairs));
  }
}

export class URL {
  declare href: string;
  declare protocol: string;
  declare pathname: string;
  declare search: string;
  #parts: ParsedUrl["parts"];
  // Made at once: a getter that filled it in would make reading a URL a change to it.
  readonly #params = new URLSearchParams();

  static {
    setSearch = (url, search): void => {
      url.#parts = native("setUrlPart", url.#parts.href, "search", search).parts;
    };
    for (const part of URL_PARTS) {
      Object.defineProperty(URL.prototype, part, {
        enumerable: true,
        configurable: true,
        get(this: URL): string {
          return this.#parts[part];
        },
        set(this: URL, value: unknown): void {
          const parsed = native("setUrlPart", this.#parts.href, part, `${value}`);
          this.#parts = parsed.parts;
          link(this.#params, this, parsed.pairs);
        },
      });
    }
  }

  constructor(input: unknown, base?: unknown) {
    const given = base === undefined ? { input: `${input}` } : { input: `${input}`, base: `${base}` };
    try {
      const { parts, pairs } = native("parseUrl", given.input, given.base ?? null);
      this.#parts = parts;
      link(this.#params, this, pairs);
    } catch (error) {
      throw Object.assign(error as Error, given);
    }
  }

  static parse(input: unknown, base?: unknown): URL | null {
    try {
      return new URL(input, base);
    } catch {
      return null;
    }
  }

  static canParse(input: unknown, base?: unknown): boolean {
    return URL.parse(input, base) !== null;
  }

  get origin(): string {
    return this.#parts.origin;
  }

  get searchParams(): URLSearchParams {
    return this.#params;
  }

  toString(): string {
    return this.#parts.href;
  }

  toJSON(): string {
    return this.#parts.href;
  }

  get [Symbol.toStringTag](): string {
    return "URL";
  }

  [Symbol.for("nodejs.util.inspect.custom")](depth: number | null, options: InspectOptions): string {
    const { href, origin, hash, ...rest } = this.#parts;
    return inspectAs(
      this.constructor.name,
      { href, origin, ...rest, searchParams: this.#params, hash },
      depth,
      options,
    );
  }
}

export function fileURLToPath(url: string | URL): string {
  return native("fileURLToPath", `${url}`);
}

export function pathToFileURL(path: string): URL {
  return new URL(native("pathToFileURL", path.startsWith("/") ? path : `${fact("cwd")}/${path}`));
}

export function domainToASCII(domain: string): string {
  return native("domainToASCII", `${domain}`);
}

export function domainToUnicode(domain: string): string {
  return native("domainToUnicode", `${domain}`);
}
