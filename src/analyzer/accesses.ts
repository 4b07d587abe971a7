/** Lists what a step does to the names of the shared namespace. Locals and types are left out. */
import type { NodePath } from "@babel/traverse";
import type { File, Identifier, Node } from "@babel/types";
import { findReturns } from "../core/syntax.ts";
import { mutatesFirstArgument, mutatesReceiver, returnsMember } from "./built-ins.ts";
import { babel } from "./parser-packages.ts";
import { isAssertion, isCall, isLogicalAssignment, type Timing, timingOf, withAssertions } from "./timing.ts";

export interface NameAccess extends Pick<Timing, "runs" | "inFunction"> {
  readonly name: string;
  /** A "call" is of the name, of a method on it, or by a function that it is passed to. */
  readonly kind: "read" | "call" | "mutate" | "assign" | "declare";
  /** The offset at which it takes effect; -1 if it is hoisted. */
  readonly at: number;
  /** The top-level name whose function or method it is in. */
  readonly owner: string | undefined;
  /** For `const b = a` and `const b = new a()`, the `b` that gets this name's functions or methods. */
  readonly heir?: string | undefined;
}

/** The TypeScript nodes that hold code. Every other one is a type. */
const TYPESCRIPT_CODE = new Set([
  "TSEnumDeclaration",
  "TSEnumBody",
  "TSEnumMember",
  "TSModuleDeclaration",
  "TSModuleBlock",
  "TSParameterProperty",
  "TSImportEqualsDeclaration",
  "TSExportAssignment",
]);

function isErased(node: Node): boolean {
  if (node.type.startsWith("TS") && !TYPESCRIPT_CODE.has(node.type) && !isAssertion(node)) return true;
  if ("declare" in node && node.declare) return true;
  if (node.type === "ExportNamedDeclaration" && node.source) return true;
  return ("importKind" in node && node.importKind === "type") || ("exportKind" in node && node.exportKind === "type");
}

function isMember(node: Node): node is Extract<Node, { type: "MemberExpression" | "OptionalMemberExpression" }> {
  return node.type === "MemberExpression" || node.type === "OptionalMemberExpression";
}

function propertyOf(node: Node): string | undefined {
  if (!isMember(node)) return undefined;
  if (node.property.type === "StringLiteral") return node.property.value;
  return !node.computed && node.property.type === "Identifier" ? node.property.name : undefined;
}

/** The declaration, assignment or other node that stores into this expression, looking out through patterns. */
function findStore(target: NodePath): NodePath | undefined {
  const { parent, parentPath, key, listKey } = withAssertions(target);
  if (!parentPath) return undefined;
  switch (parent.type) {
    case "ArrayPattern":
    case "ObjectPattern":
    case "RestElement":
    case "TSParameterProperty":
      return findStore(parentPath);
    case "ObjectProperty":
      return key === "value" && parentPath.parent.type === "ObjectPattern" ? findStore(parentPath) : undefined;
    case "AssignmentPattern":
      return key === "left" ? findStore(parentPath) : undefined;
    case "AssignmentExpression":
    case "ForInStatement":
    case "ForOfStatement":
      return key === "left" ? parentPath : undefined;
    case "UpdateExpression":
      return parentPath;
    case "UnaryExpression":
      return parent.operator === "delete" ? parentPath : undefined;
    case "ImportSpecifier":
    case "ImportDefaultSpecifier":
    case "ImportNamespaceSpecifier":
      return key === "local" ? parentPath : undefined;
    default:
      return key === "id" || key === "param" || listKey === "params" ? parentPath : undefined;
  }
}

/** What is done with the value that this expression reads, following its members. */
function findUses(start: NodePath): ("call" | "mutate")[] {
  let path = withAssertions(start);
  let method: string | undefined;
  let isPart = false;
  const uses: ("call" | "mutate")[] = [];
  while (path.parentPath) {
    const { parent, parentPath, key, listKey } = path;
    if (isMember(parent) && key === "object") {
      method = propertyOf(parent);
      isPart = true;
    } else if (key === "callee" && "arguments" in parent) {
      uses.push("call");
      if (method !== undefined && mutatesReceiver(method, parent.arguments.length)) uses.push("mutate");
      if (method === undefined || !returnsMember(method)) break;
      method = undefined;
    } else if (listKey === "arguments" && isCall(parent) && "callee" in parent) {
      const { callee } = parent;
      const object = isMember(callee) && callee.object.type === "Identifier" ? callee.object.name : "";
      if (key === 0 && mutatesFirstArgument(object, propertyOf(callee) ?? "")) uses.push("mutate");
      else if (object !== "console") uses.push("call");
      break;
    } else {
      if (key === "tag" || key === "superClass") uses.push("call");
      else if (isPart && findStore(path)) uses.push("mutate");
      break;
    }
    path = withAssertions(parentPath);
  }
  return uses;
}

function findHeir(read: NodePath): NodePath | undefined {
  const isConstructed = read.key === "callee" && read.parent.type === "NewExpression";
  const { parent, parentPath, key } = withAssertions((isConstructed && read.parentPath) || read);
  if (parent.type === "VariableDeclarator" && key === "init") return parentPath?.get("id") as NodePath;
  return parent.type === "AssignmentExpression" && key === "right" ? (parentPath?.get("left") as NodePath) : undefined;
}

/** The offset from which a store's names hold their new values. */
function effectOffset(store: NodePath): number {
  const { node } = store;
  if (node.type === "FunctionDeclaration") return isTopLevel(store) ? -1 : (node.start ?? 0);
  if (node.type.startsWith("Import")) return -1;
  if (node.type === "ClassDeclaration") return node.body.start ?? 0;
  if (node.type === "TSEnumDeclaration" || node.type === "TSModuleDeclaration") return node.id.end ?? 0;
  if (node.type === "ForInStatement" || node.type === "ForOfStatement") return node.body.start ?? 0;
  return node.end ?? 0;
}

function isTopLevel(declaration: NodePath): boolean {
  return declaration.parent.type === "Program" || declaration.parent.type.startsWith("Export");
}

class ScopeResolver {
  /** Bindings that Babel's scopes lack: TypeScript's, and sloppy functions that are hoisted out of their blocks. */
  readonly #extraLocals = new Map<Node, Set<string>>();

  addLocal(scope: Node, name: string): void {
    this.#extraLocals.set(scope, (this.#extraLocals.get(scope) ?? new Set<string>()).add(name));
  }

  isShared(path: NodePath, name: string): boolean {
    const binding = path.scope.getBinding(name);
    if (binding && binding.scope.block.type !== "Program" && !escapesBlock(binding.path)) return false;
    return this.#extraLocals.size === 0 || !path.find(({ node }) => this.#extraLocals.get(node)?.has(name) === true);
  }

  /** The shared name at the root of `a`, `a.b` or `a.prototype.c`. */
  rootOf(target: NodePath | undefined): string | undefined {
    let node = target?.node;
    while (node && isMember(node)) node = node.object;
    return target && node?.type === "Identifier" && this.isShared(target, node.name) ? node.name : undefined;
  }
}

/** In sloppy code, a plain function declared in a block is also a variable of the function or step around it. */
function isHoistedFromBlock(path: NodePath): boolean {
  const { node } = path;
  if (node.type !== "FunctionDeclaration" || node.async || node.generator) return false;
  return path.parentPath?.isInStrictMode() === false && !path.findParent((outer) => outer.isTSModuleBlock());
}

function escapesBlock(path: NodePath): boolean {
  return isHoistedFromBlock(path) && !path.getFunctionParent();
}

function isReference(path: NodePath): boolean {
  const { parent, key } = path;
  if (parent.type === "ExportSpecifier") return key === "local";
  if (parent.type === "TSEnumMember") return key === "initializer";
  if (key === "key" || key === "property") return "computed" in parent && parent.computed === true;
  return key !== "label" && key !== "imported" && key !== "meta" && key !== "exported";
}

function isConstant(node: Node | null): boolean {
  if (node === null) return true;
  if (node.type === "ArrayExpression") return node.elements.every(isConstant);
  if (node.type === "ObjectExpression") return node.properties.every(isConstant);
  if (node.type === "ObjectProperty") return !node.computed && isConstant(node.value);
  return node.type.endsWith("Literal") && node.type !== "TemplateLiteral";
}

/** Pasted data names nothing, and would take most of the time of a scope analysis. */
function dropConstants(node: Node): void {
  if (node.type === "ArrayExpression") node.elements = node.elements.filter((element) => !isConstant(element));
  if (node.type === "ObjectExpression") node.properties = node.properties.filter((property) => !isConstant(property));
}

/** The tree is used up. */
export function findAccesses(file: File): NameAccess[] {
  babel.types.traverseFast(file, dropConstants);
  const resolver = new ScopeResolver();
  const identifiers: NodePath<Identifier>[] = [];
  babel.traverse(file, {
    enter(path: NodePath): void {
      const { node, parent } = path;
      if (isErased(node) || node.type === "PrivateName") path.skip();
      else if (path.isIdentifier()) identifiers.push(path);
      else if (node.type === "TSEnumMember" && node.id.type === "Identifier") resolver.addLocal(parent, node.id.name);
      else if (node.type === "TSEnumDeclaration" || node.type === "TSModuleDeclaration") {
        const block = path.findParent((outer) => outer.isBlock() || outer.isSwitchStatement());
        if (block && !block.isProgram() && node.id.type === "Identifier") resolver.addLocal(block.node, node.id.name);
      } else if (node.type === "TSParameterProperty") {
        const id = node.parameter.type === "AssignmentPattern" ? node.parameter.left : node.parameter;
        if (id.type === "Identifier") resolver.addLocal(parent, id.name);
      } else if (node.type === "FunctionDeclaration" && node.id && isHoistedFromBlock(path)) {
        const outer = path.getFunctionParent();
        if (outer) resolver.addLocal(outer.node, node.id.name);
      }
    },
  });
  const mayEndAt = file.program.body.flatMap(findReturns)[0]?.end ?? Infinity;
  return identifiers
    .flatMap((path) => accessesOf(path, resolver))
    .map((access) => (access.runs === "certain" && access.at > mayEndAt ? { ...access, runs: "may" } : access));
}

function accessesOf(identifier: NodePath<Identifier>, resolver: ScopeResolver): NameAccess[] {
  let path: NodePath = identifier;
  let { name } = identifier.node;
  if (!isReference(path)) return [];
  const ownsName = path.key === "id" && path.parent.type.endsWith("Declaration");
  // A function's name is bound outside it, whatever its parameters are called.
  const site = ownsName ? (path.parentPath?.parentPath ?? path) : path;
  const isClassName = ownsName && path.parent.type === "ClassDeclaration";
  if (isClassName ? !isTopLevel(path.parentPath ?? path) : !resolver.isShared(site, name)) return [];
  if (name === "globalThis") {
    const { parent, parentPath, key } = withAssertions(path);
    const property = key === "object" ? propertyOf(parent) : undefined;
    if (property !== undefined && parentPath) [path, name] = [parentPath, property];
  }

  const { holder, ...timing } = timingOf(path);
  const base = { ...timing, name, owner: resolver.rootOf(holder), at: path.node.start ?? 0 };
  const store = findStore(path);
  if (!store) {
    const heir = base.inFunction ? undefined : resolver.rootOf(findHeir(path));
    return [{ ...base, kind: "read", heir }, ...findUses(path).map((kind) => ({ ...base, kind }))];
  }

  const { node } = store;
  const at = effectOffset(store);
  if (!/^(?:Assignment|Update|Unary)Expression$|^For/.test(node.type)) return [{ ...base, kind: "declare", at }];
  const assignment: NameAccess = { ...base, kind: "assign", at };
  if (node.type === "UpdateExpression" || (node.type === "AssignmentExpression" && node.operator !== "=")) {
    const runs = isLogicalAssignment(node) && base.runs === "certain" ? "may" : base.runs;
    return [
      { ...base, kind: "read" },
      { ...assignment, runs },
    ];
  }
  return [assignment];
}
