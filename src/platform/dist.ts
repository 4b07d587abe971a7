import { fileURLToPath } from "node:url";

/** The path of a built file, whether this code runs from the source or from a bundle. */
export const distPath = (name: string): string => fileURLToPath(import.meta.resolve(`#dist/${name}`));
