/**
 * Makes functions able to tell what they captured, at no cost to making them.
 *
 * A function that captures anything starts with `if ($esg_probing) return $esg.reveal(…)`. The kernel sets that flag and
 * calls it, between steps. Nothing is recorded when a closure is created, so code that makes millions runs at full speed.
 */
import type { AnyNode, Function as FunctionNode, Node, ObjectExpression, ThisExpression } from "acorn";
import { hashOf } from "../../core/hash.ts";
import { CODE_ID_LENGTH, type FunctionCode, MARKER, PROBE_WIDTH, type UnitCode } from "../code.ts";
import type { Local } from "./bindings.ts";
import { openingOf } from "./cut.ts";
import type { Hole } from "./emitter.ts";
import { Region } from "./guards.ts";
import { visitIdentifier, visitPattern } from "./names.ts";
import { declareCells, guarded, visitStatements } from "./statements.ts";
import { skip, TRIVIA } from "./trivia.ts";
import type { FunctionFrame, Walker } from "./walker.ts";
import { runAtStart } from "./writes.ts";

const TO_ARROW = new RegExp(`(?:${TRIVIA}|[(),]|async)*=>`, "y");
const TO_PARAMETERS = new RegExp(`(?:${TRIVIA}|async|function|\\*)*`, "y");

export function openFrame(walker: Walker, node: AnyNode, form: FunctionCode["form"]): FunctionFrame {
  const frame: FunctionFrame = {
    node,
    form,
    captures: new Set(),
    paused: false,
    bindsThis: form !== "arrow",
    usesThis: false,
    usesPrivate: false,
    usesSuper: false,
  };
  walker.frames.push(frame);
  return frame;
}

/** `methodStart` is where a method's text starts, its key included. */
export function visitFunction(
  walker: Walker,
  node: FunctionNode & AnyNode,
  methodStart?: number,
  opaque?: string,
): FunctionFrame {
  const { source, bindings } = walker.options;
  const isArrow = node.type === "ArrowFunctionExpression";
  const frame = openFrame(walker, node, isArrow ? "arrow" : methodStart === undefined ? "function" : "method");
  frame.opaque = opaque ?? findProbeObstacle(node.params);
  const start = methodStart ?? node.start;
  const head =
    isArrow || methodStart !== undefined ? node.start : skip(TO_PARAMETERS, source, node.id?.end ?? node.start);
  const from = walker.slices && walker.out.insert(head);
  const probe = visitBody(walker, node);

  const own = new Set(frame.captures.size > 0 ? bindings.declaredBy(node).map((variable) => variable.name) : []);
  if ([...frame.captures].some((local) => own.has(local.name)))
    frame.opaque = "a function whose body hides a variable that its parameters use";
  const { marker, reveal } = closeFrame(walker, frame, start, {
    head: head - start,
    async: node.async,
    generator: node.generator,
    strict: bindings.isStrict(node),
    arity: node.params.length,
  });
  if (reveal) probe.text = `;if($esg_probing)return $esg.reveal(${reveal});`;
  if (node.body.type === "BlockStatement") walker.out.insert(node.end - 1, marker);
  else walker.out.insert(node.end, `)${marker}}`);
  if (from) noteSlice(walker, frame, from, reveal ? probe : undefined);
  return frame;
}

/** For the frame that was closed last. `revealing` is the hole that lists its captures, if one does. */
export function noteSlice(
  walker: Walker,
  { node, captures, usesPrivate }: FunctionFrame,
  from: Hole,
  revealing: Hole | undefined,
  variables: readonly string[] = [],
): void {
  for (const local of captures)
    if (revealing && local.token) walker.slices?.whereCapturedIn(local, revealing, revealed(local), local.name);
  const code = walker.codes.at(-1) as UnitCode;
  const holder = usesPrivate && walker.frames.findLast((outer) => outer.privates)?.privates?.variable;
  walker.slices?.close(node, from, {
    code,
    opening: openingOf(code, walker.options.source.slice(code.start, code.start + code.head)),
    variables: holder ? [...variables, `${holder}=$esg_class`] : variables,
  });
}

/** Walks the parameters and the body, and returns the hole at the body's start. An expression body is left open. */
export function visitBody(walker: Walker, node: FunctionNode & AnyNode): Hole {
  const { source, bindings } = walker.options;
  const { body } = node;
  let probe: Hole | undefined;
  const place = {
    region: new Region(),
    guards: undefined,
    hoisting: false,
    variables: undefined,
    keyed: undefined,
    strict: bindings.isStrict(node),
  };
  walker.within(place, () => {
    for (const parameter of node.params) visitPattern(walker, parameter, "names");
    if (body.type === "BlockStatement") {
      const directives = body.body.filter((statement) => "directive" in statement);
      const start = directives.at(-1)?.end ?? body.start + 1;
      // The next statement may come to start with a bracket.
      if (directives.length > 0) walker.out.insert(start, ";");
      probe = walker.out.insert(start);
      walker.place.keyed = walker.out.insert(start);
      walker.out.insert(start, declareCells(walker, node, body));
      visitStatements(walker, body.body.slice(directives.length));
    } else {
      const start = skip(TO_ARROW, source, node.params.at(-1)?.end ?? node.start);
      walker.out.insert(start, "{");
      probe = walker.out.insert(start);
      walker.place.keyed = walker.out.insert(start);
      walker.out.insert(start, declareCells(walker, node, body));
      guarded(walker, start, () => {
        walker.out.insert(start, mayExportVariable(walker, node) ? "return $esg.variable(" : "return(");
        walker.visitUnquoted(body);
      });
    }
  });
  return probe as Hole;
}

/** An ES module's export becomes the getter `() => name`. Where the name can change, importing it must not copy it. */
function mayExportVariable({ options }: Walker, { params, body }: FunctionNode): boolean {
  const resolution =
    options.module && params.length === 0 && body.type === "Identifier" && options.bindings.resolve(body);
  return !!resolution && (resolution.kind === "dynamic" || (resolution.kind === "local" && resolution.local.cell));
}

/** Records the frame's code. `reveal` is a function that lists its `this`, its class and its captures, if it has any. */
export function closeFrame(
  walker: Walker,
  frame: FunctionFrame,
  start: number,
  facts: Pick<FunctionCode, "head" | "async" | "generator" | "strict" | "arity">,
): { marker: string; reveal?: string } {
  walker.frames.pop();
  const { source, module, restored } = walker.options;
  const isRoot = restored && walker.frames.length === 0;
  // A class is restored without the methods that may have been the only users.
  if (isRoot) frame.usesPrivate = restored.usesPrivate;
  const locals = [...frame.captures].sort((a, b) => (a.name < b.name ? -1 : 1));
  const holder = walker.frames.findLast((outer) => outer.privates)?.privates ?? { variable: restored && "$esg_class" };
  if (frame.usesPrivate && !holder.variable)
    frame.opaque = "a method of a class that is defined in a parameter or a loop's head";
  if (locals.some((local) => !canReach(local, frame.node)))
    frame.opaque = "a function in a parameter or a loop's head that captures a changing variable";

  const { form, usesThis, usesPrivate, usesSuper, opaque } = frame;
  const captures = locals.map((local) => local.name);
  const cells = locals.filter((local) => local.cell).map((local) => local.name);
  const label = walker.labels.get(frame.node);
  const fields = { ...facts, form, captures, cells, usesThis, usesPrivate, usesSuper, label, module, opaque };
  const { end } = frame.node;
  const id = isRoot ? restored.id : hashOf(JSON.stringify(fields) + source.slice(start, end)).slice(0, CODE_ID_LENGTH);
  if (!isRoot) walker.codes.push({ id, start, end, ...fields });

  const values = [
    ...(usesThis ? ["$esg.self(this)"] : []),
    ...(usesPrivate ? [holder.variable] : []),
    ...locals.map(revealed),
  ];
  return { marker: `${MARKER}${id}*/`, reveal: values.length > 0 && !opaque ? `()=>[${values.join(",")}]` : undefined };
}

function canReach({ cell, block, token }: Local, node: Node): boolean {
  return !cell || !block || (!!token && token.start <= node.start && node.end <= token.end);
}

function revealed({ name, alias = name, token }: Local): string {
  return token ? `${token.name}??=$esg.cell(()=>${alias},$esg_v=>{${alias}=$esg_v})` : alias;
}

/** A probe's arguments satisfy any pattern without running step code, except these. */
export function findProbeObstacle(patterns: readonly (AnyNode | null)[]): string | undefined {
  const isObstacle = (node: AnyNode | null): boolean => {
    switch (node?.type) {
      case "ObjectPattern":
        return node.properties.some(isObstacle);
      case "Property":
        return node.computed || isObstacle(node.value);
      case "ArrayPattern":
        return node.elements.length > PROBE_WIDTH || node.elements.some(isObstacle);
      case "AssignmentPattern":
        return isObstacle(node.left);
      case "RestElement":
        return node.argument.type !== "Identifier";
      default:
        return false;
    }
  };
  return patterns.some(isObstacle)
    ? "a function with a computed key or a pattern after ... among its parameters"
    : undefined;
}

/** `escapes`: the value is used as such, not only to reach a property. */
export function visitThis(walker: Walker, node: ThisExpression, escapes: boolean): void {
  for (const frame of walker.arrows()) frame.usesThis = true;
  // Sloppy mode would hand out the real global object, where the step must see `globalThis`.
  if (!walker.place.strict && (escapes || !watchThis(walker)))
    walker.out.replace(node.start, node.end, `$esg.${walker.options.module ? "moduleSelf" : "self"}(this)`);
}

/**
 * A module's code is not analysed for the variables that it reads, so it must tell when its sloppy `this` is the real
 * global object. Returns false where there is no room for that.
 */
function watchThis(walker: Walker): boolean {
  return !walker.options.module || runAtStart(walker, "$esg.noteThis(this)");
}

export function visitSuper(walker: Walker): void {
  if (!walker.place.strict) watchThis(walker);
  for (const frame of walker.arrows()) frame.opaque = "an arrow function that uses super";
  const owner = walker.frames.findLast((frame) => frame.bindsThis);
  if (owner?.form === "method") owner.usesSuper = true;
}

/** Tells the kernel of literals with accessors or `super`, so that it can assume that all others are plain. */
export function visitObject(walker: Walker, node: ObjectExpression): void {
  const open = walker.out.insert(node.start);
  let special = false;
  for (const property of node.properties) {
    if (property.type === "SpreadElement") {
      walker.visit(property.argument);
      continue;
    }
    const { key, value } = property;
    if (property.computed) walker.visit(key);
    if (value.type === "FunctionExpression" && (property.method || property.kind !== "init")) {
      special = visitFunction(walker, value, property.start).usesSuper || property.kind !== "init" || special;
    } else if (property.shorthand && value.type === "Identifier") visitIdentifier(walker, value, "shorthand");
    else {
      if (!property.computed) walker.label(key, value);
      walker.visit(value);
    }
  }
  if (!special) return;
  // In parentheses, or a `new` before the literal would take the call as its own.
  open.text = "($esg.literal(";
  walker.out.insert(node.end, "))");
}
