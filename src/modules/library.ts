import { readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { EsgError } from "../core/errors.ts";
import { distPath } from "../platform/dist.ts";

/** The sandbox's standard library: each module's id, and the name of its file in src/executor/stdlib and dist/library. */
export const LIBRARY: ReadonlyMap<string, string> = new Map([
  ["node:assert", "assert"],
  ["node:assert/strict", "assert-strict"],
  ["node:async_hooks", "async-hooks"],
  ["node:buffer", "buffer"],
  ["node:console", "console"],
  ["node:crypto", "crypto"],
  ["node:diagnostics_channel", "diagnostics-channel"],
  ["node:events", "events"],
  ["node:fs", "fs"],
  ["node:fs/promises", "fs-promises"],
  ["node:http", "http"],
  ["node:https", "https"],
  ["node:module", "node-module"],
  ["node:net", "net"],
  ["node:os", "os"],
  ["node:path", "path"],
  ["node:perf_hooks", "performance"],
  ["node:process", "node-process"],
  ["node:punycode", "punycode"],
  ["node:querystring", "querystring"],
  ["node:readline", "readline"],
  ["node:readline/promises", "readline-promises"],
  ["node:stream", "stream"],
  ["node:stream/consumers", "stream-consumers"],
  ["node:stream/promises", "stream-promises"],
  ["node:stream/web", "stream-web"],
  ["node:string_decoder", "string-decoder"],
  ["node:timers", "timers"],
  ["node:timers/promises", "timers-promises"],
  ["node:tty", "tty"],
  ["node:url", "url"],
  ["node:util", "util"],
  ["node:util/types", "types"],
  ["node:worker_threads", "worker-threads"],
  ["node:zlib", "zlib"],
  ["esg:abort", "abort"],
  ["esg:blob", "blob"],
  ["esg:crypto-keys", "crypto-keys"],
  ["esg:deep-equal", "deep-equal"],
  ["esg:dom-exception", "dom-exception"],
  ["esg:encoding", "encoding"],
  ["esg:event-target", "event-target"],
  ["esg:fetch", "fetch"],
  ["esg:form-data", "form-data"],
  ["esg:fs-descriptors", "fs-descriptors"],
  ["esg:fs-folders", "fs-folders"],
  ["esg:fs-handle", "fs-handle"],
  ["esg:fs-names", "fs-names"],
  ["esg:fs-streams", "fs-streams"],
  ["esg:fs-sync", "fs-sync"],
  ["esg:messaging", "messaging"],
  ["esg:module", "module-scope"],
  ["esg:process", "process"],
  ["esg:program", "program"],
  ["esg:stream-bridges", "stream-bridges"],
  ["esg:structured-clone", "structured-clone"],
  ["esg:tools", "tools"],
  ["esg:unavailable", "unavailable"],
  ["esg:undici", "undici"],
  ["esg:web-crypto", "web-crypto"],
  ["esg:zlib-engine", "zlib-engine"],
]);

/** These have only part of Node's module. The build adds the other exports, which fail when they are used. */
export const PARTIAL: ReadonlySet<string> = new Set(
  [
    "async_hooks",
    "crypto",
    "fs",
    "fs/promises",
    "http",
    "https",
    "module",
    "net",
    "os",
    "perf_hooks",
    "punycode",
    "readline",
    "readline/promises",
    "tty",
    "util",
    "worker_threads",
  ].map((name) => `node:${name}`),
);

/** A built-in of Node's that the library lacks is there all the same, with exports that fail when they are used. */
export function libraryFileOf(id: string): string {
  return `${LIBRARY.get(id) ?? `unavailable-${id.replace("node:", "").replaceAll("/", "-")}`}.js`;
}

export const NODE_MODULES: readonly string[] = [...LIBRARY.keys()].filter((id) => id.startsWith("node:"));

/** The id of a built-in module, whether the sandbox has it or not. As in Node, such a name wins over a package's. */
export function builtinIdOf(specifier: string): string | undefined {
  if (specifier.startsWith("esg:")) return specifier;
  if (!specifier.startsWith("node:") && !isBuiltin(specifier)) return undefined;
  const name = specifier.replace(/^node:/, "");
  if (name === "sys") return "node:util";
  return name === "path/posix" ? "node:path" : `node:${name}`;
}

export function checkInLibrary(id: string): void {
  if (LIBRARY.has(id) || isBuiltin(id)) return;
  throw new EsgError(
    "module-unavailable",
    `"${id}" is not available in the sandbox. Available: ${NODE_MODULES.join(", ")}, and installed packages ` +
      "written in plain JavaScript. For anything else, give the step a tool with --tools.",
  );
}

export function readLibrary(id: string): string {
  checkInLibrary(id);
  try {
    return readFileSync(distPath(`library/${libraryFileOf(id)}`), "utf8");
  } catch (cause) {
    throw new EsgError("module-unavailable", `"${id}" is missing from this copy of esg. Install esg again.`, { cause });
  }
}
