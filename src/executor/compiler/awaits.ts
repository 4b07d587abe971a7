/** Tells the runtime of each place where a function waits, so that it goes on in the same asynchronous context. */
import type { AnyNode, AwaitExpression, YieldExpression } from "acorn";
import type { Walker } from "./walker.ts";

function visitThrough(walker: Walker, operand: AnyNode, hook: string, more = ""): void {
  const isTopLevel = walker.options.isStep && walker.frames.length === 0;
  walker.out.insert(operand.start, ` $esg.${hook}((`);
  walker.visit(operand);
  walker.out.insert(operand.end, `)${more}${isTopLevel ? ",1" : ""})`);
}

/** The operand of `for await`, or of `yield*` in an async generator. */
export function visitAsyncIterable(walker: Walker, operand: AnyNode): void {
  const named = operand.type === "CallExpression" ? operand.callee : operand;
  const text = walker.options.source.slice(named.start, named.end);
  const subject = named === operand ? text : `${text}(...) is not a function or its return value`;
  const quoted = /^[\w$.]+$/.test(text) ? subject : "(intermediate value)";
  visitThrough(walker, operand, "iterated", `,"${quoted}"`);
}

export function visitSuspension(walker: Walker, node: AwaitExpression | YieldExpression): void {
  const owner = walker.frames.at(-1)?.node;
  const waits = node.type === "AwaitExpression" || (owner && "async" in owner && owner.async);
  if (!node.argument || !waits) walker.visit(node.argument);
  else if (node.type === "YieldExpression" && node.delegate) visitAsyncIterable(walker, node.argument);
  else visitThrough(walker, node.argument, "awaited");
}
