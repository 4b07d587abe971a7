import { decodeValue, encodeValue } from "../../effects/values.ts";
import { openAnswer } from "../../effects/wire.ts";
import { host } from "./native.ts";

async function callTool(name: string, given: unknown[]): Promise<unknown> {
  // `items.map(tools.lookup)` passes an index and the array as well.
  const mapped = given.length === 3 && typeof given[1] === "number" && Array.isArray(given[2]);
  if (given.length > 1 && !mapped) throw badInput(`tools.${name} takes one argument. Pass several as one object.`);
  let args: string;
  try {
    args = encodeValue(given[0]);
  } catch (error) {
    const { message, path } = error as Error & { path?: string };
    throw badInput(`tools.${name} takes only data. ${message}${path ? `, at args${path}` : ""}.`);
  }
  const answer = await host.call("tool", `${JSON.stringify(name)}\n${args}`).answer;
  return decodeValue(openAnswer(answer) as string);
}

function badInput(message: string): TypeError {
  return Object.assign(new TypeError(message), { code: "tool-input" });
}

/** The names directly inside a namespace. `prefix` is empty, or ends with a dot. */
function namesIn(prefix: string): string[] {
  const all = openAnswer(host.callSync("tool-names", "")) as string[];
  const inside = all.filter((name) => name.startsWith(prefix));
  return [...new Set(inside.map((name) => name.slice(prefix.length).split(".")[0] as string))];
}

/**
 * Any name gives something that is both a tool and a namespace. So a step depends on the list of tools only if it asks
 * for it, and a call to a missing tool is refused by the host, which can say what to do.
 */
function namespaceOf<Target extends object>(base: Target, prefix: string): Target {
  const member = (name: string): unknown =>
    namespaceOf((...given: unknown[]) => callTool(prefix + name, given), `${prefix}${name}.`);
  const has = (name: string | symbol): name is string => typeof name === "string" && namesIn(prefix).includes(name);
  return new Proxy(base, {
    get(target, name) {
      // `await` and `JSON.stringify` look for these two on every object.
      if (name === "then" || name === "toJSON") return undefined;
      return typeof name === "symbol" || (name in target && !has(name)) ? Reflect.get(target, name) : member(name);
    },
    has: (_, name) => has(name),
    ownKeys: () => namesIn(prefix),
    getOwnPropertyDescriptor: (_, name) =>
      has(name) ? { value: member(name), enumerable: true, configurable: true } : undefined,
    set(_, name) {
      throw new TypeError(`tools.${prefix}${String(name)} cannot be assigned. Tools are given by the host.`);
    },
    defineProperty: () => false,
    preventExtensions: () => false,
  });
}

export const tools: Record<string, (args?: unknown) => Promise<unknown>> = namespaceOf({}, "");
