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

function names(): string[] {
  return openAnswer(host.callSync("tool-names", "")) as string[];
}

/** Any name gives a function, so that calling a missing tool is refused by the host, which can say what to do. */
export const tools: Record<string, (args?: unknown) => Promise<unknown>> = new Proxy(
  {},
  {
    get(target, name) {
      // `await` and `JSON.stringify` look for these two on every object.
      if (typeof name === "symbol" || name === "then" || name === "toJSON") return undefined;
      const isInherited = name in target && !names().includes(name);
      return isInherited ? Reflect.get(target, name) : (...given: unknown[]) => callTool(name, given);
    },
    has: (_, name) => typeof name === "string" && names().includes(name),
    ownKeys: () => names(),
    getOwnPropertyDescriptor: (_, name) =>
      typeof name === "string" && names().includes(name)
        ? { value: tools[name], enumerable: true, configurable: true }
        : undefined,
    set(_, name) {
      throw new TypeError(`tools.${String(name)} cannot be assigned. Tools are given by the host.`);
    },
    defineProperty: () => false,
    preventExtensions: () => false,
  },
);
