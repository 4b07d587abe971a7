/** Failures that the text explains: an unknown name, an assignment to a constant, code that does not end. */
import type { NodePath } from "@babel/traverse";
import globals from "globals";
import { analyze } from "../analyzer/analyze.ts";
import { isBuiltIn } from "../analyzer/built-ins.ts";
import { unknownNameOf } from "./classify.ts";
import { child, isTarget, nameOf } from "./code.ts";
import type { Evidence } from "./evidence.ts";
import type { Findings, StepFailure } from "./findings.ts";
import type { ExpressionSite } from "./instrument.ts";
import { lineageOf, suspectOf } from "./lineage.ts";
import { byNearness, isNear } from "./spelling.ts";
import type { SourcePosition, Suspect } from "./types.ts";

const BUILT_INS = [
  ...Object.keys(globals.builtin),
  ...Object.keys(globals["shared-node-browser"]),
  "tools",
  "require",
].filter(isBuiltIn);

/** The names that code at `path` could use while the step runs. */
export function namesInScope(evidence: Evidence, stepId: string, path?: NodePath): string[] {
  const locals = Object.keys(path?.scope.getAllBindings() ?? {});
  return [...new Set([...locals, ...evidence.variablesBefore(stepId).map(({ name }) => name), ...BUILT_INS])];
}

/** The steps below `stepId` that bind the name. */
export function findLaterBinders(evidence: Evidence, stepId: string, name: string): string[] {
  return evidence.view.steps
    .slice(evidence.positionOf(stepId) + 1)
    .filter(({ source, binds }) => binds.includes(name) || (source.includes(name) && analyze(source).binds.has(name)))
    .map(({ id }) => id);
}

export function explainUnknownName(evidence: Evidence, { stepId, error, frames: [position] }: StepFailure): Findings {
  const name = unknownNameOf(error) ?? "";
  const code = evidence.code(position?.stepId ?? stepId);
  const inScope = namesInScope(evidence, stepId, code.references(name)[0]).filter((other) => other !== name);
  const available = byNearness(
    name,
    inScope.filter((other) => !isBuiltIn(other) || isNear(name, other)),
  );
  const missing = { what: "name" as const, name, available };
  const unknown = `${name} is not defined`;

  const [later] = findLaterBinders(evidence, stepId, name);
  if (later !== undefined) {
    const leads = [
      { stepId, reason: `stands above ${later}` },
      { stepId: later, reason: `defines ${name} too late` },
    ];
    return { missing, leads, summary: `${unknown} yet: step ${later}, further down, defines it` };
  }
  if (code.declarationOf(name)) return { missing, summary: `${name} is used above its declaration` };

  const near = available.find((other) => isNear(name, other));
  if (near !== undefined) {
    const summary = `${unknown}. Did you mean ${near}?`;
    const maker = evidence.variablesBefore(stepId).find((variable) => variable.name === near)?.madeBy;
    if (maker === undefined) return { missing, summary };
    const usersOf = (wanted: string): number =>
      evidence.codesMentioning(wanted).filter((each) => each.references(wanted).length > 0).length;
    const declarer = [{ stepId: maker, reason: `declares ${near}` }];
    return usersOf(near) === 0 && usersOf(name) > 1
      ? { missing, summary, leads: declarer }
      : { missing, summary, others: declarer };
  }

  const hider = evidence
    .codesMentioning(name)
    .findLast(
      (each) =>
        evidence.positionOf(each.id) < evidence.positionOf(stepId) &&
        each.paths.some((path) => isHiddenDeclaration(path, name)),
    );
  if (!hider) return { missing, summary: unknown };
  return {
    missing,
    summary: unknown,
    leads: [{ stepId: hider.id, reason: `declares ${name} only inside a block or function` }],
  };
}

function isHiddenDeclaration(path: NodePath, name: string): boolean {
  const isDeclared = nameOf(path) === name && path.key === "id" && path.parentPath?.parentPath?.key !== "left";
  return isDeclared && path.scope.getBinding(name)?.scope.block.type !== "Program";
}

export interface ConstAssignment {
  name: string;
  target: ExpressionSite;
  declaration: ExpressionSite;
}

export function findConstAssignment(
  evidence: Evidence,
  stepId: string,
  position: SourcePosition | undefined,
): ConstAssignment | undefined {
  const code = evidence.code(position?.stepId ?? stepId);
  const around = position && code.at(position)?.getStatementParent();
  const variables = evidence.variablesBefore(stepId);
  for (const path of code.paths) {
    const name = nameOf(path);
    if (name === undefined || !isTarget(path) || (around && !around.isAncestor(path))) continue;
    const target = { code, path };
    const binding = path.scope.getBinding(name);
    if (binding?.kind === "const" || binding?.kind === "module")
      return { name, target, declaration: { code, path: binding.path } };
    const maker = evidence.code(stepId).declarationOf(name)
      ? stepId
      : variables.find((each) => each.name === name)?.madeBy;
    const declared = binding || maker === undefined ? undefined : evidence.code(maker).declarationOf(name);
    if (maker !== undefined && declared && /^(?:const|module)$/.test(declared.scope.getBinding(name)?.kind ?? ""))
      return { name, target, declaration: { code: evidence.code(maker), path: declared } };
  }
  return undefined;
}

export function explainConstAssignment(evidence: Evidence, { stepId, frames: [position] }: StepFailure): Findings {
  const found = findConstAssignment(evidence, stepId, position);
  if (!found) return {};
  const { name, target, declaration } = found;
  const declarer = [{ stepId: declaration.code.id, reason: `declares ${name} with const` }];
  const summary = `${name} is a constant, and cannot be assigned`;
  return isMeantToChange(found)
    ? { summary, leads: declarer }
    : { summary, leads: [{ stepId: target.code.id, reason: `assigns to ${name}` }], others: declarer };
}

/** `if (x = 5)` is a mistaken comparison, and `LIMIT = 5` overwrites what was meant to be constant. */
export function isMeantToChange({ name, target, declaration }: ConstAssignment): boolean {
  const assignment = target.path.findParent((up) => up.isAssignmentExpression() || up.isUpdateExpression());
  const isStatement =
    assignment?.isUpdateExpression() ||
    assignment?.parent.type === "ExpressionStatement" ||
    assignment?.key === "update";
  const init = declaration.path.isVariableDeclarator() ? child(declaration.path, "init") : undefined;
  return isStatement && Boolean(init?.node) && !init?.isFunction() && !/^[A-Z][A-Z\d_]+$/.test(name);
}

/**
 * Explains a step that ran out of time or memory from its text alone, because running it again would hit the same
 * limit.
 */
export function explainRunaway(evidence: Evidence, { stepId }: StepFailure): Findings {
  const own = evidence.code(stepId);
  const inputs = new Map(evidence.inputsOf(stepId).map((input) => [input.name, input]));
  const variables = evidence.variablesBefore(stepId);
  const spots: (ExpressionSite & { name?: string })[] = own.paths[0] ? [{ code: own, path: own.paths[0] }] : [];
  for (const input of inputs.values()) {
    const called = evidence.functionOf(input);
    if (!called) continue;
    spots.push({ ...called, name: input.name });
    const { reads } = analyze(called.code.source).functions.get(input.name) ?? {};
    for (const variable of variables) if (reads?.has(variable.name)) inputs.set(variable.name, variable);
  }
  const leads = spots
    .flatMap(({ code, path, name }) =>
      code.paths.filter((each) => path.isAncestor(each) && mayNotEnd(each, name)).map((loop) => ({ code, name, loop })),
    )
    // A loop that counts is the likeliest to end.
    .sort((a, b) => Number(isCounted(a.loop)) - Number(isCounted(b.loop)))
    .map(
      ({ code, name, loop }): Suspect => ({
        stepId: code.id,
        reason: `${name ? `defines ${name}, which ` : ""}may never get past its line ${code.positionOf(loop).line}`,
      }),
    );
  return { leads, others: lineageOf(evidence, [...inputs.values()]).map((link) => suspectOf(link)) };
}

function mayNotEnd(path: NodePath, functionName: string | undefined): boolean {
  if (path.isWhile() || path.isForStatement()) return true;
  const callee = path.key === "callee" ? nameOf(path) : undefined;
  return callee !== undefined && [functionName, "setInterval", "Promise"].includes(callee);
}

function isCounted({ node }: NodePath): boolean {
  return node.type === "ForStatement" && node.update?.type === "UpdateExpression";
}
