/** `FormData`, and its form as a body. */
import { Buffer } from "node:buffer";
import { Blob, bytesOfBlob, File } from "./blob.ts";
import { type InspectOptions, inspectAs } from "./native.ts";

type FormValue = string | File;
type FormEntry = [name: string, value: FormValue];

const textOf = (value: unknown): string => `${value}`.toWellFormed();

function entryOf(method: string, name: unknown, value: unknown, filename: unknown): FormEntry {
  if (!(value instanceof Blob)) {
    if (filename === undefined) return [textOf(name), textOf(value)];
    throw new TypeError(`Failed to execute '${method}' on 'FormData': parameter 2 is not of type 'Blob'`);
  }
  if (value instanceof File && filename === undefined) return [textOf(name), value];
  const { type, lastModified } = value as File;
  return [textOf(name), new File([value], `${filename ?? "blob"}`, { type, lastModified })];
}

export class FormData {
  #entries: FormEntry[] = [];

  constructor(form?: unknown) {
    if (form !== undefined) throw new TypeError("FormData takes no argument. Add each field with append().");
  }

  append(name: string, value: unknown, filename?: string): void {
    this.#entries.push(entryOf("append", name, value, filename));
  }
  set(name: string, value: unknown, filename?: string): void {
    const entry = entryOf("set", name, value, filename);
    const first = this.#entries.findIndex(([other]) => other === entry[0]);
    this.delete(name);
    this.#entries.splice(first < 0 ? this.#entries.length : first, 0, entry);
  }
  delete(name: string): void {
    this.#entries = this.#entries.filter(([other]) => other !== textOf(name));
  }
  get(name: string): FormValue | null {
    return this.getAll(name)[0] ?? null;
  }
  getAll(name: string): FormValue[] {
    return this.#entries.filter(([other]) => other === textOf(name)).map(([, value]) => value);
  }
  has(name: string): boolean {
    return this.getAll(name).length > 0;
  }
  forEach(visit: (value: FormValue, name: string, form: FormData) => void, self?: unknown): void {
    for (const [name, value] of this.#walk()) visit.call(self, value, name, this);
  }
  entries(): Generator<FormEntry> {
    return this.#walk();
  }
  *keys(): Generator<string> {
    for (const [name] of this.#walk()) yield name;
  }
  *values(): Generator<FormValue> {
    for (const [, value] of this.#walk()) yield value;
  }
  [Symbol.iterator](): Generator<FormEntry> {
    return this.#walk();
  }
  get [Symbol.toStringTag](): string {
    return "FormData";
  }
  [Symbol.for("nodejs.util.inspect.custom")](depth: number | null, options: InspectOptions): string {
    const groups = [...Map.groupBy(this.#entries, ([name]) => name)];
    const fields = groups.map(([name, all]) => [name, all.length > 1 ? all.map(([, value]) => value) : all[0]?.[1]]);
    return inspectAs("FormData", Object.fromEntries(fields), depth, options);
  }

  /** By index, since the list may be replaced between two turns. */
  *#walk(): Generator<FormEntry> {
    for (let index = 0; index < this.#entries.length; index++) yield [...(this.#entries[index] as FormEntry)];
  }
}

const withCrlf = (text: string): string => text.replace(/\r\n?|\n/g, "\r\n");
const quoted = (name: string): string => `"${name.replace(/[\r\n"]/g, encodeURIComponent)}"`;

function partOf([name, value]: FormEntry): Buffer {
  const head = `\r\nContent-Disposition: form-data; name=${quoted(withCrlf(name))}`;
  if (typeof value === "string") return Buffer.from(`${head}\r\n\r\n${withCrlf(value)}\r\n`);
  const filename = value.name ? `; filename=${quoted(value.name)}` : "";
  const headers = `${head}${filename}\r\nContent-Type: ${value.type || "application/octet-stream"}\r\n\r\n`;
  return Buffer.concat([Buffer.from(headers), bytesOfBlob(value), Buffer.from("\r\n")]);
}

/** The boundary is not random, so the same form always makes the same request. It is as long as Node's. */
export function encodeForm(form: FormData): { bytes: Buffer; type: string } {
  const parts = [...form].map(partOf);
  const prefix = "----formdata-sandbx-";
  const taken = new Set<string>();
  for (const part of parts) {
    for (let at = part.indexOf(prefix); at >= 0; at = part.indexOf(prefix, at + 1)) {
      taken.add(part.toString("latin1", at + prefix.length, at + prefix.length + 12));
    }
  }
  const digits = (count: number): string => `${count}`.padStart(12, "0");
  let count = 0;
  while (taken.has(digits(count))) count++;
  const boundary = prefix + digits(count);
  const delimiter = Buffer.from(`--${boundary}`);
  const bytes = Buffer.concat([...parts.flatMap((part) => [delimiter, part]), delimiter, Buffer.from("--\r\n")]);
  return { bytes, type: `multipart/form-data; boundary=${boundary}` };
}

export function parseForm(bytes: Buffer, type: string): FormData {
  const form = new FormData();
  if (/^application\/x-www-form-urlencoded/i.test(type)) {
    for (const [name, value] of new URLSearchParams(bytes.toString())) form.append(name, value);
    return form;
  }
  if (!/^multipart\/form-data/i.test(type)) {
    throw new TypeError('Content-Type was not one of "multipart/form-data" or "application/x-www-form-urlencoded".');
  }
  const malformed = (): Error => new TypeError("Failed to parse body as FormData.");
  const boundary = /boundary="?([^";]+)/i.exec(type)?.[1];
  const [, ...parts] = `\r\n${bytes.toString("latin1")}`.split(`\r\n--${boundary}`);
  if (!parts.pop()?.startsWith("--")) throw malformed();
  for (const part of parts) {
    const end = part.indexOf("\r\n\r\n");
    const head = Buffer.from(part.slice(0, end), "latin1").toString();
    const [name, filename] = ["name", "filename"].map((key) =>
      new RegExp(`;\\s*${key}=(?:"([^"]*)"|([^;\\s]+))`, "i")
        .exec(head)
        ?.slice(1)
        .join("")
        .replace(/%(?:0A|0D|22)/gi, decodeURIComponent),
    );
    if (end < 0 || name === undefined) throw malformed();
    const content = Buffer.from(part.slice(end + 4), "latin1");
    const partType = /^content-type:\s*(.*)/im.exec(head)?.[1] ?? "text/plain";
    form.append(name, filename === undefined ? content.toString() : new File([content], filename, { type: partType }));
  }
  return form;
}
