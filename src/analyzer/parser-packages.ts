/** Babel's packages, loaded on first use: that takes longer than a whole run with nothing to do. */
import { createRequire } from "node:module";

const load = createRequire(import.meta.url);

export const babel = {
  get parser(): typeof import("@babel/parser") {
    return load("@babel/parser");
  },
  get traverse(): typeof import("@babel/traverse").default {
    return load("@babel/traverse").default;
  },
  get types(): typeof import("@babel/types") {
    return load("@babel/types");
  },
};
