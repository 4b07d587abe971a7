/** What Node computes for the sandbox's zlib, fetch and http modules. As in `services.ts`, each is a pure function. */
import { hash } from "node:crypto";
import { MIMEType } from "node:util";
import zlib from "node:zlib";
import { callService } from "./call-service.ts";
import { advanceStream, convertWhole } from "./compression.ts";

const SERVICES = {
  convertWhole,
  advanceStream,
  zlibTables: (): string => JSON.stringify([zlib.constants, Reflect.get(zlib, "codes")]),
  crc32: (bytes: string, value: number): number => zlib.crc32(Buffer.from(String(bytes), "base64"), value),

  httpTables(): { METHODS: string[]; STATUS_CODES: object } {
    const { METHODS, STATUS_CODES } = process.getBuiltinModule("node:http");
    return { METHODS, STATUS_CODES };
  },
  mimeTypeOf,
  readDataUrl,
  hasIntegrity,
};

export type StreamServices = typeof SERVICES;

export { forgetEngines } from "./compression.ts";

export const computeForStreams = (service: string, payload: string): string | Promise<string> =>
  callService(SERVICES, service, payload);

/** The type in its standard spelling, or "" if it is none. */
function mimeTypeOf(text: string): string {
  try {
    return String(new MIMEType(text));
  } catch {
    return "";
  }
}

/** The body is in base64. */
function readDataUrl(href: string): { type: string; body: string } {
  const [, head, escaped = ""] = /^data:([^,#]*),([^#]*)/.exec(href) ?? [];
  if (head === undefined) throw new TypeError("a data: URL needs a comma before its data");
  const text = escaped.replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
  const type = head.trim().replace(/; *base64$/i, "");
  return {
    type: mimeTypeOf(type.replace(/^;/, "text/plain;")) || "text/plain;charset=US-ASCII",
    body: btoa(type === head.trim() ? text : atob(text)),
  };
}

/** Subresource Integrity: one digest of the strongest algorithm that is named must match. */
function hasIntegrity(body: string, metadata: string): boolean {
  const named = [...metadata.matchAll(/(?<!\S)(sha(?:256|384|512))(?:-([^\s?]*)|(?!\S))/gi)];
  const digests = Map.groupBy(named, ([, algorithm = ""]) => algorithm.toLowerCase());
  const strongest = [...digests.keys()].sort().at(-1);
  if (!strongest) return true;
  const actual = hash(strongest, Buffer.from(String(body), "base64"), "base64url");
  const urlSafe = (digest = ""): string =>
    digest
      .replaceAll("+", "-")
      .replaceAll("/", "_")
      .replace(/={1,2}$/, "");
  return digests.get(strongest)?.some(([, , digest]) => urlSafe(digest) === actual) ?? false;
}
