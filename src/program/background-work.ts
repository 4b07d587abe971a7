/**
 * Finds the statements of a split script that start work and do not wait for it. A step ends only when its work has,
 * so such a statement must share a step with those that run meanwhile.
 *
 * Finding too many only makes steps longer. One that is missed is caught as it runs, by `Timeline.exited`.
 */
import type { Node } from "@babel/types";
import { isCall, isFunction, pathOf, type ScriptTree } from "./script-tree.ts";

const TIMERS = /^(?:setTimeout|setInterval|setImmediate|queueMicrotask|nextTick)$/;
const STREAMS = /^create(?:ReadStream|WriteStream|Interface|(?:Gz|Gunz|Unz)ip|(?:De|In)flate\w*|Brotli\w+)$/;
/** A script's own async `get` says nothing about a map's. */
const BUILT_IN_METHODS = /^(?:get|set|has|add|delete|push|map|filter|find|keys|values|entries|log|parse)$/;

/** For each such statement, the last that must run in its step. */
export function findBackgroundWork(tree: ScriptTree): [first: number, last: number][] {
  const ranges: [number, number][] = [];
  const loose: Node[] = [];
  const imports = findImports(tree);
  const calls = [...tree.nodes].filter(isCall);
  const callsOf = Map.groupBy(calls, ({ callee }) => `${"object" in callee ? "." : ""}${pathOf(callee).at(-1)}`);
  const promises = new Set<Node>([...tree.nodes].filter(({ type }) => type === "ImportExpression"));
  const promising = new Set<Node>();

  function notePromising(fn: Node): void {
    if (promising.has(fn)) return;
    promising.add(fn);
    const { parent } = tree.placeOf(fn);
    if (isCall(parent)) promises.add(fn);
    for (const named of [fn, parent]) {
      if (named && "key" in named && named.key.type === "Identifier" && !BUILT_IN_METHODS.test(named.key.name))
        for (const call of callsOf.get(`.${named.key.name}`) ?? []) promises.add(call);
      if (named && "id" in named && named.id?.type === "Identifier")
        for (const use of tree.usesOf(named.id.name)) if (isCall(tree.placeOf(use).parent)) promises.add(use);
    }
  }

  /** Work that a variable holds lasts until that is awaited or cleared. Returns whether it is. */
  function isEndedLater(node: Node): boolean {
    const { index, owner } = tree.placeOf(node);
    const holder = tree.ancestorsOf(node).find((each) => each.type === "VariableDeclarator" || isFunction(each));
    if (holder?.type !== "VariableDeclarator" || holder.id.type !== "Identifier") return false;
    const end = tree.usesOf(holder.id.name).find((use) => {
      const place = tree.placeOf(use);
      return place.owner === owner && (owner ? true : place.index >= index) && endsWork(tree, use);
    });
    if (end && !owner) ranges.push([index, tree.placeOf(end).index]);
    return end !== undefined;
  }

  for (const node of tree.nodes)
    if ("async" in node && node.async && !("generator" in node && node.generator)) notePromising(node);
  for (const call of calls) {
    const path = pathOf(call.callee);
    const [root = "", name = ""] = [path[0], path.at(-1)];
    const from = imports.get(root);
    if (givesPromise(call.callee, path, from)) promises.add(call);
    else if (TIMERS.test(name) || path.join(".") === "AbortSignal.timeout") {
      if (!settlesPromise(tree, call) && fateOf(tree, call) !== "awaited" && !isEndedLater(call)) loose.push(call);
    } else if (STREAMS.test(name) || (from !== undefined && mayCallBack(tree, call, name, from))) {
      if (!findExecutor(tree, call) && fateOf(tree, call) !== "awaited") loose.push(call);
    } else if (from !== undefined && fateOf(tree, call) !== "awaited") isEndedLater(call);
  }
  for (const node of promises) {
    const fate = fateOf(tree, node);
    if (fate === "returned") notePromising(tree.placeOf(node).owner ?? node);
    else if (fate === "dropped" && !isEndedLater(node) && !settlesPromise(tree, node)) loose.push(node);
  }
  for (const index of tree.findRunners(loose)) ranges.push([index, tree.statements.length - 1]);
  return ranges;
}

/** The module that each imported or required name comes from. */
function findImports(tree: ScriptTree): Map<string, string> {
  const imports = new Map<string, string>();
  for (const node of tree.nodes) {
    const isRequire = isCall(node) && node.callee.type === "Identifier" && node.callee.name === "require";
    const source = node.type === "ImportDeclaration" ? node.source : isRequire ? node.arguments[0] : undefined;
    const { index, owner } = tree.placeOf(node);
    if (source?.type === "StringLiteral" && !owner)
      for (const name of tree.namesOf(index)) imports.set(name, source.value);
  }
  return imports;
}

function givesPromise(callee: Node, path: string[], from: string | undefined): boolean {
  if (callee.type === "Import" || from?.endsWith("/promises") || path.includes("promises")) return true;
  return /^(?:fetch|tools|Promise)$/.test(path[0] ?? "") || /^(?:then|catch|finally)$/.test(path.at(-1) ?? "");
}

/** A call into a module that is made for its effect alone, and is given a function or leads to the user's own code. */
function mayCallBack(tree: ScriptTree, call: Node & { arguments: Node[] }, name: string, from: string): boolean {
  if (name.endsWith("Sync") || /^(?:node:)?assert/.test(from)) return false;
  const last = call.arguments.at(-1);
  if (/^(?:node:)?https?$/.test(from)) return true;
  if (tree.placeOf(call).parent?.type !== "ExpressionStatement") return false;
  return from.startsWith(".") || isFunction(last) || /^(?:node:)?(?:fs|zlib|crypto|stream)$/.test(from);
}

/** What becomes of the promise that an expression gives. */
function fateOf(tree: ScriptTree, node: Node): "awaited" | "returned" | "dropped" {
  for (const outer of tree.ancestorsOf(node)) {
    if (outer.type === "AwaitExpression" || (outer.type === "ForOfStatement" && outer.await)) return "awaited";
    if (outer.type === "ReturnStatement" || outer.type === "ArrowFunctionExpression") return "returned";
    // These go on without waiting for all that they are given.
    if (isCall(outer) && /^(?:race|any|forEach)$/.test(nameOf(outer.callee))) return "dropped";
    if (/(?:Statement|Declarator|Declaration)$/.test(outer.type)) break;
  }
  return "dropped";
}

const nameOf = (callee: Node): string => ("property" in callee ? pathOf(callee.property) : pathOf(callee)).at(-1) ?? "";

/** Whether this use of a name awaits its value, or clears it as a timer. */
function endsWork(tree: ScriptTree, use: Node): boolean {
  const { parent } = tree.placeOf(use);
  if (isCall(parent) && /^clear(?:Timeout|Interval|Immediate)$/.test(nameOf(parent.callee))) return true;
  const isPassed = isCall(parent) && pathOf(parent.callee)[0] !== "Promise";
  const isHolder = parent && "property" in parent && !/^(?:then|catch|finally)$/.test(nameOf(parent));
  return !isPassed && !isHolder && fateOf(tree, use) !== "dropped";
}

function findExecutor(tree: ScriptTree, node: Node): Node | undefined {
  if (!tree.placeOf(node).owner) return undefined;
  return tree.ancestorsOf(node).find((outer) => {
    const { parent } = tree.placeOf(outer);
    return isFunction(outer) && parent?.type === "NewExpression" && nameOf(parent.callee) === "Promise";
  });
}

/** As `setTimeout` does in `new Promise((resolve) => setTimeout(resolve))`, where the promise stands for the work. */
function settlesPromise(tree: ScriptTree, call: Node): boolean {
  const executor = findExecutor(tree, call);
  const resolve = executor && "params" in executor ? (executor.params[0] as Node | undefined) : undefined;
  if (resolve?.type !== "Identifier") return false;
  return tree
    .usesOf(resolve.name)
    .some(({ start }) => (start ?? 0) > (call.start ?? 0) && (start ?? 0) < (call.end ?? 0));
}
