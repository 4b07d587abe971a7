/** Rewrites the uses of variables: guards for top-level names, cells for restored captures. */
import type {
  AnyNode,
  AssignmentExpression,
  CallExpression,
  Identifier,
  UnaryExpression,
  UpdateExpression,
} from "acorn";
import { cacheOf, flagOf, HOT_GLOBALS, isReserved } from "../code.ts";
import type { Local, Resolution } from "./bindings.ts";
import { visitStored } from "./keys.ts";
import { noteAssignedPatch, noteDefinedPatch } from "./patches.ts";
import type { Walker } from "./walker.ts";
import { visitDelete, visitPush } from "./writes.ts";

/** Properties of the global object that no step can change. */
const FIXED = new Set(["undefined", "NaN", "Infinity", "eval"]);

type Use = "read" | "callee" | "typeof" | "target" | "shorthand";
/** How a pattern's top-level names are bound. */
export type Binder = "const" | "let" | "names";

/** Notes what the enclosing functions capture. Returns whether the identifier is a top-level name that the kernel tracks. */
export function visitIdentifier(walker: Walker, node: Identifier, use: Use): boolean {
  const { name } = node;
  const resolution = walker.options.bindings.resolve(node);
  if (!resolution) return false;
  if (isReserved(name))
    throw Object.assign(new SyntaxError(`${name} is reserved for esg itself. Choose another name`), {
      offset: node.start,
    });
  if (name === "eval") walker.mentionsEval = true;
  noteCapture(walker, node, resolution);

  let text: string | undefined;
  if (resolution.kind !== "top-level") {
    const { local } = resolution;
    text = local?.cell && !local.block ? throughCell(name, use) : local?.alias;
    if (local && isCapturedCell(walker, local))
      walker.slices?.whereCaptured(local, node.start, node.end, placed(name, use, throughCell(name, use)));
  } else if (FIXED.has(name)) {
    return false;
  } else if (walker.options.module) {
    // The real global object holds the steps' own names, so a module never looks there.
    if (HOT_GLOBALS.has(name) && !resolution.write) text = `(${cacheOf(name)}??$esg.hot("${name}"))`;
    else text = `$esg.${use === "typeof" ? "global" : "globals"}.${name}`;
  } else {
    walker.names.add(name);
    const { guards, region } = walker.place;
    if (use !== "target" && guards && !region.covers(name)) {
      guards.push(name);
      region.cover(name);
    }
    return true;
  }
  if (text) walker.out.replace(node.start, node.end, placed(name, use, text));
  return false;
}

/** Called as a member of its cell, a function would get the cell as `this`. */
const throughCell = (name: string, use: Use): string => `${name}.${use === "callee" ? "$esg_get()" : "$esg"}`;

/** Written out, `__proto__:` would set the prototype. */
const placed = (name: string, use: Use, text: string): string =>
  use === "shorthand" ? `${name === "__proto__" ? '["__proto__"]' : name}:${text}` : text;

/** Whether some function around the walk's place would, once restored, reach the variable through a cell. */
function isCapturedCell({ frames }: Walker, local: Local): boolean {
  const innermost = frames.at(-1);
  return local.cell && !!local.block && !!innermost && !isInside(local, innermost.node);
}

function noteCapture(walker: Walker, node: Identifier, resolution: Resolution): void {
  if (resolution.kind === "top-level" && node.name !== "eval") return;
  const local = resolution.kind === "top-level" ? undefined : resolution.local;
  for (let index = walker.frames.length - 1; index >= 0; index--) {
    const frame = walker.frames[index] as (typeof walker.frames)[number];
    if (local && isInside(local, frame.node)) return;
    if (frame.paused) continue;
    if (resolution.kind !== "local")
      frame.opaque = "a function that is in reach of eval, with, or a function declared in a block";
    else if (node.name === "arguments") frame.opaque = "an arrow function that uses arguments";
    else if (resolution.write && resolution.local.constant) frame.opaque = "a function that assigns to a constant";
    else frame.captures.add(resolution.local);
  }
}

function isInside({ block, ownName }: Local, node: AnyNode): boolean {
  return !!block && block.start >= node.start && block.end <= node.end && !(ownName && block === node);
}

export function isAnonymous(node: AnyNode): boolean {
  return (
    node.type === "ArrowFunctionExpression" ||
    ((node.type === "FunctionExpression" || node.type === "ClassExpression") && !node.id)
  );
}

/** Walks a value whose target was rewritten, so that an anonymous function still takes the variable's name. */
export function visitNamed(walker: Walker, target: Identifier, value: AnyNode): void {
  const { name } = target;
  const resolution = walker.options.bindings.resolve(target);
  walker.label(target, value);
  if (!isAnonymous(value) || !resolution) {
    walker.visit(value);
    return;
  }
  const local = resolution.kind === "local" && resolution.local.block ? resolution.local : undefined;
  const add = (offset: number, text: string): void => {
    if (!local) walker.out.insert(offset, text);
    else if (isCapturedCell(walker, local)) walker.slices?.whereCaptured(local, offset, offset, text);
  };
  const key = JSON.stringify(name);
  add(value.start, name === "__proto__" ? `{[${key}]:` : `{${key}:`);
  walker.visit(value);
  add(value.end, `}[${key}]`);
}

/** `name = value` and its compound forms. The check comes last, as the language has it: after the value is computed. */
export function visitAssigned(walker: Walker, target: Identifier, operator: string, value: AnyNode): void {
  const { name } = target;
  const tracked = visitIdentifier(walker, target, operator === "=" ? "target" : "read");
  const isLogical = /^(?:\|\||&&|\?\?)=$/.test(operator);
  const walkValue = (): void => {
    if (tracked) walker.out.insert(value.start, "$esg.assign((");
    if (operator === "=" || isLogical) visitNamed(walker, target, value);
    else walker.visit(value);
    if (tracked)
      walker.out.insert(value.end, `),${flagOf(name)},${JSON.stringify(name)},${walker.place.strict})`, target.start);
  };
  if (isLogical) walker.conditionally(value, walkValue);
  else walkValue();
  if (tracked) walker.place.region.cover(name);
}

export function visitAssignment(walker: Walker, node: AssignmentExpression): void {
  if (node.left.type === "Identifier") {
    visitAssigned(walker, node.left, node.operator, node.right);
    return;
  }
  noteAssignedPatch(walker, node);
  let bound: string[] = [];
  if (node.left.type === "MemberExpression") visitStored(walker, node.left, walker.unquoted !== node);
  else bound = visitPattern(walker, node.left, "names");
  if (node.operator.length === 3 && /^[|&?]/.test(node.operator)) walker.conditionally(node.right);
  else walker.visit(node.right);
  for (const name of bound) walker.place.region.cover(name);
}

/** Rewrites the top-level names in a pattern as properties of `$esg.<binder>`, and returns them. */
export function visitPattern(walker: Walker, node: AnyNode | null, binder: Binder, shorthand = false): string[] {
  switch (node?.type) {
    case "Identifier": {
      if (!visitTarget(walker, node, shorthand)) return [];
      const holder = binder === "names" && walker.place.strict ? "strictNames" : binder;
      walker.out.replace(node.start, node.end, `${shorthand ? `${node.name}:` : ""}$esg.${holder}.${node.name}`);
      return [node.name];
    }
    case "ObjectPattern":
      return node.properties.flatMap((property) => {
        if (property.type === "RestElement") return visitPattern(walker, property, binder);
        if (property.computed) walker.visit(property.key);
        return visitPattern(walker, property.value, binder, property.shorthand);
      });
    case "ArrayPattern":
      return node.elements.flatMap((element) => visitPattern(walker, element, binder));
    case "RestElement":
      return visitPattern(walker, node.argument, binder);
    case "AssignmentPattern": {
      const { left, right } = node;
      const bound = visitPattern(walker, left, binder, shorthand);
      walker.conditionally(right, () =>
        left.type === "Identifier" ? visitNamed(walker, left, right) : walker.visit(right),
      );
      return bound;
    }
    default:
      visitStored(walker, node, true);
      return [];
  }
}

function visitTarget(walker: Walker, node: Identifier, shorthand: boolean): boolean {
  const isTopLevel = walker.options.bindings.resolve(node)?.kind === "top-level" && !walker.options.module;
  return visitIdentifier(walker, node, shorthand && !isTopLevel ? "shorthand" : "target");
}

export function visitUpdate(walker: Walker, node: UpdateExpression): void {
  const { argument } = node;
  const open = walker.out.insert(node.start);
  if (argument.type !== "Identifier") visitStored(walker, argument, walker.unquoted !== node);
  else if (visitIdentifier(walker, argument, "read")) {
    open.text = `$esg.second(${flagOf(argument.name)}===2||$esg.update(${JSON.stringify(argument.name)}),`;
    walker.out.insert(node.end, ")");
  }
}

export function visitUnary(walker: Walker, node: UnaryExpression): void {
  const { argument, operator } = node;
  if (argument.type !== "Identifier" && operator === "delete") {
    visitDelete(walker, node);
  } else if (argument.type !== "Identifier" || (operator !== "typeof" && operator !== "delete")) {
    walker.visit(argument);
  } else if (operator === "typeof") {
    visitIdentifier(walker, argument, "typeof");
  } else if (walker.options.bindings.resolve(argument)?.kind === "top-level" && !FIXED.has(argument.name)) {
    const { name } = argument;
    const text = walker.options.module ? `delete $esg.global.${name}` : `$esg.remove(${JSON.stringify(name)})`;
    walker.out.replace(node.start, node.end, text);
  } else if (walker.options.bindings.resolve(argument)?.kind === "local") {
    // No variable can be deleted, but the property of a cell could be.
    noteCapture(walker, argument, walker.options.bindings.resolve(argument) as Resolution);
    walker.out.replace(node.start, node.end, "false");
  } else {
    visitIdentifier(walker, argument, "read");
  }
}

export function visitCall(walker: Walker, node: CallExpression): void {
  const { callee } = node;
  noteDefinedPatch(walker, node);
  if (visitPush(walker, node)) return;
  if (walker.options.module && callee.type === "FunctionExpression") walker.globalCallees.add(callee);
  if (callee.type !== "Identifier") walker.visit(callee);
  else {
    // A step is compiled into a function, but what its `eval` declares belongs to the program.
    if (
      callee.name === "eval" &&
      walker.options.isStep &&
      walker.options.bindings.isAtTop(callee) &&
      !walker.place.strict
    ) {
      walker.out.insert(callee.start, "$esg.");
    }
    visitIdentifier(walker, callee, "callee");
  }
  for (const argument of node.arguments) walker.visit(argument);
}
