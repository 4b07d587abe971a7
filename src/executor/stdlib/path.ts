/** POSIX paths on every machine, so that a stored result holds on any of them. */
import { invalidType, native } from "./native.ts";

/** Checked here, since JSON would turn a URL or a Date into a string. */
function checked(value: unknown): string {
  if (typeof value !== "string") throw invalidType("path", "of type string", value);
  return value;
}

const path = {
  sep: "/",
  delimiter: ":",
  basename: (file: string, suffix = ""): string => native("basename", checked(file), suffix),
  dirname: (file: string): string => native("dirname", checked(file)),
  extname: (file: string): string => native("extname", checked(file)),
  format: (parts: object): string => native("formatPath", parts),
  isAbsolute: (file: string): boolean => native("isAbsolute", checked(file)),
  join: (...files: string[]): string => native("join", ...files.map(checked)),
  matchesGlob: (file: string, pattern: string): boolean => native("matchesGlob", checked(file), pattern),
  normalize: (file: string): string => native("normalize", checked(file)),
  parse: (file: string): object => native("parsePath", checked(file)),
  relative: (from: string, to: string): string => native("relative", checked(from), checked(to)),
  resolve: (...files: string[]): string => native("resolve", ...files.map(checked)),
  toNamespacedPath: (file: string): string => file,
};

export default Object.assign(path, { posix: path });
