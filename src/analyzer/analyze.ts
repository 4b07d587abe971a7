/** What a step's text shows about the names that it uses. Aliases are invisible here; the sandbox observes those. */
import type { File } from "@babel/types";
import { messageOf } from "../core/errors.ts";
import { findAccesses, type NameAccess } from "./accesses.ts";
import { isBuiltIn } from "./built-ins.ts";
import { parseStep } from "./parse.ts";
import { scanBindings } from "./scan.ts";

/** What running some code may do. Names of built-ins are included, since a program may declare them for itself. */
export interface NameUsage {
  readonly reads: ReadonlySet<string>;
  /** By assignment or mutation. */
  readonly writes: ReadonlySet<string>;
  /** The names that it calls, calls methods on, or passes to a call. */
  readonly calls: ReadonlySet<string>;
}

export interface Analysis {
  /** Free names, anywhere in the step. Built-ins are left out. */
  readonly reads: ReadonlySet<string>;
  /** Names whose earlier value the top-level code is certain to read. Built-ins are included. */
  readonly needs: ReadonlySet<string>;
  /** Names whose earlier value the step or its functions may read. Built-ins are included. */
  readonly inputs: ReadonlySet<string>;
  readonly declares: ReadonlySet<string>;
  /** Names that running the step visibly declares, assigns or mutates. Mutated built-ins are left out. */
  readonly writes: ReadonlySet<string>;
  /** Names that the step declares or assigns, as opposed to mutating their values. */
  readonly binds: ReadonlySet<string>;
  /** The top-level code and its inline callbacks. */
  readonly topLevel: NameUsage;
  /** The bodies of each top-level function, class, or object with methods. */
  readonly functions: ReadonlyMap<string, NameUsage>;
  /** `[b, a]` for `const b = a` and `const b = new a()`: calling `b` or its methods runs the code of `a`. */
  readonly aliases: readonly (readonly [alias: string, original: string])[];
  /** `line` and `column` count from 1. */
  readonly syntaxError?: { readonly message: string; readonly line: number; readonly column: number };
}

const MAX_MEMO_ENTRIES = 20_000;
const MAX_MEMO_CHARS = 16_000_000;
const memo = new Map<string, Analysis>();
let memoChars = 0;

/** Never throws. The result is shared between callers. */
export function analyze(source: string): Analysis {
  const known = memo.get(source);
  if (known) return known;
  const analysis = analyzeAnew(source);
  if (memo.size >= MAX_MEMO_ENTRIES || memoChars + source.length > MAX_MEMO_CHARS) {
    memo.clear();
    memoChars = 0;
  }
  memo.set(source, analysis);
  memoChars += source.length;
  return analysis;
}

function analyzeAnew(source: string): Analysis {
  let file: File;
  try {
    file = parseStep(source);
  } catch (error) {
    // Running out of stack says nothing about whether the code is valid.
    if (!(error instanceof SyntaxError)) return scan(source);
    const { line = 1, column = 0 } = (error as { loc?: { line: number; column: number } }).loc ?? {};
    const message = messageOf(error).replace(/ \(\d+:\d+\)$/, "");
    return { ...scan(source), syntaxError: { message, line, column: column + 1 } };
  }
  try {
    return summarize(findAccesses(file));
  } catch {
    return scan(source);
  }
}

function scan(source: string): Analysis {
  const anywhere = { at: 0, runs: "may", inFunction: false, owner: undefined } as const;
  try {
    const { declares, assigns } = scanBindings(source);
    return summarize([
      ...Array.from(declares, (name): NameAccess => ({ ...anywhere, name, kind: "declare" })),
      ...Array.from(assigns, (name): NameAccess => ({ ...anywhere, name, kind: "assign" })),
    ]);
  } catch {
    // The tokenizer gives up on a literal with millions of escapes.
    return summarize([]);
  }
}

const namesOf = (accesses: readonly NameAccess[]): Set<string> => new Set(accesses.map((access) => access.name));
const isBinding = ({ kind }: NameAccess): boolean => kind === "declare" || kind === "assign";
const isWrite = (access: NameAccess): boolean => isBinding(access) || access.kind === "mutate";

function usageOf(accesses: readonly NameAccess[]): NameUsage {
  return {
    reads: namesOf(accesses.filter(({ kind }) => kind === "read")),
    writes: namesOf(accesses.filter(isWrite)),
    calls: namesOf(accesses.filter(({ kind }) => kind === "call")),
  };
}

/** Tells whether a read comes after one of these bindings of its name. */
function follows(bindings: readonly NameAccess[]): (read: NameAccess) => boolean {
  const first = new Map<string, number>();
  for (const { name, at, runs } of bindings) {
    // A function can be called from anywhere in the step.
    first.set(name, Math.min(runs === "deferred" ? -1 : at, first.get(name) ?? at));
  }
  return ({ name, at, runs }) => {
    const bound = first.get(name);
    return bound !== undefined && (runs === "deferred" || bound <= at);
  };
}

function summarize(accesses: readonly NameAccess[]): Analysis {
  const bodies = Map.groupBy(
    accesses.filter(({ owner }) => owner !== undefined),
    ({ owner }) => owner ?? "",
  );
  const topLevel = accesses.filter(({ runs }) => runs !== "deferred");
  const called = namesOf(topLevel.filter(({ kind }) => kind === "call"));
  for (const name of called) {
    for (const access of bodies.get(name) ?? []) if (access.kind === "call") called.add(access.name);
  }
  const running = topLevel.concat([...called].flatMap((name) => bodies.get(name) ?? []));

  const reads = accesses.filter(({ kind }) => kind === "read");
  const bindings = accesses.filter(isBinding);
  const declarations = bindings.filter(({ kind }) => kind === "declare");
  const isDeclared = follows(declarations);
  const mayBeOwn = follows(bindings);
  const isOwn = follows(bindings.filter(({ runs, kind }) => runs === "certain" || kind === "declare"));
  const binds = namesOf(running.filter(isBinding));
  return {
    reads: namesOf(reads.filter((read) => !isBuiltIn(read.name) && !isDeclared(read))),
    needs: namesOf(reads.filter((read) => read.runs === "certain" && !mayBeOwn(read))),
    inputs: namesOf(reads.filter((read) => !isOwn(read))),
    declares: namesOf(declarations),
    writes: namesOf(running.filter((access) => isBinding(access) || (isWrite(access) && !isBuiltIn(access.name)))),
    binds,
    topLevel: usageOf(topLevel),
    functions: new Map(Array.from(bodies, ([name, body]) => [name, usageOf(body)])),
    aliases: reads.flatMap(({ heir, name }) => (heir === undefined ? [] : [[heir, name] as const])),
  };
}
