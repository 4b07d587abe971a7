/** A split script's syntax tree, indexed for questions about several statements. Names are matched by spelling, not by scope. */
import type { Node } from "@babel/types";
import { babel } from "../analyzer/parser-packages.ts";

const FUNCTIONS =
  /^(?:Function(?:Declaration|Expression)|ArrowFunctionExpression|(?:Object|Class|ClassPrivate)Method)$/;

export const isFunction = (node: Node | undefined): boolean => FUNCTIONS.test(node?.type ?? "");
export const isCall = (node: Node | undefined): node is Node & { callee: Node; arguments: Node[] } =>
  !!node && "callee" in node;

/** The names along a chain such as `a.b().c`, from its root. */
export function pathOf(start: Node): string[] {
  const names: string[] = [];
  for (let node: Node | undefined = start; node; ) {
    const named = "property" in node && !("computed" in node && node.computed) ? node.property : node;
    if (named.type === "Identifier") names.push(named.name);
    node = "object" in node ? (node.object ?? undefined) : isCall(node) ? node.callee : undefined;
  }
  return names.reverse();
}

interface NodeSurroundings {
  readonly parent: Node | undefined;
  /** The position of its top-level statement. */
  readonly index: number;
  /** The innermost function around it. */
  readonly owner: Node | undefined;
  /** It is in a function that its statement only defines. */
  readonly isDeferred: boolean;
  readonly isInCall: boolean;
}

export class ScriptTree {
  readonly statements: readonly Node[];
  readonly #places = new Map<Node, NodeSurroundings>();
  readonly #uses = new Map<string, Node[]>();

  /** It uses no recursion, as a long chain of calls is a very deep tree. */
  constructor(statements: readonly Node[]) {
    this.statements = statements;
    for (const [index, node] of statements.entries())
      this.#places.set(node, { parent: undefined, index, owner: undefined, isDeferred: false, isInCall: false });
    const { VISITOR_KEYS, isReferenced } = babel.types;
    for (const [node, { parent, index, owner, isDeferred, isInCall }] of this.#places) {
      if (node.type === "Identifier" && parent && isReferenced(node, parent)) {
        if (!this.#uses.has(node.name)) this.#uses.set(node.name, []);
        this.#uses.get(node.name)?.push(node);
      }
      const inner = {
        parent: node,
        index,
        owner: isFunction(node) ? node : owner,
        isDeferred: isDeferred || (isFunction(node) && !isInCall && this.namesOf(index).length > 0),
        isInCall: isInCall || isCall(node),
      };
      for (const key of VISITOR_KEYS[node.type] ?? []) {
        const children = [(node as unknown as Record<string, Node | (Node | null)[] | null>)[key]].flat();
        for (const child of children) if (child) this.#places.set(child, inner);
      }
    }
  }

  get nodes(): Iterable<Node> {
    return this.#places.keys();
  }

  placeOf(node: Node): NodeSurroundings {
    return this.#places.get(node) as NodeSurroundings;
  }

  /** Where a name is read. */
  usesOf(name: string): readonly Node[] {
    return this.#uses.get(name) ?? [];
  }

  /** What holds the node, from the inside out. */
  *ancestorsOf(node: Node): Generator<Node> {
    for (let { parent } = this.placeOf(node); parent; { parent } = this.placeOf(parent)) yield parent;
  }

  /** The names that a statement declares, or the one that it assigns to or into. */
  namesOf(index: number): string[] {
    const node = this.statements[index] as Node;
    if (node.type !== "ExpressionStatement") return Object.keys(babel.types.getOuterBindingIdentifiers(node));
    return node.expression.type === "AssignmentExpression" ? pathOf(node.expression.left).slice(0, 1) : [];
  }

  /** The statements that may run this code: its own, or else those that use what that defines, and so on. */
  findRunners(nodes: Iterable<Node>): Set<number> {
    const runners = new Set<number>();
    const definers = new Set<number>();
    const reached = new Set(nodes);
    for (const node of reached) {
      const { index, isDeferred } = this.placeOf(node);
      if (!isDeferred) runners.add(index);
      else if (!definers.has(index)) {
        definers.add(index);
        for (const name of this.namesOf(index)) for (const use of this.usesOf(name)) reached.add(use);
      }
    }
    return runners;
  }
}
