import { createRequire } from "node:module";
import { format } from "node:util";
import { PRELUDE } from "./cases.ts";

const AsyncFunction = (async () => {}).constructor;

/** What Node itself prints for a step's source, after the prelude. */
export async function printedByNode(source: string): Promise<string> {
  let printed = "";
  const log = (...values) => {
    printed += `${format(...values)}\n`;
  };
  await AsyncFunction("require", "console", PRELUDE + source)(createRequire(import.meta.url), { log });
  return printed;
}
