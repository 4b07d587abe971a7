/** When a piece of a step runs, from what encloses it. */
import type { NodePath } from "@babel/traverse";
import type { Node } from "@babel/types";

export interface Timing {
  /** "deferred" code is in a function that is only defined here. A callback written inline "may" run. */
  readonly runs: "certain" | "may" | "deferred";
  readonly inFunction: boolean;
  /** What the function, class or object around deferred code is assigned to or declared as. */
  readonly holder?: NodePath;
}

const WRAPPERS = new Set([
  "TSAsExpression",
  "TSSatisfiesExpression",
  "TSNonNullExpression",
  "TSTypeAssertion",
  "TSInstantiationExpression",
]);
const CALLS = new Set(["CallExpression", "OptionalCallExpression", "NewExpression"]);
const CONTAINERS = new Set(["ObjectExpression", "ObjectProperty", "ArrayExpression", "ClassBody", "ClassExpression"]);

/** For each kind of node, the children that may be skipped. */
const CONDITIONAL: Partial<Record<Node["type"], readonly string[]>> = {
  IfStatement: ["consequent", "alternate"],
  ConditionalExpression: ["consequent", "alternate"],
  LogicalExpression: ["right"],
  SwitchStatement: ["cases"],
  TryStatement: ["block", "handler", "finalizer"],
  ForStatement: ["update", "body"],
  ForInStatement: ["left", "body"],
  ForOfStatement: ["left", "body"],
  WhileStatement: ["body"],
  DoWhileStatement: ["body", "test"],
  LabeledStatement: ["body"],
  WithStatement: ["body"],
  AssignmentPattern: ["right"],
  OptionalCallExpression: ["arguments"],
  OptionalMemberExpression: ["property"],
};

export function isCall(node: Node): boolean {
  return CALLS.has(node.type);
}

/** The expression together with the type assertions around it. */
export function withAssertions(path: NodePath): NodePath {
  let outer = path;
  while (outer.parentPath && WRAPPERS.has(outer.parent.type)) outer = outer.parentPath;
  return outer;
}

export function isAssertion(node: Node): boolean {
  return WRAPPERS.has(node.type);
}

export function isLogicalAssignment(node: Node): boolean {
  return node.type === "AssignmentExpression" && ["||=", "&&=", "??="].includes(node.operator);
}

function isInstanceField(node: Node): boolean {
  return /^Class(?:Private|Accessor)?Property$/.test(node.type) && "static" in node && !node.static;
}

function findHolder(definition: NodePath): NodePath | undefined {
  let path = definition;
  while (path.parentPath && path.type !== "FunctionDeclaration" && path.type !== "ClassDeclaration") {
    const { parent, parentPath } = path;
    if (parent.type === "VariableDeclarator") return parentPath.get("id") as NodePath;
    if (parent.type === "AssignmentExpression") return parentPath.get("left") as NodePath;
    if (!CONTAINERS.has(parent.type) && !WRAPPERS.has(parent.type) && !parent.type.startsWith("Class")) return;
    path = parentPath;
  }
  return path.get("id") as NodePath;
}

export function timingOf(start: NodePath): Timing {
  let conditional = false;
  let inFunction = false;
  let outermost: NodePath | undefined;
  for (let path = start; path.parentPath; path = path.parentPath) {
    const parent = path.parentPath;
    const key = String(path.listKey ?? path.key);
    if (parent.isFunction() && key !== "key" && key !== "id") {
      inFunction = true;
      if (!isCall(withAssertions(parent).parent)) outermost = parent;
    } else if (key === "value" && isInstanceField(parent.node)) {
      inFunction = true;
      outermost = parent;
    } else if (CONDITIONAL[parent.type]?.includes(key) || (key === "right" && isLogicalAssignment(parent.node))) {
      conditional = true;
    }
  }
  if (outermost) return { runs: "deferred", inFunction, holder: findHolder(outermost) };
  return { runs: conditional || inFunction ? "may" : "certain", inFunction };
}
