/** A short description of a value. Unlike `console`, it runs no getter or trap, so making it cannot change the program. */
import { PREVIEW_DEPTH, PREVIEW_ITEMS } from "../../../core/fields.ts";
import { scrub } from "../../code.ts";
import { isObject } from "../bridge.ts";
import { facts } from "../heap/facts.ts";
import { typedLength } from "../heap/kinds.ts";

const WIDTH = 120;

/** A data property, own or inherited. */
export function peek(object: unknown, key: string): unknown {
  for (let link = object; isObject(link) && facts.get(link)?.kind !== "proxy"; link = Reflect.getPrototypeOf(link)) {
    const descriptor = Reflect.getOwnPropertyDescriptor(link, key);
    if (descriptor) return descriptor.value;
  }
  return undefined;
}

export function clip(text: string, width: number): string {
  return text.length > width ? `${text.slice(0, width - 1).toWellFormed()}…` : text;
}

export function preview(value: unknown): string {
  return clip(describe(value, PREVIEW_DEPTH), WIDTH);
}

function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

function list(open: string, items: Iterable<string>, total: number, close: string): string {
  const shown = [...Iterator.from(items).take(PREVIEW_ITEMS)];
  if (total > shown.length) shown.push(`… ${total - shown.length} more`);
  return shown.length === 0 ? open + close : `${open} ${shown.join(", ")} ${close}`;
}

function* range(length: number): Iterable<number> {
  for (let index = 0; index < length; index++) yield index;
}

function describe(value: unknown, depth: number): string {
  if (typeof value === "string")
    return `'${JSON.stringify(clip(value, WIDTH)).slice(1, -1).replaceAll('\\"', '"').replaceAll("'", "\\'")}'`;
  if (typeof value === "bigint") return `${value}n`;
  if (!isObject(value)) return Object.is(value, -0) ? "-0" : String(value);
  const known = facts.get(value);
  if (known?.kind === "proxy") return "Proxy";
  if (known?.kind === "bare-builtin") return "globalThis";
  const ownName = (holder: unknown): string =>
    typeof peek(holder, "name") === "string" ? (peek(holder, "name") as string) : "";
  if (typeof value === "function")
    return known?.hooks
      ? `[class ${ownName(value) || "(anonymous)"}]`
      : `[Function${ownName(value) ? `: ${ownName(value)}` : " (anonymous)"}]`;

  const name = ownName(peek(value, "constructor")) || String(peek(value, Symbol.toStringTag as never) ?? "");
  const field = (key: string): string => {
    const descriptor = Reflect.getOwnPropertyDescriptor(value, key);
    return !descriptor ? "<empty>" : "value" in descriptor ? describe(descriptor.value, depth - 1) : "[Getter]";
  };
  if (Error.isError(value)) return `${ownName(value)}: ${scrub(String(peek(value, "message")))}`;
  const time = name === "Date" ? attempt(() => Date.prototype.getTime.call(value)) : undefined;
  if (time !== undefined) return Number.isNaN(time) ? "Invalid Date" : new Date(time).toISOString();
  if (name === "RegExp") return `/${attempt(() => Reflect.get(RegExp.prototype, "source", value))}/`;
  if (depth === 0) return `[${name || "Object"}]`;

  const length: number | undefined = Array.isArray(value)
    ? value.length
    : ArrayBuffer.isView(value)
      ? attempt(() => typedLength.call(value))
      : undefined;
  if (length !== undefined) {
    const prefix = name === "Array" && length <= PREVIEW_ITEMS ? "" : `${name}(${length}) `;
    return list(
      `${prefix}[`,
      Iterator.from(range(length)).map((index) => field(String(index))),
      length,
      "]",
    );
  }
  for (const { prototype } of name === "Object" ? [] : [Map, Set]) {
    const size: number | undefined = attempt(() => Reflect.get(prototype, "size", value));
    if (size === undefined) continue;
    const entry = ([key, item]: unknown[]): string =>
      (prototype === Map.prototype ? `${describe(key, depth - 1)} => ` : "") + describe(item, depth - 1);
    return list(`${name}(${size}) {`, (prototype as Map<unknown, unknown>).entries.call(value).map(entry), size, "}");
  }
  const keys = Object.keys(value);
  const property = (key: string): string => `${/^[A-Za-z_$][\w$]*$/.test(key) ? key : describe(key, 0)}: ${field(key)}`;
  return list(name === "Object" || name === "" ? "{" : `${name} {`, keys.values().map(property), keys.length, "}");
}
