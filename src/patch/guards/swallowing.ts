/** Sees whether a patch only hides the error. */
import { isFunction, type Node } from "@babel/types";
import type { Diagnosis } from "../../feedback/types.ts";
import { hasCode } from "../../program/text.ts";
import type { Rewrite } from "./assertions.ts";
import { chainOf, contains, findSites, findStepReturns, spell, tryParse } from "./syntax.ts";

/** Why the patch is refused, if it is. */
export function findSwallowing(rewrites: readonly Rewrite[], { stepId, missing }: Diagnosis): string | undefined {
  if (rewrites.some((rewrite) => rewrite.stepId === stepId && !hasCode(rewrite.after))) {
    return `it removes all the code of "${stepId}"`;
  }
  if (rewrites.some(({ before, after }) => countIdleHandlers(after) > countIdleHandlers(before))) {
    return "it swallows the error in a catch that does not deal with it";
  }
  if (rewrites.some(({ before, after }) => countEarlyReturns(after) > countEarlyReturns(before))) {
    return "it swallows the error with a return that skips the rest of the step";
  }
  if (missing?.what === "property" && !missing.partial && rewrites.length > 0 && rewrites.every(onlyAddsFallbacks)) {
    return "it swallows the error: ?. or a default only hides that the property is never there";
  }
  return undefined;
}

/** The returns that have statements of the step after them. Function declarations are hoisted, so they do not count. */
function countEarlyReturns(source: string): number {
  const root = tryParse(source);
  if (!root) return source.match(/\breturn\b/g)?.length ?? 0;
  return findStepReturns(root).filter(({ node: exit, ancestors }) => {
    const isSkipped = ({ type, start }: Node): boolean =>
      type !== "FunctionDeclaration" && type !== "EmptyStatement" && (start ?? 0) >= (exit.end ?? 0);
    return ancestors.some(
      ({ node }) => (node.type === "Program" || node.type === "BlockStatement") && node.body.some(isSkipped),
    );
  }).length;
}

function countIdleHandlers(source: string): number {
  const root = tryParse(source);
  if (!root) return source.match(/\bcatch\b/g)?.length ?? 0;
  return findSites(root, (node) => {
    const handler = handlerOf(node);
    return handler !== undefined && isIdle(handler);
  }).length;
}

function handlerOf(node: Node): Node | undefined {
  if (node.type === "CatchClause") return node.body;
  if (node.type !== "CallExpression" || node.callee.type !== "MemberExpression") return undefined;
  const { property } = node.callee;
  const method = property.type === "Identifier" && property.name;
  return method === "catch" ? node.arguments[0] : method === "then" ? node.arguments[1] : undefined;
}

/** It neither throws nor calls anything but `console`: at most it logs, and puts a default in the result's place. */
function isIdle(handler: Node): boolean {
  if (handler.type !== "BlockStatement" && !isFunction(handler)) return chainOf(handler)[0] === "console";
  const isLogging = (node: Node): boolean => node.type === "CallExpression" && chainOf(node)[0] === "console";
  if (contains(handler, (node) => node.type === "ThrowStatement")) return false;
  const calls = findSites(handler, (node) => node.type === "CallExpression");
  return calls.every(({ node, ancestors }) => isLogging(node) || ancestors.some((outer) => isLogging(outer.node)));
}

/** Whether the code is the same but for `?.`, and `??` or `||` with a constant. */
function onlyAddsFallbacks({ before, after }: Rewrite): boolean {
  const bare = (source: string): string | undefined => {
    const root = tryParse(source);
    if (!root) return undefined;
    const fallbacks = findSites(root, (node) => node.type === "LogicalExpression" && node.operator !== "&&");
    for (const { node } of fallbacks.reverse()) {
      if (node.type !== "LogicalExpression" || contains(node.right, ({ type }) => type === "Identifier")) continue;
      // The tree is this function's own, so the fallback can be cut out of it.
      Object.assign(node, { type: "AwaitExpression", argument: node.left });
    }
    return spell(root).join().replaceAll("Optional", "");
  };
  const old = bare(before);
  return old !== undefined && old === bare(after);
}
