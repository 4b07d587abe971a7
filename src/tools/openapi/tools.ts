/** Turns the operations of an OpenAPI document into tools for steps. */

import { EsgError, messageOf } from "../../core/errors.ts";
import { hashOf } from "../../core/hash.ts";
import type { Effect } from "../../core/ledger.ts";
import type { ToolDefinition } from "../../effects/tools/definition.ts";
import { fromJsonSchema, isPlainObject } from "../../effects/tools/schema.ts";
import {
  applyOverrides,
  checkHeaders,
  checkOptionNames,
  type ImportedTools,
  type ToolOverrides,
  withoutCredentials,
} from "../imported.ts";
import { badDocument, type DocumentPart, readDocument } from "./document.ts";
import { type ApiOperation, readOperation } from "./operation.ts";
import { buildRequest } from "./request.ts";
import { send } from "./send.ts";

export interface OpenApiOptions {
  /** The default is the first server that the document names. */
  baseUrl?: string | URL;
  /** Sent with every request. Steps neither see nor change them. */
  headers?: Readonly<Record<string, string>>;
  overrides?: ToolOverrides;
}

const METHOD_EFFECTS: Record<string, Effect> = {
  get: "read",
  head: "read",
  options: "read",
  put: "write",
  delete: "write",
  post: "action",
  patch: "action",
};

/** `source` is the document, or its JSON or YAML text. An operation's schemas are read when it is first needed. */
export async function toolsFromOpenApi(
  source: object | string | Uint8Array,
  options: OpenApiOptions = {},
): Promise<ImportedTools> {
  checkOptionNames(options, ["baseUrl", "headers", "overrides"]);
  const headers = checkHeaders(options.headers);
  const document = await readDocument(source);
  const { paths, servers } = document.root;
  const tools = new Map<string, ToolDefinition>();
  let shared: URL | undefined;
  for (const [path, given] of Object.entries<DocumentPart>(paths ?? {})) {
    if (path.startsWith("x-")) continue;
    const item = document.follow(given);
    if (!path.startsWith("/") || !isPlainObject(item))
      throw badDocument(`has a malformed path ${JSON.stringify(path)}`);
    for (const [method, effect] of Object.entries(METHOD_EFFECTS)) {
      const declared = item[method] as DocumentPart | undefined;
      if (!declared) continue;
      const name = String(declared.operationId ?? [method, ...(path.match(/[\p{L}\p{N}]+/gu) ?? [])].join("_"));
      if (tools.has(name)) throw badDocument(`has two operations named "${name}". Give each its own operationId`);
      const own = options.baseUrl === undefined ? (declared.servers ?? item.servers)?.[0] : undefined;
      if (!own) shared ??= baseOf(options.baseUrl ?? urlOf(servers?.[0]));
      const base = own ? baseOf(urlOf(own)) : (shared as URL);
      let operation: ApiOperation | undefined;
      const read = (): ApiOperation => {
        try {
          operation ??= readOperation(document, path, method, headers);
          return operation;
        } catch (error) {
          throw badDocument(`is malformed at ${method.toUpperCase()} ${path}: ${messageOf(error)}`);
        }
      };
      tools.set(name, {
        effect,
        // The same as for `fetch`, so that a write by either makes the reads of both stale.
        resource: base.origin,
        description: [...new Set([declared.summary, declared.description])].filter(Boolean).join(": "),
        input: fromJsonSchema(() => read().input),
        output: fromJsonSchema(() => read().output),
        get version() {
          return hashOf(JSON.stringify([read(), base, withoutCredentials(headers)]));
        },
        run: (args, { signal }) => send(buildRequest(read(), base, headers, Object(args)), signal),
      });
    }
  }
  if (tools.size === 0) throw badDocument('has no operations under "paths"');
  const namespace = Object.fromEntries(tools);
  applyOverrides(namespace, options.overrides);
  return namespace;
}

function urlOf(server: DocumentPart | undefined): string {
  return String(server?.url).replace(/\{([^}]+)\}/g, (_, name: string) => server?.variables?.[name]?.default ?? "");
}

function baseOf(given: string | URL): URL {
  const url = URL.parse(String(given));
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return url;
  throw new EsgError(
    "bad-option",
    "Give the API's address as baseUrl, such as https://api.example.com/v1, with any credentials in headers.",
  );
}
