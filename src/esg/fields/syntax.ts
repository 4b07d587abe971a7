/** Parses a step or a stored function, and tells what can be known of its names and values without running it. */
import type { AnyNode, Identifier, Program } from "acorn";
import { analyze, type Reference, type Variable } from "eslint-scope";
import { KEYS } from "eslint-visitor-keys";
import type { FunctionCode } from "../../executor/code.ts";
import { parseScript, parseStep } from "../../executor/compiler/parse.ts";
import { unwrap } from "../../executor/compiler/top-level.ts";

/** A "new" value is a primitive, or a plain object or array that this very code made. A "text" is a fixed string. */
type ValueKind = "number" | "new" | "text";

export function childrenOf(node: AnyNode): AnyNode[] {
  const fields = node as unknown as Record<string, AnyNode | (AnyNode | null)[] | null | undefined>;
  return (KEYS[node.type] ?? []).flatMap((key) => fields[key]).filter((child) => !!child);
}

export class CodeSyntax {
  readonly program: Program;
  /** The globals that were taken to be built-ins. */
  readonly assumedBuiltIn = new Set<string>();
  /** The step's top-level constants that were taken to hide no earlier variable. */
  readonly assumedOwn = new Set<string>();
  readonly #captures: readonly string[];
  readonly #strictParts: AnyNode[];
  readonly #references = new Map<unknown, Reference>();
  /** What each plain declaration or assignment gives to the identifier on its left. */
  readonly #assigned = new Map<unknown, AnyNode>();
  /** Sloppy mode lifts a function out of its block, which the scopes do not show. */
  readonly #functionNames = new Set<string>();

  static ofStep(source: string): CodeSyntax {
    const { program } = parseStep(source);
    const body = program.body.flatMap((statement) => unwrap(statement) ?? []);
    return new CodeSyntax({ ...program, body } as Program, [], false);
  }

  static ofFunction({ text, head, form, async, generator, captures, strict }: FunctionCode): CodeSyntax {
    const modifiers = `${async ? "async " : ""}${form === "function" ? "function" : ""}${generator ? "*" : ""}`;
    const rest = text.slice(head);
    const source = form === "method" ? `({${modifiers}m${rest}})` : `(${form === "function" ? modifiers : ""}${rest})`;
    return new CodeSyntax(parseScript(source), captures, strict);
  }

  private constructor(program: Program, captures: readonly string[], isStrict: boolean) {
    this.program = program;
    this.#captures = captures;
    this.#strictParts = isStrict ? [program] : [];
    const options = { ecmaVersion: 2026, optimistic: true, ignoreEval: true, childVisitorKeys: KEYS };
    for (const scope of analyze(program as never, options as never).scopes)
      for (const reference of scope.references) this.#references.set(reference.identifier, reference);
    const nodes: AnyNode[] = [program];
    for (const node of nodes) {
      // Sloppy mode allows `for (var key = 0 in object)`.
      if (node.type === "ForInStatement" && node.left.type === "VariableDeclaration")
        this.#assigned.set(node.left.declarations[0]?.id, node);
      else if (node.type === "VariableDeclarator" && node.init && !this.#assigned.has(node.id))
        this.#assigned.set(node.id, node.init);
      else if (node.type === "UpdateExpression") this.#assigned.set(node.argument, node);
      else if (node.type === "AssignmentExpression") this.#assigned.set(node.left, node.right);
      else if (node.type === "FunctionDeclaration" && node.id) this.#functionNames.add(node.id.name);
      else if (node.type === "ClassBody") this.#strictParts.push(node);
      for (const child of childrenOf(node)) nodes.push(child);
    }
  }

  /** Whether the node is known to be in strict code. A directive is not looked for. */
  isStrictAt(node: AnyNode): boolean {
    return this.#strictParts.some(({ start, end }) => start <= node.start && node.end <= end);
  }

  /** Whether the identifier may mean a top-level name. */
  isTopLevel(identifier: Identifier): boolean {
    const reference = this.#references.get(identifier);
    return !!reference && !reference.resolved?.scope.upper && !this.#captures.includes(identifier.name);
  }

  /** The name, if the node is a top-level name that this code does not declare. */
  freeNameOf(node: AnyNode): string | undefined {
    if (node.type !== "Identifier" || !this.isTopLevel(node) || this.#functionNames.has(node.name)) return undefined;
    return this.#references.get(node)?.resolved ? undefined : node.name;
  }

  /** "Math.floor", if the node names a member of a global. The caller adds the global to `assumedBuiltIn`. */
  memberOf(node: AnyNode): [global: string, member: string] | undefined {
    if (node.type !== "MemberExpression" || node.computed || node.property.type !== "Identifier") return undefined;
    const global = this.freeNameOf(node.object);
    return global === undefined ? undefined : [global, node.property.name];
  }

  isNumber(node: AnyNode): boolean {
    return this.#is("number", node, new Set(), []);
  }

  isNew(node: AnyNode): boolean {
    return this.#is("new", node, new Set(), []);
  }

  /** The strings that the node can give, if they are all written in the code. */
  textsOf(node: AnyNode): string[] | undefined {
    const texts: string[] = [];
    return this.#is("text", node, new Set(), texts) ? texts : undefined;
  }

  /** One part that is not of the kind decides the whole question, so a variable that is met again can be passed. */
  #is(kind: ValueKind, node: AnyNode, seen: Set<Variable>, texts: string[]): boolean {
    const is = (part: AnyNode): boolean => this.#is(kind, part, seen, texts);
    switch (node.type) {
      case "Identifier":
        return this.#valuesOf(node, seen, kind !== "text")?.every(is) ?? false;
      case "ConditionalExpression":
        return is(node.consequent) && is(node.alternate);
      case "LogicalExpression":
        return is(node.left) && is(node.right);
      case "Literal":
        if (kind === "text") return typeof node.value === "string" && texts.push(node.value) > 0;
        return kind === "new" ? !node.regex : typeof node.value === "number";
      case "ObjectExpression":
      case "ArrayExpression":
      case "TemplateLiteral":
        return kind === "new";
      case "UpdateExpression":
        return kind !== "text";
      case "UnaryExpression":
        return kind === "new" || (kind === "number" && /^[-+~]$/.test(node.operator));
      case "BinaryExpression":
        if (kind !== "number") return kind === "new";
        return node.operator === "+"
          ? is(node.left) && is(node.right)
          : /^(?:[-*/%|&^]|\*\*|<<|>>>?)$/.test(node.operator);
      case "CallExpression":
        return kind !== "text" && this.#gives(kind, node);
      default:
        return false;
    }
  }

  #gives(kind: ValueKind, { callee, arguments: given }: Extract<AnyNode, { type: "CallExpression" }>): boolean {
    const [global, member] = this.memberOf(callee) ?? [];
    const isOfMath = global === "Math" && member !== undefined && Object.hasOwn(Math, member);
    const makes =
      (global === "Object" && /^(?:create|fromEntries|groupBy)$/.test(member ?? "")) ||
      (global === "JSON" && member === "parse" && given.length === 1 && given[0]?.type !== "SpreadElement");
    if (!isOfMath && !(makes && kind === "new")) return false;
    this.assumedBuiltIn.add(global as string);
    return true;
  }

  /** All that is ever assigned to a variable, if that can be listed. Other steps' code can assign to a top-level `let`. */
  #valuesOf(identifier: Identifier, seen: Set<Variable>, mayChange: boolean): AnyNode[] | undefined {
    const variable = this.#references.get(identifier)?.resolved;
    if (!variable || variable.defs.length === 0 || this.#functionNames.has(variable.name)) return undefined;
    if (seen.has(variable)) return [];
    seen.add(variable);
    const mustBeConstant = !mayChange || !variable.scope.upper;
    if (!variable.defs.every((made) => made.type === "Variable" && (!mustBeConstant || made.parent.kind === "const")))
      return undefined;
    if (!variable.scope.upper) this.assumedOwn.add(variable.name);
    const writes = variable.references.filter((reference) => reference.isWrite());
    const values = writes.map((reference) => this.#assigned.get(reference.identifier));
    return values.every((value) => !!value) ? values : undefined;
  }
}
