/** Which objects a piece of code may change, as far as its text shows. */
import type { AnyNode, CallExpression, Identifier, NewExpression } from "acorn";
import type { Reference } from "eslint-scope";

export interface ScopedTree {
  readonly nodes: readonly AnyNode[];
  parentOf(node: AnyNode): AnyNode | undefined;
  referenceOf(identifier: Identifier): Reference | undefined;
}

const words = (text: string): ReadonlySet<string> => new Set(text.split(/\s+/));

const MUTATING_METHODS = words(`push pop shift unshift splice sort reverse fill copyWithin add set delete clear append
  next return throw exec test resize transfer getOrInsert getOrInsertComputed __defineGetter__ __defineSetter__`);
const DATE_OR_VIEW_SETTER = /^(?:set|write|swap)(?:[A-Z]|\d)/;
/** They change their first argument. */
const MUTATING_FUNCTIONS = words(`assign defineProperty defineProperties setPrototypeOf freeze seal preventExtensions
  deleteProperty getRandomValues`);
/** They give a new object, whose items may be old ones. */
const COPYING_METHODS =
  words(`map filter slice concat flat flatMap toSorted toReversed toSpliced with split from of keys
  values entries fromEntries groupBy`);
/** They give their receiver. */
const CHAINING_METHODS = words("sort reverse fill add set");
/** They give data that holds nothing old. */
const PARSING_FUNCTIONS = words("json parse structuredClone");
/** What they make may be a view of their argument, so that a change to it changes an old object. */
const VIEW_MAKERS = /^(?:\w+Array|DataView|Buffer|Proxy|Object)$/;
const MAX_DEPTH = 12;

export function propertyOf(node: AnyNode): string | undefined {
  if (node.type !== "MemberExpression") return undefined;
  if (node.property.type === "Literal") return String(node.property.value);
  return !node.computed && "name" in node.property ? node.property.name : undefined;
}

export class Mutations {
  /** It may change an object that it has not made itself. */
  mayMutate = false;
  /** The free names whose values it can be seen to change. */
  readonly mutated = new Set<string>();
  readonly #tree: ScopedTree;

  constructor(tree: ScopedTree) {
    this.#tree = tree;
    for (const node of tree.nodes) {
      if (node.type !== "MemberExpression" || isTool(node)) continue;
      const parent = tree.parentOf(node) as AnyNode;
      const call = parent.type === "CallExpression" && parent.callee === node ? parent : undefined;
      const method = propertyOf(node);
      const isOfReflect = node.object.type === "Identifier" && node.object.name === "Reflect";
      if (this.#isStoredTo(node)) this.#note(node.object);
      else if (method === undefined) this.mayMutate ||= call !== undefined;
      else if (MUTATING_FUNCTIONS.has(method) || isOfReflect) this.#note(call?.arguments[0]);
      else if (MUTATING_METHODS.has(method) || DATE_OR_VIEW_SETTER.test(method)) {
        // `page.next` is mostly data, whereas `list.push.apply` is a method.
        if (call) this.#note(node.object, method === "test" || method === "exec");
        else this.mayMutate ||= /^(?:call|apply|bind)$/.test(propertyOf(parent) ?? "");
      }
    }
  }

  #note(holder: AnyNode | undefined, isUnlikely = false): void {
    if (holder && this.#isNew(holder, 0)) return;
    this.mayMutate = true;
    const source = holder && !isUnlikely ? this.#findSource(holder, 0) : undefined;
    if (source !== undefined) this.mutated.add(source);
  }

  #isStoredTo(node: AnyNode): boolean {
    const parent = this.#tree.parentOf(node);
    switch (parent?.type) {
      case "AssignmentExpression":
      case "AssignmentPattern":
      case "ForInStatement":
      case "ForOfStatement":
        return parent.left === node;
      case "UnaryExpression":
        return parent.operator === "delete";
      case "Property":
        return parent.value === node && this.#tree.parentOf(parent)?.type === "ObjectPattern";
      case "ChainExpression":
        return this.#isStoredTo(parent);
      default:
        return /^(?:UpdateExpression|ArrayPattern|RestElement)$/.test(parent?.type ?? "");
    }
  }

  /** Whether this code made the object. With `isDeep`, also all that it holds. */
  #isNew(node: AnyNode, depth: number, isDeep = false): boolean {
    if (depth > MAX_DEPTH) return false;
    switch (node.type) {
      case "ArrayExpression":
      case "ObjectExpression":
      case "Literal":
        return !isDeep;
      case "NewExpression":
        return !isDeep && this.#holdsItsOwn(node.callee, node, depth);
      case "ThisExpression":
        return !isDeep && this.#isInConstructor(node);
      case "AwaitExpression":
        return this.#isNew(node.argument, depth + 1, isDeep);
      case "MemberExpression":
        return this.#isNew(node.object, depth + 1, true);
      case "CallExpression":
        return this.#givesNew(node, depth, isDeep);
      case "Identifier": {
        const variable = this.#tree.referenceOf(node)?.resolved;
        if (!variable?.defs.every(({ type }) => type === "Variable")) return false;
        const writes = variable.references.filter((reference) => reference.isWrite());
        const isNew = ({ writeExpr, partial }: Reference & { partial?: boolean }): boolean =>
          !!writeExpr && this.#isNew(writeExpr as AnyNode, depth + 4, isDeep || partial);
        return writes.length > 0 && writes.every(isNew);
      }
      default:
        return false;
    }
  }

  #holdsItsOwn(maker: AnyNode, { arguments: [first] }: CallExpression | NewExpression, depth: number): boolean {
    return maker.type !== "Identifier" || !VIEW_MAKERS.test(maker.name) || !first || this.#isNew(first, depth + 1);
  }

  #givesNew(call: CallExpression, depth: number, isDeep: boolean): boolean {
    const { callee } = call;
    const name = (callee.type === "Identifier" ? callee.name : propertyOf(callee)) ?? "";
    if (PARSING_FUNCTIONS.has(name) || isTool(callee)) return true;
    if (isDeep || callee.type !== "MemberExpression") return false;
    if (callee.object.type === "Identifier" && callee.object.name === "Buffer")
      return this.#holdsItsOwn(callee.object, call, depth);
    return COPYING_METHODS.has(name) || (CHAINING_METHODS.has(name) && this.#isNew(callee.object, depth + 1));
  }

  #isInConstructor(node: AnyNode): boolean {
    let outer = this.#tree.parentOf(node);
    while (outer && outer.type !== "FunctionExpression" && outer.type !== "FunctionDeclaration")
      outer = this.#tree.parentOf(outer);
    const method = outer && this.#tree.parentOf(outer);
    return method?.type === "MethodDefinition" && method.kind === "constructor";
  }

  /** The free name that the object comes from, through members, local variables, loops and callbacks. */
  #findSource(node: AnyNode | undefined, depth: number): string | undefined {
    if (!node || depth > MAX_DEPTH) return undefined;
    const follow = (next: AnyNode | undefined): string | undefined => this.#findSource(next, depth + 1);
    if (node.type === "MemberExpression") return follow(node.object);
    if (node.type === "ChainExpression") return follow(node.expression);
    if (node.type === "CallExpression") return propertyOf(node.callee) === "map" ? undefined : follow(inputOf(node));
    if (node.type !== "Identifier") return undefined;
    const variable = this.#tree.referenceOf(node)?.resolved;
    if (!variable) return node.name;
    const [definition] = variable.defs;
    if (definition?.type !== "Parameter")
      return follow(variable.references.find((reference) => reference.isWrite())?.writeExpr as AnyNode | undefined);
    const call = this.#tree.parentOf(definition.node as AnyNode);
    return call?.type === "CallExpression" && call.callee !== definition.node ? follow(inputOf(call)) : undefined;
  }
}

/** A tool may have any name, and is given only copies. */
function isTool(node: AnyNode): boolean {
  return node.type === "MemberExpression" ? isTool(node.object) : node.type === "Identifier" && node.name === "tools";
}

/** What a method works on: its receiver, or for one such as `Object.values`, its first argument. */
function inputOf({ callee, arguments: [first] }: CallExpression): AnyNode | undefined {
  if (callee.type !== "MemberExpression") return undefined;
  return callee.object.type === "Identifier" && /^[A-Z][a-z]/.test(callee.object.name) ? first : callee.object;
}
