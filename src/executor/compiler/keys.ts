/**
 * Marks the code that could give an object a symbol key. Asking each object for its symbols is half the cost of looking
 * for changes, and the kernel leaves it out after a step that ran no such code.
 *
 * A body that assigns to `object[key]` raises a flag as it starts. The assignment itself is left alone, so that loops pay
 * nothing and V8's messages quote what the user wrote.
 */
import type { AnyNode } from "acorn";
import type { Walker } from "./walker.ts";

const NEVER_A_SYMBOL = /^(?:Literal|TemplateLiteral|(?:Binary|Unary|Update)Expression)$/;

/** Call it for whatever is assigned to. */
export function noteTarget(walker: Walker, target: AnyNode | null): void {
  if (target?.type !== "MemberExpression" || !target.computed || NEVER_A_SYMBOL.test(target.property.type)) return;
  const { keyed } = walker.place;
  if (keyed) keyed.text = ";$esg_keyed=true;";
  else walker.hidesKeys = true;
}
