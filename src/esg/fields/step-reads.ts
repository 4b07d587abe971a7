/** What a step can have read: the sum of what its own text can, and the text of each function that it can reach. */
import type { FunctionCode } from "../../executor/code.ts";
import { IMPLICIT_FIELDS, LOCALE_FIELDS, PROTOCOL_FIELDS } from "./built-ins.ts";
import { type CodeReads, type CodeTrait, type FieldPath, findCodeReads } from "./code-reads.ts";
import { CodeSyntax } from "./syntax.ts";
import { Unsure } from "./unsure.ts";

/** The paths that start at one value. If the code takes hold of the value itself, the longer ones add nothing. */
export class PathTree {
  isTaken = false;
  readonly below = new Map<string, PathTree>();

  /** Returns whether that adds anything. */
  add(path: FieldPath): boolean {
    let tree: PathTree = this;
    for (const key of path) {
      if (tree.isTaken) return false;
      if (!tree.below.has(key)) tree.below.set(key, new PathTree());
      tree = tree.below.get(key) as PathTree;
    }
    const isNew = !tree.isTaken;
    tree.isTaken = true;
    return isNew;
  }
}

const MAX_KEPT = 2_000;
/** By a step's source or a function's id. */
const kept = new Map<string, CodeReads>();

function readsOf(key: string, parse: () => CodeSyntax): CodeReads {
  let reads = kept.get(key);
  if (reads) return reads;
  try {
    reads = findCodeReads(parse());
  } catch (error) {
    // Code may be nested too deeply for the stack, or parse only inside the code that held it.
    throw new Unsure("code that cannot be analysed", { cause: error });
  }
  if (kept.size >= MAX_KEPT) kept.clear();
  kept.set(key, reads);
  return reads;
}

export class StepReads {
  /** The first key of each path is a top-level name. */
  readonly paths = new PathTree();
  readonly fields = new Set(IMPLICIT_FIELDS);
  readonly indexed = new Set<string>();
  readonly calledOnThis = new Set<string>();
  readonly traits = new Set<CodeTrait>();
  readonly assumedBuiltIn = new Set<string>();
  readonly assumedOwn = new Set<string>();
  readonly #functions = new Set<string>();
  #pathCount = 0;

  constructor(source: string) {
    this.#add(readsOf(`step ${source}`, () => CodeSyntax.ofStep(source)));
  }

  /** A number that grows whenever the step turns out to read more. */
  get extent(): number {
    const sets = [this.fields, this.indexed, this.calledOnThis, this.traits, this.assumedBuiltIn];
    return sets.reduce((sum, { size }) => sum + size, this.#pathCount);
  }

  get readsAnyField(): boolean {
    const { traits } = this;
    return traits.has("any-field") || (traits.has("computes-keys") && traits.has("names-wide-method"));
  }

  /** A module sees none of the steps' variables, so it adds no path. */
  addFunction(code: FunctionCode): void {
    if (code.module) this.traits.add("any-field");
    if (code.module || this.#functions.has(code.id)) return;
    this.#functions.add(code.id);
    this.#add(readsOf(code.id, () => CodeSyntax.ofFunction(code)));
  }

  addPath(path: FieldPath): void {
    if (this.paths.add(path)) this.#pathCount++;
  }

  addFields(fields: Iterable<string>): void {
    for (const field of fields) this.fields.add(field);
  }

  #add(reads: CodeReads): void {
    for (const path of reads.paths) this.addPath(path);
    for (const set of ["fields", "indexed", "calledOnThis", "traits", "assumedBuiltIn", "assumedOwn"] as const)
      for (const item of reads[set]) this[set].add(item as CodeTrait);
    if (!reads.traits.has("computes-keys")) return;
    // The key may name any method that the object inherits.
    this.traits.add("lists-keys");
    for (const fields of [PROTOCOL_FIELDS, LOCALE_FIELDS]) this.addFields(fields);
  }
}
