import { fileURLToPath } from "node:url";
import { EsgError } from "../core/errors.ts";

/** The path of a built file, whether this code runs from the source or from a bundle. */
export function distPath(name: string): string {
  try {
    return fileURLToPath(import.meta.resolve(`#dist/${name}`));
  } catch (cause) {
    throw new EsgError(
      "bundled",
      "esg cannot run from inside an app's bundle, as its sandbox is a program of its own. Mark the package esg as external (in esbuild: --external:esg), and install it beside the bundle.",
      { cause },
    );
  }
}
