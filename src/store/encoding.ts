/** How text is kept in a database. This is part of the stored format. */
import { crc32 } from "node:zlib";
import { hashOf } from "../core/hash.ts";
import { damaged } from "./errors.ts";

/** Sorts after every character of an escaped name, so it ends the range of a prefix. */
export const AFTER_NAMES = "\x7f";

/** No UTF-8 text holds this byte. */
const UTF16_MARK = 0xff;

/**
 * Printable ASCII, because databases refuse or alter NUL and lone surrogates.
 * Each code unit is escaped on its own, so a prefix stays a prefix.
 */
export function escapeName(name: string): string {
  return name.replace(/[^ -[\]-~]/g, (unit) => `\\${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function unescapeName(escaped: string): string {
  return escaped.replace(/\\([0-9a-f]{4})/g, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)));
}

export interface DocumentRow {
  /** Escaped. */
  key: string;
  value: Uint8Array;
  checksum: number;
}

export interface BlobRow {
  hash: string;
  bytes: Uint8Array;
}

export function encodeDocument(collection: string, key: string, text: string): DocumentRow {
  const escaped = escapeName(key);
  const value = text.isWellFormed()
    ? Buffer.from(text)
    : Buffer.concat([Buffer.of(UTF16_MARK), Buffer.from(text, "utf16le")]);
  return { key: escaped, value, checksum: checksumOf(collection, escaped, value) };
}

/** A damaged document is an error, not a gap: it may be the only record that an outside write has happened. */
export function decodeDocuments(collection: string, rows: Iterable<DocumentRow>, store: string): Map<string, string> {
  const documents = new Map<string, string>();
  for (const { key, value, checksum } of rows) {
    if (!(value instanceof Uint8Array) || checksum !== checksumOf(collection, key, value)) {
      throw damaged(store, `the document "${escapeName(collection)}/${key}" does not match its checksum`);
    }
    const bytes = Buffer.from(value.buffer, value.byteOffset, value.length);
    documents.set(unescapeName(key), bytes[0] === UTF16_MARK ? bytes.toString("utf16le", 1) : bytes.toString());
  }
  return documents;
}

export function inKeyOrder(documents: Iterable<[string, string]>): Map<string, string> {
  return new Map([...documents].sort(([a], [b]) => (a < b ? -1 : 1)));
}

export function wholeBlobs(rows: Iterable<BlobRow>): Map<string, Uint8Array> {
  const blobs = new Map<string, Uint8Array>();
  for (const { hash, bytes } of rows) {
    if (bytes instanceof Uint8Array && hashOf(bytes) === hash) blobs.set(hash, bytes);
  }
  return blobs;
}

/** Signed, to fit PostgreSQL's integer. */
function checksumOf(collection: string, escapedKey: string, value: Uint8Array): number {
  const ofName = crc32(`${collection}\n${escapedKey}\n`);
  // zlib takes an empty buffer for a request to start over.
  return (value.length === 0 ? ofName : crc32(value, ofName)) | 0;
}
