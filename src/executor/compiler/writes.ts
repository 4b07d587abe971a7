/**
 * Makes code tell the write log (guest/heap/write-log.ts) of each object that it is about to change.
 *
 * Invariant: syntax that can change a property either passes the object through `$esg.written` first, or calls
 * `$esg.unlogged`, after which the step is compared in full. Guarded by test/executor/write-log.test.ts.
 */
import type { AnyNode, CallExpression, MemberExpression, ReturnStatement, UnaryExpression } from "acorn";
import { quoteOf } from "./quoting.ts";
import type { Walker } from "./walker.ts";

const NEW_OR_PRIMITIVE = new Set([
  ...["ArrayExpression", "ObjectExpression", "ArrowFunctionExpression", "FunctionExpression"],
  ...["Literal", "TemplateLiteral", "UnaryExpression", "BinaryExpression", "UpdateExpression"],
]);

/**
 * Walks a property that is assigned or deleted. `visitKey` walks its key, if that is computed or private.
 * Where V8 might quote the object in a message, a string goes with it, from which `scrub` puts the user's words back.
 */
export function visitWritten(
  walker: Walker,
  { object, property, computed, end }: MemberExpression,
  isQuotable: boolean,
  visitKey: () => void = () => walker.visit(property),
): void {
  const { out } = walker;
  if (object.type !== "Super") {
    out.insert(object.start, `${isQuotable ? `(${JSON.stringify(`$esg:${quoteOf(object)}`)},` : ""}$esg.written((`);
    walker.visitHolder(object);
    out.insert(object.end, isQuotable ? ")))" : "))");
    if (computed || property.type === "PrivateIdentifier") visitKey();
    return;
  }
  // It is `this` that changes, and only the key has room for an expression.
  walker.visit(object);
  out.replace(object.end, property.start, "[($esg.written(this),");
  if (computed) visitKey();
  else out.replace(property.start, property.end, JSON.stringify(quoteOf(property)));
  out.replace(property.end, end, ")]");
}

/** For any operand but a variable. */
export function visitDelete(walker: Walker, node: UnaryExpression): void {
  const { argument } = node;
  const member = argument.type === "ChainExpression" ? argument.expression : argument;
  if (member.type === "MemberExpression") walker.deletedFrom = member.object;
  if (argument.type === "MemberExpression") visitWritten(walker, argument, walker.unquoted !== node);
  else if (argument.type !== "ChainExpression") walker.visit(argument);
  else {
    // A call around a part of the chain would keep `?.` from cutting the rest short.
    walker.out.insert(node.start, "$esg.second($esg.unlogged(),");
    walker.visit(argument);
    walker.out.insert(node.end, ")");
  }
}

/**
 * A constructor may return an old object in place of a new one. A subclass then gives that its fields, and a built-in
 * such as `map` or `Array.from` fills it, and neither tells the log.
 */
export function noteReturn(walker: Walker, { argument }: ReturnStatement): void {
  const { form, node } = walker.frames.at(-1) ?? {};
  const isConstructor = form === "class" || (form === "function" && node && !isSuspending(node));
  if (argument && isConstructor && mayBeOldObject(argument)) runAtStart(walker, "if(new.target)$esg.unlogged()");
}

/** The check is left out where it can be, as it makes a small function too large for V8 to inline at a rare call. */
function mayBeOldObject(node: AnyNode): boolean {
  if (node.type === "ConditionalExpression") return mayBeOldObject(node.consequent) || mayBeOldObject(node.alternate);
  if (node.type === "LogicalExpression") return mayBeOldObject(node.left) || mayBeOldObject(node.right);
  return !NEW_OR_PRIMITIVE.has(node.type);
}

const isSuspending = (node: AnyNode): boolean => "async" in node && (node.async || node.generator);

/** Adds a statement, once, to the start of the body that the walk is in. Returns false outside a body. */
export function runAtStart({ place: { keyed } }: Walker, statement: string): boolean {
  if (keyed && !keyed.text.includes(statement)) keyed.text += `;${statement};`;
  return !!keyed;
}

/**
 * Walks the statement `list.push(item)`, and returns whether it was one. V8 learns what kind of array a call meets at the
 * place where the call stands. In the wrapper of `push` that is one place for the whole program, and loops take twice as long.
 */
export function visitPush(walker: Walker, node: CallExpression): boolean {
  const { out, place } = walker;
  const { callee, arguments: items } = node;
  const [item] = items;
  if (walker.unquoted !== node || !place.variables || place.isInWith || callee.type !== "MemberExpression")
    return false;
  const { object, property, computed } = callee;
  if (computed || quoteOf(property) !== "push" || object.type === "Super") return false;
  if (!item || items.length > 1 || item.type === "SpreadElement") return false;

  const [list, method, value] = [walker.fresh("l"), walker.fresh("m"), walker.fresh("v")];
  place.variables.push(list, method, value);
  const keep = (variable: string, part: AnyNode, walk: () => void): void => {
    const [open, before] = [out.insert(part.start, `${variable}=((`), walker.codes.length];
    walk();
    out.insert(part.end, "))");
    // A function without a name would take the variable's.
    if (walker.codes.length > before) open.text = `${variable}=$esg.second(0,(`;
  };
  out.replace(node.start, object.start, "");
  keep(list, object, () => walker.visitHolder(object));
  out.replace(object.end, property.start, `,${method}=${list}.`);
  out.replace(property.end, item.start, ",");
  keep(value, item, () => walker.visit(item));
  out.replace(item.end, node.end, "");
  const direct = `$esg.pushTo($esg.written(${list}),${value})`;
  const other = `$esg.invoke(${method},${list},${value},${JSON.stringify(quoteOf(callee))})`;
  out.insert(node.end, `,${method}===$esg.push?${direct}:${other}`, property.start);
  return true;
}
