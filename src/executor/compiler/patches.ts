/**
 * Finds the functions that a module puts on built-ins, as in `Set.prototype.toJSON = function () {…}`, and hands them to
 * `$esg.detach`. Every step reaches the built-ins, and would otherwise reach all that such a function captures.
 * See guest/realm/patches.ts.
 */
import type { AnyNode, ArrowFunctionExpression, AssignmentExpression, CallExpression, FunctionExpression } from "acorn";
import { HOT_GLOBALS } from "../code.ts";
import { visitFunction } from "./functions.ts";
import type { Walker } from "./walker.ts";

function keyOf(node: AnyNode): unknown {
  if (node.type !== "MemberExpression" && node.type !== "Property") return undefined;
  const key = node.type === "Property" ? node.key : node.property;
  return key.type === "Literal" ? key.value : !node.computed && key.type === "Identifier" && key.name;
}

function isBuiltinHolder({ options }: Walker, node: AnyNode | undefined): boolean {
  const root = node?.type === "MemberExpression" && keyOf(node) === "prototype" ? node.object : node;
  if (!options.module || root?.type !== "Identifier" || !HOT_GLOBALS.has(root.name) || root.name === "Buffer")
    return false;
  return options.bindings.resolve(root)?.kind === "top-level";
}

/** V8 calls `prepareStackTrace` whenever a stack is read, also by the kernel, so it must load nothing. */
const isPatchKey = (key: unknown): boolean => key !== "prepareStackTrace";

export function noteAssignedPatch(walker: Walker, { left, right }: AssignmentExpression): void {
  if (left.type !== "MemberExpression" || !isBuiltinHolder(walker, left.object) || !isPatchKey(keyOf(left))) return;
  walker.patches.set(right.type === "LogicalExpression" ? right.right : right, undefined);
}

/** `Object.defineProperty(holder, key, { value: function () {…} })`, and likewise `get` and `set`. */
export function noteDefinedPatch(
  walker: Walker,
  { callee, arguments: [holder, key, descriptor] }: CallExpression,
): void {
  if (keyOf(callee) !== "defineProperty" || descriptor?.type !== "ObjectExpression") return;
  if (!isBuiltinHolder(walker, holder) || key?.type !== "Literal" || !isPatchKey(key.value)) return;
  for (const property of descriptor.properties) {
    const name = keyOf(property);
    if (property.type === "Property" && (name === "value" || name === "get" || name === "set"))
      walker.patches.set(property.value, name);
  }
}

/** Another function will stand in for it, so it must have no way to come by itself. */
export function visitPatch(walker: Walker, node: FunctionExpression | ArrowFunctionExpression): void {
  const open = walker.out.insert(node.start);
  const { captures, opaque } = visitFunction(walker, node);
  const seesItself =
    [...captures].some(({ ownName, block }) => ownName && block === node) ||
    walker.options.source.slice(node.start, node.end).includes("callee");
  if (captures.size === 0 || opaque || seesItself || node.async || node.generator) return;
  // As an argument it would no longer be named after its key.
  const key = walker.patches.get(node);
  open.text = key ? `$esg.detach({${key}:` : "$esg.detach(";
  walker.out.insert(node.end, key ? `}.${key})` : ")");
}
