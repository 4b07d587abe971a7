/** Resolves each identifier, and decides which captured variables can still change once their function has returned. */
import type { AnyNode, Identifier, Node, Program } from "acorn";
import { analyze, type Reference, type Scope, type Variable } from "eslint-scope";
import { KEYS } from "eslint-visitor-keys";
import { LAZY_GLOBALS } from "../../core/globals.ts";
import { type FunctionCode, HOT_GLOBALS } from "../code.ts";

export interface Local {
  readonly name: string;
  /** The node whose scope declares it. Absent for a capture of the function that is being restored. */
  readonly block?: AnyNode;
  /** A function expression's own name, which lives just outside the function. */
  readonly ownName?: boolean;
  /** Closures share it through a cell, because it can change after they are made. */
  readonly cell: boolean;
  /** Assigning to it throws or is ignored, which a copy would not do. */
  readonly constant?: boolean;
  /** The variable that holds its cell, and the range in which that is in scope. Set when the walk declares it. */
  token?: { name: string; start: number; end: number };
  /** Its name in the compiled text, where that differs. */
  alias?: string;
}

export type Resolution =
  | { kind: "local"; local: Local; write: boolean }
  | { kind: "top-level"; write: boolean }
  /** Only the running code can tell: `with`, a direct `eval`, or a function that sloppy mode lifts out of its block. */
  | { kind: "dynamic"; local?: Local };

export class Bindings {
  readonly #references = new Map<Node, Reference>();
  readonly #locals = new Map<Variable, Local>();
  readonly #outer = new Map<string, Local>();
  readonly #scopes = new Map<Node, Scope[]>();
  /** Function scopes that a direct `eval` can read and write. */
  readonly #open = new Set<Scope>();
  readonly #lifted = new Map<Scope, Set<string>>();
  /** The function scopes to which a direct `eval` can add variables. */
  readonly #extensible = new Set<Scope>();
  readonly #dynamic: boolean;
  readonly #isModule: boolean;

  constructor(program: Program, strict: boolean, restored?: FunctionCode, isModule = false) {
    this.#isModule = isModule;
    const options = {
      ecmaVersion: 2026,
      optimistic: true,
      ignoreEval: true,
      impliedStrict: strict,
      childVisitorKeys: KEYS,
    };
    const { scopes } = analyze(program as never, options as never);
    for (const name of restored?.captures ?? [])
      this.#outer.set(name, { name, cell: !!restored?.cells.includes(name) });
    for (const scope of scopes) {
      const block = scope.block as unknown as Node;
      this.#scopes.set(block, [...(this.#scopes.get(block) ?? []), scope]);
      for (const reference of scope.references) {
        this.#references.set(reference.identifier as unknown as Node, reference);
        if (reference.identifier.name !== "eval") continue;
        if (!scope.isStrict) this.#extensible.add(scope.variableScope);
        for (let open: Scope | null = scope; open?.upper; open = open.upper) this.#open.add(open);
      }
      if (scope.isStrict || scope === scope.variableScope) continue;
      for (const variable of scope.variables) {
        if (!isLifted(variable)) continue;
        this.#lifted.set(
          scope.variableScope,
          (this.#lifted.get(scope.variableScope) ?? new Set<string>()).add(variable.name),
        );
      }
    }
    this.#dynamic = this.#open.size > 0 || this.#lifted.size > 0 || scopes.some((scope) => scope.type === "with");
  }

  /** Undefined for an identifier that is not a reference, such as a label or a declaration without a value. */
  resolve(identifier: Identifier): Resolution | undefined {
    const reference = this.#references.get(identifier);
    if (!reference) return undefined;
    const variable = reference.resolved?.scope.upper ? reference.resolved : undefined;
    const local = variable ? this.localOf(variable) : this.#outer.get(identifier.name);
    if (this.#dynamic) {
      // A name that is left to the running code could meet a step's, so a module leaves as few as it can.
      const { name } = identifier;
      const isFree = this.#isModule && !local && name !== "eval";
      const isOpen = (scope: Scope): boolean =>
        isFree ? this.#extensible.has(scope) && !isKnownGlobal(name) : this.#open.has(scope);
      for (let scope: Scope | null = reference.from; scope?.upper; scope = scope.upper) {
        if (isOpen(scope) && (scope.type === "function" || scope === variable?.scope))
          return { kind: "dynamic", local };
        if (scope === variable?.scope) break;
        if (scope.type === "with" || this.#lifted.get(scope)?.has(identifier.name)) return { kind: "dynamic", local };
      }
    }
    return local
      ? { kind: "local", local, write: reference.isWrite() }
      : { kind: "top-level", write: reference.isWrite() };
  }

  /** Whether no local variable is in scope at the identifier. */
  isAtTop(identifier: Identifier): boolean {
    for (let scope = this.#references.get(identifier)?.from; scope?.upper; scope = scope.upper) {
      if (scope.variables.length > 0 || (scope.type !== "block" && scope.type !== "switch")) return false;
    }
    return true;
  }

  /** The variables that `node`'s own scopes declare. */
  declaredBy(node: Node): Variable[] {
    return (this.#scopes.get(node) ?? [])
      .filter((scope) => scope.type !== "function-expression-name")
      .flatMap((scope) => scope.variables);
  }

  isStrict(node: Node): boolean {
    return this.#scopes.get(node)?.at(-1)?.isStrict ?? false;
  }

  /** The sloppy-mode functions in top-level blocks, which also become top-level names. */
  *liftedToTop(): Iterable<Variable> {
    for (const scopes of this.#scopes.values()) {
      for (const scope of scopes) {
        if (scope.upper && !scope.variableScope.upper && !scope.isStrict)
          yield* scope.variables.filter((variable) => isLifted(variable) && !isHemmedIn(variable));
      }
    }
  }

  localOf(variable: Variable): Local {
    let local = this.#locals.get(variable);
    if (!local) {
      const { scope, name } = variable;
      const ownName = scope.type === "function-expression-name";
      const [definition] = variable.defs;
      const constant =
        ownName ||
        scope.type === "class" ||
        (definition?.type === "Variable" && !/^(?:var|let)$/.test(definition.parent.kind));
      local = {
        name,
        block: scope.block as unknown as AnyNode,
        ownName,
        constant,
        cell: !constant && canChange(variable),
      };
      this.#locals.set(variable, local);
    }
    return local;
  }
}

const isKnownGlobal = (name: string): boolean =>
  HOT_GLOBALS.has(name) ||
  Object.hasOwn(LAZY_GLOBALS, name) ||
  /^(?:globalThis|global|window|self|document|define)$/.test(name);

function isLifted(variable: Variable): boolean {
  return variable.defs.some(
    ({ type, node }) =>
      type === "FunctionName" && node.type === "FunctionDeclaration" && !node.async && !node.generator,
  );
}

/** A function stays in its block if a block around that declares its name. */
function isHemmedIn({ scope, name }: Variable): boolean {
  for (let outer = scope.upper; outer?.upper; outer = outer.upper)
    if (outer.type !== "catch" && outer.set.has(name)) return true;
  return false;
}

/** State is captured between steps, when a variable can be written only by a closure or by a function that is suspended. */
function canChange(variable: Variable): boolean {
  const owner = variable.scope.variableScope;
  const { async, generator } = owner.block as { async?: boolean; generator?: boolean };
  const isLet = variable.defs.some((definition) => definition.type === "Variable" && definition.parent.kind === "let");
  let captured = false;
  let written = false;
  for (const reference of variable.references) {
    const inClosure = reference.from.variableScope !== owner;
    captured ||= inClosure;
    written ||= reference.isWrite() && (inClosure || (!!(async || generator) && !(isLet && reference.init)));
  }
  return captured && written;
}
