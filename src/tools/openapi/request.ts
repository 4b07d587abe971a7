/**
 * Builds the request for a call.
 *
 * Invariant: an argument stays text. It cannot add a path segment, a query parameter or a header.
 * Guarded by test/tools/openapi.test.ts.
 */
import { isPlainObject } from "../../effects/tools/schema.ts";
import { type ApiOperation, type ApiParameter, isJsonType } from "./operation.ts";

export interface ApiRequest {
  url: URL;
  method: string;
  headers: Headers;
  body?: RequestInit["body"];
}

const SEPARATORS: Record<string, string> = { spaceDelimited: "%20", pipeDelimited: "|" };

export function buildRequest(
  operation: ApiOperation,
  base: URL,
  fixed: Headers,
  args: Record<string, unknown>,
): ApiRequest {
  const headers = new Headers(fixed);
  const inPath = new Map<string, string>();
  const query = base.search ? [base.search.slice(1)] : [];
  const cookies = headers.has("cookie") ? [headers.get("cookie")] : [];
  for (const parameter of operation.parameters) {
    const given = Object.hasOwn(args, parameter.argument) ? args[parameter.argument] : undefined;
    if (given === undefined || given === null) continue;
    const value = parameter.isJson ? JSON.stringify(given) : given;
    if (parameter.in === "path") inPath.set(parameter.name, pathTextOf(parameter, value));
    else if (parameter.in === "query") query.push(...pairsOf(parameter, value));
    else if (parameter.in === "cookie") cookies.push(...pairsOf(parameter, value));
    else if (parameter.in === "header") headers.set(parameter.name, itemsOf(value, parameter.explode, wordOf).join());
  }
  // Some documents tell operations on one path apart by a fragment or a fixed query.
  const [template = "", fixedQuery] = operation.path.replace(/#.*/, "").split("?");
  const fill = (text: string): string => text.replace(/\{([^}]+)\}/g, (_, name: string) => inPath.get(name) ?? "");
  const segments = template.split("/").map((segment) => {
    const filled = fill(segment);
    // No encoding keeps a URL from reading these as a move to another path.
    if (filled !== segment && /^\.{0,2}$/.test(filled))
      throw new TypeError(`${segment} cannot be ${JSON.stringify(filled)}, as that would name another path`);
    return filled;
  });
  const url = new URL(base);
  url.pathname = base.pathname.replace(/\/$/, "") + segments.join("/");
  url.search = [...(fixedQuery ? [fill(fixedQuery)] : []), ...query].join("&");
  if (cookies.length > 0) headers.set("cookie", cookies.join("; "));
  if (!headers.has("accept")) headers.set("accept", "application/json, */*;q=0.5");
  const hasBody = operation.bodyType !== undefined && args.body !== undefined;
  return {
    url,
    method: operation.method,
    headers,
    body: hasBody ? encodeBody(operation, args.body, headers) : undefined,
  };
}

function wordOf(value: unknown): string {
  if (value instanceof Date) return value.toISOString();
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

const encode = (value: unknown): string => encodeURIComponent(wordOf(value));

const entriesOf = (value: object): [string, unknown][] =>
  Object.entries(value).filter(([, item]) => item !== undefined);

function itemsOf(value: unknown, explode: boolean | undefined, write: (item: unknown) => string): string[] {
  if (!isPlainObject(value)) return [value].flat().map(write);
  return entriesOf(value).map((entry) => entry.map(write).join(explode ? "=" : ","));
}

function pathTextOf({ name, style, explode = false }: ApiParameter, value: unknown): string {
  if (style === "matrix") return `;${pairsOf({ name, explode }, value).join(";")}`;
  const items = itemsOf(value, explode, encode);
  return style === "label" ? `.${items.join(explode ? "." : ",")}` : items.join();
}

function pairsOf(parameter: Pick<ApiParameter, "name" | "style" | "explode">, value: unknown): string[] {
  const { name, style = "form", explode = style === "form" } = parameter;
  if (style === "deepObject" && (isPlainObject(value) || Array.isArray(value)))
    return entriesOf(value).flatMap(([key, item]) => pairsOf({ name: `${name}[${key}]`, style }, item));
  const items = itemsOf(value, explode, encode);
  if (!explode) return [`${encode(name)}=${items.join(SEPARATORS[style] ?? ",")}`];
  return isPlainObject(value) ? items : items.map((item) => `${encode(name)}=${item}`);
}

function encodeBody({ bodyType = "", fileFields }: ApiOperation, body: unknown, headers: Headers): RequestInit["body"] {
  if (/^multipart\/form-data/i.test(bodyType) && isPlainObject(body)) {
    const form = new FormData();
    for (const [name, value] of entriesOf(body)) {
      for (const item of [value].flat()) {
        if (item instanceof Uint8Array) form.append(name, new Blob([new Uint8Array(item)]), name);
        else if (fileFields.includes(name)) form.append(name, new Blob([wordOf(item)]), name);
        else form.append(name, wordOf(item));
      }
    }
    // fetch sets it, with the boundary.
    headers.delete("content-type");
    return form;
  }
  const isRaw = typeof body === "string" || body instanceof Uint8Array;
  const type = bodyType.includes("*") ? (isRaw ? "application/octet-stream" : "application/json") : bodyType;
  headers.set("content-type", type);
  if (isJsonType(type)) return JSON.stringify(body);
  if (isRaw) return typeof body === "string" ? body : new Uint8Array(body);
  if (!/x-www-form-urlencoded/i.test(type) || !isPlainObject(body))
    throw new TypeError(`The body is sent as ${type}. Give it as text or as a Uint8Array`);
  const isNested = (value: unknown): boolean => [value].flat().some(isPlainObject);
  return entriesOf(body)
    .flatMap(([name, value]) => pairsOf({ name, style: isNested(value) ? "deepObject" : "form" }, value))
    .join("&");
}
