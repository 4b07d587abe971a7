import { native } from "./native.ts";

export function parse(text: string, separator?: string, equals?: string, options?: { maxKeys?: number }): object {
  const values = native("parseQuery", text, separator ?? null, equals ?? null, options?.maxKeys ?? null);
  return Object.setPrototypeOf(values, null);
}

export function stringify(values?: object, separator?: string, equals?: string): string {
  const flat = (value: unknown): unknown =>
    typeof value === "bigint" ? `${value}` : Object(value) === value ? "" : (value ?? "");
  const entries = Object.entries(values ?? {}).map(([name, value]) => [
    name,
    Array.isArray(value) ? value.map(flat) : flat(value),
  ]);
  return native("formatQuery", Object.fromEntries(entries), separator ?? null, equals ?? null);
}

const escapeText = (text: string): string => native("escapeQuery", `${text}`);
const unescapeText = (text: string): string => native("unescapeQuery", `${text}`);

export { escapeText as escape, parse as decode, stringify as encode, unescapeText as unescape };
