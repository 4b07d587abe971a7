/**
 * An esbuild plugin that provides "esg:inspect-port": node-inspect-extracted, which is Node's own inspect.js, with the
 * parts that Node has in C++ supplied by the caller. The package's stand-ins for them fail on another context's objects.
 *
 * The package ships only minified, so its version is pinned and the build fails if an edit no longer finds its place.
 * src/executor/guest/console/port.d.ts describes the result.
 */
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import type { Plugin } from "esbuild";

const EDITS: [find: string, replacement: string][] = [
  // Fills the module cache with internalBinding("util") and internal/util/types.
  [
    "const e={};return function n(r)",
    "const e={727:{exports:natives.binding},499:{exports:natives.types}};return function n(r)",
  ],
  ["isError:t=>l?.(t)||s(i,t)", "isError:natives.types.isError"],
  // The third argument of a custom inspector.
  ["(t,r),Nn);", "(t,r),natives.inspectForSteps);"],
  // Node 24 shows a proxy as its target; later releases put "Proxy(…)" around it.
  ["if(0!==s)for(let e=0;e<s;e++)u=", "if(false)for(;;)u="],
  [
    "t.exports={identicalSequenceRange:",
    `({formatPromise:wr,formatIterator:_r,reduceToSingleString:Lr,getStringWidth:Mn}=natives.override(
      {formatValue:nr,formatIterator:_r,reduceToSingleString:Lr,getStringWidth:Mn}
    ));t.exports={identicalSequenceRange:`,
  ],
];

export const inspectPort: Plugin = {
  name: "inspect-port",
  setup(build): void {
    build.onResolve({ filter: /^esg:inspect-port$/ }, ({ path }) => ({ path, namespace: "inspect-port" }));
    build.onLoad({ filter: /./, namespace: "inspect-port" }, () => {
      const path = createRequire(import.meta.url).resolve("node-inspect-extracted");
      let source = readFileSync(path, "utf8");
      for (const [find, replacement] of EDITS) {
        const parts = source.split(find);
        if (parts.length !== 2)
          throw new Error(`node-inspect-extracted has changed: ${find} is not there exactly once.`);
        source = parts.join(replacement);
      }
      const licence = readFileSync(join(dirname(path), "../LICENSE"), "utf8");
      return {
        contents: `/*! node-inspect-extracted\n${licence}*/
          export function loadPort(natives) {
            const exports = {}, module = { exports }, URL = class {};
            ${source}
            return module.exports;
          }`,
      };
    });
  },
};
