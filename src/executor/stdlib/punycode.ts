import { native } from "./native.ts";

export const encode = (text: string): string => native("punycode", "encode", text);
export const decode = (text: string): string => native("punycode", "decode", text);
export const toASCII = (domain: string): string => native("punycode", "toASCII", domain);
export const toUnicode = (domain: string): string => native("punycode", "toUnicode", domain);
export const ucs2: object = {
  decode: (text: string): unknown[] => Array.from(text, (character) => character.codePointAt(0)),
  encode: (points: number[]): string => points.map((point) => String.fromCodePoint(point)).join(""),
};
