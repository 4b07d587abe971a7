/** Follows a value backwards through one step's text. */
import type { NodePath } from "@babel/traverse";
import { child, children, contains, isCall, isMember, isTarget, nameOf, type StepCode } from "./code.ts";

export interface Flow {
  /** The names from outside the step that the value may come from, nearest first. */
  names: string[];
  /** The code that it passes through. */
  through: NodePath[];
}

export function flowInto(code: StepCode, starts: readonly NodePath[]): Flow {
  const names = new Set<string>();
  const through = new Set(starts);
  const followed = new Set<unknown>();
  for (const part of through) {
    for (const path of code.paths) {
      const name = nameOf(path);
      if (name === undefined || !contains(part, path) || !isRead(path)) continue;
      const binding = path.scope.getBinding(name);
      // `const rows = rows.filter(f)` reads the earlier `rows`.
      if (!binding || (binding.scope.block.type === "Program" && contains(binding.path, path))) names.add(name);
      if (!binding || followed.has(binding)) continue;
      followed.add(binding);
      for (const source of [...sourcesOf(code, binding.path), ...changesOf(code, name)]) through.add(source);
    }
  }
  return { names: [...names], through: [...through] };
}

/** The code that gives a top-level name its value in this step, or changes it. */
export function writersOf(code: StepCode, name: string): NodePath[] {
  const declaration = code.declarationOf(name);
  const found = [...(declaration ? sourcesOf(code, declaration) : []), ...changesOf(code, name)];
  // A change through an alias does not mention the name, so then any statement may be the writer.
  return found.length > 0 ? found : code.statements;
}

/** `total += n` reads `total` too. */
function isRead(path: NodePath): boolean {
  const { parent } = path;
  return (parent.type === "AssignmentExpression" && parent.operator !== "=") || path.isReferencedIdentifier();
}

function sourcesOf(code: StepCode, declaration: NodePath): NodePath[] {
  if (declaration.type === "VariableDeclarator") {
    const loop = declaration.parentPath?.parentPath;
    const source =
      loop?.isForXStatement() && declaration.parentPath?.key === "left"
        ? child(loop, "right")
        : child(declaration, "init");
    return source.node ? [source] : [];
  }
  const owner = declaration.listKey === "params" ? declaration.parentPath : undefined;
  if (!owner) return [declaration];
  const call = owner.listKey === "arguments" ? owner.parentPath : undefined;
  if (call) {
    const callee = child(call, "callee");
    return [
      isMember(callee) ? child(callee, "object") : callee,
      ...children(call, "arguments").filter((each) => each !== owner),
    ];
  }
  const id = child(owner.parent.type === "VariableDeclarator" ? (owner.parentPath as NodePath) : owner, "id");
  return code
    .references(nameOf(id) ?? "")
    .flatMap(({ parentPath }) => (parentPath && isCall(parentPath) ? [parentPath] : []));
}

/** The statements that assign to the name or a member of it, or call a method of it for its effect. */
function changesOf(code: StepCode, name: string): NodePath[] {
  return code.paths.flatMap((path) => {
    if (nameOf(path) !== name) return [];
    let top = path;
    while (top.parentPath && (top.key === "object" || top.key === "callee")) top = top.parentPath;
    const isEffect = top !== path && top.parent.type === "ExpressionStatement";
    return top.parentPath && (isTarget(top) || isEffect) ? [top.parentPath] : [];
  });
}
