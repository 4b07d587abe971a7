/** POSIX paths on every machine, so that a stored result holds on any of them. */
import { fact } from "./facts.ts";
import { invalidType, native } from "./native.ts";

/** Checked here, since JSON would turn a URL or a Date into a string. */
function checked(value: unknown): string {
  if (typeof value !== "string") throw invalidType("path", "of type string", value);
  return value;
}

const isAbsolute = (file: string): boolean => checked(file).startsWith("/");

/** The working folder is asked for only where the result depends on it. */
function resolve(...files: string[]): string {
  return native("resolve", files.map(isAbsolute).includes(true) ? "/" : fact("cwd"), ...files);
}

function relative(from: string, to: string): string {
  const isInside = (file: string): boolean => !isAbsolute(file) && !native("normalize", file).startsWith("..");
  const base = isInside(from) && isInside(to) ? "/" : ".";
  return native("relative", resolve(base, from), resolve(base, to));
}

const path = {
  sep: "/",
  delimiter: ":",
  basename: (file: string, suffix = ""): string => native("basename", checked(file), suffix),
  dirname: (file: string): string => native("dirname", checked(file)),
  extname: (file: string): string => native("extname", checked(file)),
  format: (parts: object): string => native("formatPath", parts),
  isAbsolute,
  join: (...files: string[]): string => native("join", ...files.map(checked)),
  matchesGlob: (file: string, pattern: string): boolean => native("matchesGlob", checked(file), pattern),
  normalize: (file: string): string => native("normalize", checked(file)),
  parse: (file: string): object => native("parsePath", checked(file)),
  relative,
  resolve,
  toNamespacedPath: (file: string): string => file,
};

const onWindows =
  (name: string) =>
  (...args: unknown[]): unknown =>
    native("windowsPath", name, args, /^(?:resolve|relative|toNamespacedPath)$/.test(name) ? fact("cwd") : "/");

const win32 = Object.fromEntries(Object.keys(path).map((name) => [name, onWindows(name)]));
Object.assign(win32, { sep: "\\", delimiter: ";", posix: path, win32 });

export default Object.assign(path, { posix: path, win32 });
