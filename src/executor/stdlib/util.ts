import { pack, unpack } from "../packed.ts";
import type { Services } from "../process/services.ts";
import { isDeepEqual } from "./deep-equal.ts";
import { host, invalidType, native } from "./native.ts";

type Callable = (this: unknown, ...args: unknown[]) => unknown;

export function format(...values: unknown[]): string {
  return host.format(...values);
}

export function formatWithOptions(options: object, ...values: unknown[]): string {
  if (Object(options) !== options) throw invalidType("inspectOptions", "of type object", options);
  return host.formatWith(options, values);
}

export function inspect(value: unknown, options?: object | boolean, depth?: number | null, colors?: boolean): string {
  if (typeof options === "object") return host.inspect(value, options);
  return host.inspect(value, {
    showHidden: Boolean(options),
    colors: Boolean(colors),
    ...(depth !== undefined && { depth }),
  });
}
inspect.custom = Symbol.for("nodejs.util.inspect.custom");

const DEFAULT_OPTIONS = {
  showHidden: false,
  depth: 2,
  colors: false,
  customInspect: true,
  showProxy: false,
  maxArrayLength: 100,
  maxStringLength: 10_000,
  breakLength: 80,
  compact: 3,
  sorted: false,
  getters: false,
  numericSeparator: false,
};

/** They are kept with the console's state, since `console.log` follows them too. */
function defaultOptions(): object {
  const members = Object.entries(DEFAULT_OPTIONS).map(([name, usual]) => {
    const get = (): unknown => {
      const changed = JSON.parse(host.inspectDefaults({}));
      return name in changed ? changed[name] : usual;
    };
    return [name, { get, set: (value: unknown) => host.inspectDefaults({ [name]: value }), enumerable: true }];
  });
  return Object.defineProperties({}, Object.fromEntries(members));
}

Object.defineProperties(inspect, {
  defaultOptions: { get: defaultOptions, set: (options: object): unknown => host.inspectDefaults(options) },
  colors: { get: (): object => native("inspectStyles")[0] },
  styles: { get: (): object => native("inspectStyles")[1] },
});

export function isDeepStrictEqual(a: unknown, b: unknown): boolean {
  return isDeepEqual(a, b, true);
}

export function promisify(original: Callable): Callable {
  if (typeof original !== "function") throw invalidType("original", "of type function", original);
  if ((original as unknown) === setTimeout) return require("node:timers/promises").setTimeout;
  if ((original as unknown) === setImmediate) return require("node:timers/promises").setImmediate;
  const custom: unknown = Reflect.get(original, promisify.custom);
  if (typeof custom === "function") return custom as Callable;
  return function (this: unknown, ...args: unknown[]): Promise<unknown> {
    return new Promise((resolve, reject) => {
      original.call(this, ...args, (error: unknown, value: unknown) => (error ? reject(error) : resolve(value)));
    });
  };
}
promisify.custom = Symbol.for("nodejs.util.promisify.custom");

export function callbackify(original: Callable): Callable {
  if (typeof original !== "function") throw invalidType("original", "of type function", original);
  return function (this: unknown, ...args: unknown[]): void {
    const callback = args.pop() as Callable;
    Promise.resolve(original.apply(this, args)).then(
      (value) => callback.call(this, null, value),
      (reason) =>
        callback.call(this, reason || Object.assign(new Error("Promise was rejected with falsy value"), { reason })),
    );
  };
}

export function inherits(child: Callable, parent: Callable): void {
  Object.defineProperty(child, "super_", { value: parent, writable: true, configurable: true });
  Object.setPrototypeOf(child.prototype, parent.prototype);
}

/** Warns of nothing: remembering that it had warned once would make all its callers depend on each other. */
export function deprecate(original: Callable): Callable {
  return original;
}

/** NODE_DEBUG is not looked at, so no section is ever on. */
export function debuglog(): Callable {
  return Object.assign(() => {}, { enabled: false });
}

function byNode(name: Parameters<Services["util"]>[0], ...args: unknown[]): unknown {
  return unpack(native("util", name, pack(args)));
}

/** A step's output is not a terminal, and Node adds no style then, unless it is told not to look. */
export function styleText(format: unknown, text: string, options?: { validateStream?: boolean }): unknown {
  const styled = byNode("styleText", format, text);
  return options?.validateStream === false ? styled : text;
}

export function parseArgs(config: { args?: string[] } = {}): unknown {
  return byNode("parseArgs", { ...config, args: config.args ?? process.argv.slice(2) });
}

export const parseEnv = (text: string): unknown => byNode("parseEnv", text);
export const diff = (actual: unknown, expected: unknown): unknown => byNode("diff", actual, expected);
export const getSystemErrorName = (errno: number): unknown => byNode("getSystemErrorName", errno);
export const getSystemErrorMessage = (errno: number): unknown => byNode("getSystemErrorMessage", errno);
export const getSystemErrorMap = (): object => new Map(native("systemErrors") as [number, unknown][]);
export const toUSVString = (text: unknown): string => `${text}`.toWellFormed();
export const _extend = (target: object, source: object): object => Object.assign(target, source);

export function aborted(signal: AbortSignal): Promise<unknown> {
  return new Promise((resolve) => (signal.aborted ? resolve(undefined) : signal.addEventListener("abort", resolve)));
}

export function stripVTControlCharacters(text: string): string {
  return native("stripControls", text);
}

export const isArray: (value: unknown) => boolean = Array.isArray;
export { TextDecoder, TextEncoder } from "./encoding.ts";
export { default as types } from "./types.ts";
export { MIMEParams, MIMEType } from "./util-mime.ts";
export { debuglog as debug };
