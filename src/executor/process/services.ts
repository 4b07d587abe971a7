/**
 * Node's own implementations, lent to the sandbox's standard library.
 *
 * Invariant: each service is a pure function of its arguments, which are untrusted. None reads the clock, the
 * environment, the working folder or a file. Bytes travel as Latin-1 strings.
 */
import { AssertionError } from "node:assert";
import { createHash, createHmac, getHashes } from "node:crypto";
import { builtinModules, isBuiltin } from "node:module";
import { isIP } from "node:net";
import { posix, win32 } from "node:path";
import querystring from "node:querystring";
import url, { domainToASCII, domainToUnicode, fileURLToPath, pathToFileURL } from "node:url";
import util, { stripVTControlCharacters } from "node:util";
import { type Packed, pack, unpack } from "../packed.ts";
import { URL_PARTS } from "../url-parts.ts";
import { callService } from "./call-service.ts";
import { CRYPTO_SERVICES } from "./crypto-services.ts";

export type UrlPart = (typeof URL_PARTS)[number];
export type Pairs = [name: string, value: string][];
export interface ParsedUrl {
  parts: Record<UrlPart | "origin", string>;
  pairs: Pairs;
}
export interface Decoding {
  encoding: string;
  fatal: boolean;
  ignoreBOM: boolean;
}

const MAX_DIGEST_BYTES = 2 ** 20;
const UTILITIES = [
  "parseArgs",
  "parseEnv",
  "styleText",
  "diff",
  "getSystemErrorName",
  "getSystemErrorMessage",
] as const;

const SERVICES = {
  parseUrl: (input: string, base: string | null): ParsedUrl => describeUrl(new URL(input, base ?? undefined)),
  setUrlPart(href: string, part: UrlPart, value: string): ParsedUrl {
    if (!URL_PARTS.includes(part)) throw new TypeError("A URL has no such part");
    return describeUrl(Object.assign(new URL(href), { [part]: value }));
  },
  parseSearch: (search: string): Pairs => [...new URLSearchParams(search)],
  formatSearch: (pairs: Pairs): string => new URLSearchParams(pairs).toString(),
  parseLegacyUrl: (input: string, parsesQuery: boolean, slashesDenoteHost: boolean): object =>
    url.parse(input, parsesQuery, slashesDenoteHost),
  resolveLegacyUrl: (from: string, to: string): string => url.resolve(from, to),
  /** With `options`, `given` is the text of a WHATWG URL. */
  formatUrl: (given: string | object, options: object | null): string =>
    options ? url.format(new URL(given as string), options) : url.format(given as url.UrlObject),
  httpOptionsOf: (href: string): object => url.urlToHttpOptions(new URL(href)),
  domainToASCII: (domain: string): string => domainToASCII(domain),
  domainToUnicode: (domain: string): string => domainToUnicode(domain),
  fileURLToPath: (href: string): string => fileURLToPath(href, { windows: false }),
  pathToFileURL: (path: string): string => pathToFileURL(posix.join("/", path), { windows: false }).href,

  atob: (text: string): string => atob(text),
  btoa: (text: string): string => btoa(text),
  encode: (text: string): string => Buffer.from(text).toString("latin1"),
  encodingOf: (label: string): string => new TextDecoder(label).encoding,
  decode: (bytes: string, decoding: Decoding): string => decode(bytes, decoding, false),
  /** Also tells how many bytes at the end begin a character, so that the caller can keep the stream's state. */
  decodeSome(bytes: string, decoding: Decoding): [text: string, unread: number] {
    const text = decode(bytes, decoding, true);
    const lenient = { ...decoding, fatal: false };
    const unread = [0, 1, 2, 3].find((count) => decode(bytes.slice(0, bytes.length - count), lenient, false) === text);
    return [text, unread ?? 0];
  },
  stripControls: (text: string): string => stripVTControlCharacters(text),
  globMatches: (paths: string[], pattern: string): boolean[] => paths.map((path) => posix.matchesGlob(path, pattern)),
  ipVersion: (text: string): number => isIP(text),
  /** Node warns when this module is loaded, so only a step that needs it loads it. */
  punycode: (work: "encode" | "decode" | "toASCII" | "toUnicode", text: string): string =>
    process.getBuiltinModule("node:punycode")[work](text),

  util(name: (typeof UTILITIES)[number], args: Packed): Packed {
    if (!UTILITIES.includes(name)) throw new TypeError("There is no such function");
    const [first, second] = unpack(args) as [never, never];
    // Left to themselves, parseArgs and styleText would look at this process.
    if (name === "parseArgs") return pack(util.parseArgs({ ...Object(first), args: Object(first).args ?? [] }));
    return pack(Reflect.apply(util[name], undefined, [first, second, { validateStream: false }]));
  },
  systemErrors: (): unknown[] => [...util.getSystemErrorMap()],
  inspectStyles: (): [colors: object, styles: object] => [util.inspect.colors, util.inspect.styles],
  parseMime(text: string): { type: string; subtype: string; params: [string, string][] } {
    const { type, subtype, params } = new util.MIMEType(text);
    return { type, subtype, params: [...params] };
  },

  ...CRYPTO_SERVICES,
  digest(algorithm: string, key: string | null, bytes: string, length: number | null = null): string {
    if (Number(length) > MAX_DIGEST_BYTES) throw new RangeError(`A digest can have up to ${MAX_DIGEST_BYTES} bytes`);
    const hash =
      key === null
        ? createHash(algorithm, { outputLength: length ?? undefined })
        : createHmac(algorithm, Buffer.from(key, "latin1"));
    return hash.update(String(bytes), "latin1").digest().toString("latin1");
  },
  hashes: (): string[] => getHashes(),

  basename: (path: string, suffix?: string): string => posix.basename(path, suffix),
  dirname: (path: string): string => posix.dirname(path),
  extname: (path: string): string => posix.extname(path),
  formatPath: (parts: object): string => posix.format(parts),
  isAbsolute: (path: string): boolean => posix.isAbsolute(path),
  join: (...paths: string[]): string => posix.join(...paths),
  matchesGlob: (path: string, pattern: string): boolean => posix.matchesGlob(path, pattern),
  normalize: (path: string): string => posix.normalize(path),
  parsePath: (path: string): object => posix.parse(path),
  builtinModules: (): readonly string[] => builtinModules,
  isBuiltin: (name: string): boolean => isBuiltin(name),
  /** The first path is absolute. */
  resolve: (...paths: string[]): string => posix.resolve("/", ...paths),
  relative: (from: string, to: string): string => posix.relative(posix.resolve("/", from), posix.resolve("/", to)),
  windowsPath(name: string, args: unknown[], cwd: string): unknown {
    const rooted = (...paths: unknown[]): string => win32.resolve("/", cwd, ...(paths as string[]));
    if (name === "resolve") return rooted(...args);
    if (!Object.hasOwn(win32, name)) throw new TypeError("There is no such function");
    const given = name === "relative" || name === "toNamespacedPath" ? args.map((path) => rooted(path)) : args;
    return Reflect.apply(win32[name as "join"], undefined, given);
  },

  parseQuery: (text: string, separator: string | null, equals: string | null, maxKeys: number | null): object =>
    querystring.parse(text, separator ?? undefined, equals ?? undefined, { maxKeys: maxKeys ?? undefined }),
  formatQuery: (values: Record<string, string>, separator: string | null, equals: string | null): string =>
    querystring.stringify(values, separator ?? undefined, equals ?? undefined),
  escapeQuery: (text: string): string => querystring.escape(text),
  unescapeQuery: (text: string): string => querystring.unescape(text),

  assertionMessage: ({
    actual,
    expected,
    operator,
  }: {
    actual: unknown;
    expected: unknown;
    operator: string;
  }): string => new AssertionError({ actual, expected, operator }).message,
};

export type Services = typeof SERVICES;
export { forgetCiphers } from "./crypto-services.ts";

export const compute = (service: string, payload: string): string | Promise<string> =>
  callService(SERVICES, service, payload);

function describeUrl(url: URL): ParsedUrl {
  const parts = Object.fromEntries([...URL_PARTS, "origin" as const].map((part) => [part, url[part]]));
  return { parts: parts as ParsedUrl["parts"], pairs: [...url.searchParams] };
}

function decode(bytes: string, { encoding, fatal, ignoreBOM }: Decoding, stream: boolean): string {
  return new TextDecoder(encoding, { fatal, ignoreBOM }).decode(Buffer.from(String(bytes), "latin1"), { stream });
}
