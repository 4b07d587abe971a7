/** The program as the main module: `import.meta` and the CommonJS names of a step. */
import { fact } from "./facts.ts";
import { native } from "./native.ts";

const filename = (): string => fact("file");
const dirname = (): string => filename().replace(/(?<=.)\/[^/]*$|(?<=^\/)[^/]*$/, "");

const main = Object.defineProperties(
  {
    id: ".",
    exports: {},
    parent: null,
    loaded: false,
    children: [],
    paths: [],
    require: (id: string): unknown => require(id),
  },
  { filename: { get: filename, enumerable: true }, path: { get: dirname, enumerable: true } },
);

export default {
  module: main,
  get exports(): unknown {
    return main.exports;
  },
  get __filename(): string {
    return filename();
  },
  get url(): string {
    return native("pathToFileURL", filename());
  },
  get __dirname(): string {
    return dirname();
  },
};
