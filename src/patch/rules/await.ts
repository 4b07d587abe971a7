import type { NodePath } from "@babel/traverse";
import { isAwaited } from "../../feedback/blame.ts";
import { child, endOf, isCall, keyOf, nameOf, type StepCode, startOf } from "../../feedback/code.ts";
import type { Evidence } from "../../feedback/evidence.ts";
import type { ExpressionSite } from "../../feedback/instrument.ts";
import type { ObservedValue } from "../../feedback/recorder.ts";
import type { Diagnosis } from "../../feedback/types.ts";
import type { Patch } from "../types.ts";
import { type CodeChange, patchOf } from "./edits.ts";

const MAX_STEPS = 6;

/**
 * Awaits every call whose promise is used as a value, in the failed step and the steps that feed it. Mending only the
 * one that threw could leave another to print "[object Promise]" in a step that passes.
 */
export async function addAwait({ kind, stepId, suspects }: Diagnosis, evidence: Evidence): Promise<Patch | undefined> {
  if (kind !== "missing-await") return undefined;
  const found = new Map<NodePath, ExpressionSite & { all: boolean }>();
  for (const id of new Set([stepId, ...suspects.slice(0, MAX_STEPS).map((suspect) => suspect.stepId)])) {
    const own = evidence.code(id);
    const scopes = [
      { code: own, path: own.paths[0] },
      ...evidence.inputsOf(id).flatMap((input) => evidence.functionOf(input) ?? []),
    ];
    const calls = scopes.flatMap(({ code, path }) =>
      code.paths
        .filter((each) => isCall(each) && path?.isAncestor(each) && !isHandled(code, each))
        .map((each) => ({ code, path: each })),
    );
    if (calls.length === 0) continue;
    const replay = await evidence.replay(
      id,
      calls.map(({ code, path }) => ({ code, expressions: [path] })),
    );
    if (!replay) return undefined;
    const promised = calls.filter(({ path }) => holdsPromises(path, replay.values.get(path)));
    for (const call of calls) {
      // The failure kept some calls from being reached.
      const twin = replay.values.has(call.path) ? undefined : promised.find((other) => isSameCallee(call, other));
      const value = replay.values.get((twin ?? call).path);
      const isUnseenTool =
        !value && /^(?:tools(?:\.[\w$]+|\[["'][^"']+["']\])+|fetch)$/.test(call.code.text(child(call.path, "callee")));
      if (isUnseenTool || holdsPromises(call.path, value))
        found.set(call.path, { ...call, all: value?.type === "Array" });
    }
  }

  const changes: CodeChange[] = [];
  for (const { code, path, all } of found.values()) {
    const name = path.key === "init" ? nameOf(child(path.parentPath as NodePath, "id")) : undefined;
    const isShared = name !== undefined && path.scope.getBinding(name)?.scope.block.type === "Program";
    const users =
      name === undefined
        ? []
        : (isShared ? evidence.codesMentioning(name) : [code]).filter((each) => each.references(name).length > 0);
    if (name !== undefined && users.length > 0 && users.every((each) => isAwaited(evidence, each.id, name))) continue;
    // Code that treats it as a promise, next to code that does not, can be mended at either end.
    if (name !== undefined && users.some((each) => each.references(name).some((use) => isHandled(each, use))))
      return undefined;
    // Making a function async changes all its callers, and a promise that is dropped may be meant to run alongside.
    if (path.getFunctionParent()?.node.async === false || path.parent.type === "ExpressionStatement") return undefined;
    const isOperand =
      path.key === "object" || path.key === "callee" || path.parentPath?.isBinaryExpression({ operator: "**" });
    const [start, end] = [startOf(path), endOf(path)];
    if (isOperand && start === path.getStatementParent()?.node.start) return undefined;
    changes.push(
      { code, start, end: start, text: `${isOperand ? "(" : ""}await ${all ? "Promise.all(" : ""}` },
      { code, start: end, end, text: `${all ? ")" : ""}${isOperand ? ")" : ""}` },
    );
  }
  const ids = [...new Set(changes.map(({ code }) => code.id))];
  return changes.length > 0 ? patchOf(`Add the missing await in ${ids.join(" and ")}`, changes) : undefined;
}

/** A promise, or the array of them that `map` gives for an async callback. */
function holdsPromises(call: NodePath, value: ObservedValue | undefined): boolean {
  if (value?.type === "Promise") return true;
  return keyOf(child(call, "callee")) === "map" && /^Array\(\d+\) of Promise$/.test(value?.shape ?? "");
}

function isSameCallee(a: ExpressionSite, b: ExpressionSite): boolean {
  return a.code.text(child(a.path, "callee")) === b.code.text(child(b.path, "callee"));
}

/** Whether the code around an expression expects a promise. */
function isHandled(code: StepCode, path: NodePath): boolean {
  const { parent, parentPath, key } = path;
  if (parent.type === "AwaitExpression" || parent.type === "ReturnStatement" || key === "body") return true;
  if (key === "object") return /^(?:then|catch|finally)$/.test(keyOf(parentPath as NodePath) ?? "");
  if (parent.type === "ForOfStatement") return parent.await;
  const user = path.findParent((up) => !up.isArrayExpression() && !up.isSpreadElement());
  if (user?.isConditionalExpression() || user?.isLogicalExpression() || user?.type.startsWith("TS"))
    return isHandled(code, user);
  return user !== null && isCall(user) && /^Promise\.|^assert\.(?:rejects|doesNotReject)/.test(code.text(user));
}
