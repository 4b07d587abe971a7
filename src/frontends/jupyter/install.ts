/** Writes the kernelspec through which Jupyter finds and starts the kernel. */
import { mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { EsgError, messageOf } from "../../core/errors.ts";
import { LANGUAGE_INFO } from "../../program/notebook/format.ts";

export interface KernelSpec {
  name: string;
  displayName: string;
  /** A Python environment, instead of the user's own Jupyter folder. */
  prefix?: string;
  argv: string[];
}

/** Gives the folder that it wrote to. */
export function installKernel({ name, displayName, prefix, argv }: KernelSpec): string {
  if (!/^[a-z\d][\w.-]{0,63}$/i.test(name)) {
    throw new EsgError("bad-usage", `A kernel's name has letters, digits, ".", "_" and "-" only, such as "esg-data".`);
  }
  const data = prefix === undefined ? userDataFolder() : join(prefix, "share", "jupyter");
  const folder = resolve(data, "kernels", name.toLowerCase());
  const spec = { argv, display_name: displayName, language: LANGUAGE_INFO.name, interrupt_mode: "message" };
  try {
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, "kernel.json"), `${JSON.stringify(spec, null, 2)}\n`);
  } catch (error) {
    throw new EsgError("unwritable-file", `${folder} cannot be written: ${messageOf(error)}. Use --prefix.`);
  }
  return folder;
}

function userDataFolder(): string {
  const { JUPYTER_DATA_DIR, APPDATA, XDG_DATA_HOME } = process.env;
  if (JUPYTER_DATA_DIR) return JUPYTER_DATA_DIR;
  if (process.platform === "darwin") return join(homedir(), "Library", "Jupyter");
  if (process.platform === "win32") return APPDATA ? join(APPDATA, "jupyter") : join(homedir(), ".jupyter", "data");
  return join(XDG_DATA_HOME || join(homedir(), ".local", "share"), "jupyter");
}
