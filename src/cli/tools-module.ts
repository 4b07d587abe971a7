import { statSync } from "node:fs";
import { pathToFileURL } from "node:url";
import type { Tool } from "../effects/tools.ts";
import { EsgError, messageOf } from "../model/errors.ts";

const isObject = (value: unknown): value is Record<string, Tool> => typeof value === "object" && value !== null;
const isTool = (value: unknown): boolean =>
  typeof value === "function" || (isObject(value) && typeof value.run === "function");

/** The tools of a `--tools` module: its default export, else its export `tools`, else the exports that are tools. */
export async function loadTools(path: string): Promise<Record<string, Tool>> {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) {
    throw new EsgError("missing-file", `There is no tools module ${path}. Give --tools the path of a file.`);
  }
  const exported: Record<string, Tool> = await import(pathToFileURL(path).href).catch((error: unknown) => {
    throw new EsgError("bad-tools", `The tools module ${path} failed to load: ${messageOf(error)}`, { cause: error });
  });
  const named = Object.entries(exported).filter(([name, value]) => name !== "default" && isTool(value));
  const tools = [exported.default as unknown, exported.tools].find(isObject) ?? Object.fromEntries(named);
  if (Object.keys(tools).length > 0) return { ...tools };
  throw new EsgError("bad-tools", `${path} exports no tools. Write: export default { name: (args) => result }`);
}
