/**
 * The modules that can be loaded ahead of a step, each as a result of its own. Two steps that use a package then do not
 * depend on each other, and editing one does not load the package again. Any other import is loaded by its step.
 */
import { LAZY_GLOBALS } from "../core/globals.ts";
import { isHidden } from "../core/state.ts";
import type { Step } from "../core/step.ts";
import type { StepRecord } from "./record.ts";
import type { Timeline } from "./timeline.ts";

export const PRELUDE_PREFIX = "@import:";

const NAMES = String.raw`[\w$\s{},*:]{1,2000}`;
const SPECIFIER = String.raw`["']([^"'\\\n]+)["']`;
/** Only imports that come before any other code, since a module may read what that code writes. */
const LEADING = new RegExp(
  String.raw`\s+|;|//.*|/\*[^]*?\*/|import\b(?!\s*type\b)(?:${NAMES}\bfrom)?\s*${SPECIFIER}|(?:const|let|var)\b${NAMES}=\s*require\(${SPECIFIER}\)(?=[ \t]*(?:;|\n(?!\s*[.([${"`"}])|$))`,
  "gy",
);
const LAZY = new RegExp(String.raw`(?<![\w$.])(?:${Object.keys(LAZY_GLOBALS).join("|")})(?![\w$])`, "g");

/** The modules to load, each with the name of the global that would load it, if there is one. */
type Wanted = readonly (readonly [specifier: string, global?: string])[];
const wanted = new WeakMap<Step, Wanted>();

function findWanted({ source }: Step): Wanted {
  const imports = [...source.matchAll(LEADING)].flatMap(([, imported, required]): Wanted => {
    if (imported) return [[imported]];
    return required ? [[required, "require"]] : [];
  });
  const globals = [...new Set(source.match(LAZY))].map((name) => [LAZY_GLOBALS[name]?.[0] as string, name] as const);
  return [...globals, ...imports];
}

/**
 * Yields the next prelude after the previous one has been applied. It stops at one that failed, to keep the order of
 * loading.
 */
export function* preludesOf(step: Step, timeline: Timeline): Generator<Step> {
  for (const [specifier, global] of wantedBy(step)) {
    if (global && timeline.bound(global)) continue;
    // A package may have one build for `require` and another for `import`.
    const isRequired = global === "require" && !specifier.startsWith("node:");
    const quoted = JSON.stringify(specifier);
    const key = PRELUDE_PREFIX + (isRequired ? `require:${specifier}` : specifier);
    const source = isRequired ? `void require(${quoted})` : `import ${quoted}`;
    if (!timeline.preludeStatus(key)) yield { id: step.id, key, source };
    if (timeline.preludeStatus(key) !== "ok") return;
  }
}

export function wantedBy(step: Step): Wanted {
  if (!wanted.has(step)) wanted.set(step, findWanted(step));
  return wanted.get(step) as Wanted;
}

/** Whether loading the module had no effect that a step could observe. */
export function isInvisible({ status, stdout, names, changes, tape }: StepRecord): boolean {
  return (
    status === "ok" &&
    stdout === "" &&
    names.every(([key]) => isHidden(key) && key !== "@console") &&
    changes.every(({ born }) => born) &&
    (tape?.calls ?? []).every(({ kind }) => isLoading(kind))
  );
}

export const isLoading = (kind: string): boolean =>
  kind.startsWith("module-") || kind === "tool-names" || kind === "fact";
