/** Tells the files that only declare things. They read nothing of another file's as they run, so they may run in any order. */
import type { AnyNode } from "acorn";

const BUILT_INS = ["Array", "Object", "Math", "Number", "Symbol", "Map", "Set", "WeakMap", "WeakSet"];

export async function onlyDeclares(text: string): Promise<boolean> {
  const { parse } = await import("acorn");
  try {
    const { body } = parse(text, { ecmaVersion: "latest", sourceType: "module" });
    const builtIns = new Set(BUILT_INS).difference(new Set(body.flatMap(namesOf)));
    return body.every((statement) => isInert(statement, builtIns));
  } catch {
    return false;
  }
}

function namesOf(node: AnyNode): string[] {
  if (node.type === "ImportDeclaration") return node.specifiers.map(({ local }) => local.name);
  if (node.type === "VariableDeclaration") return node.declarations.flatMap(namesOf);
  if ("declaration" in node && node.declaration) return namesOf(node.declaration as AnyNode);
  return "id" in node && node.id?.type === "Identifier" ? [node.id.name] : [];
}

function isInert(node: AnyNode | null | undefined, builtIns: ReadonlySet<string>): boolean {
  const holds = (part: AnyNode | null | undefined): boolean => isInert(part, builtIns);
  switch (node?.type) {
    case undefined:
    case "Literal":
    case "EmptyStatement":
    case "ImportDeclaration":
    case "ExportAllDeclaration":
    case "FunctionDeclaration":
    case "FunctionExpression":
    case "ArrowFunctionExpression":
      return true;
    case "ExportNamedDeclaration":
    case "ExportDefaultDeclaration":
      return holds(node.declaration as AnyNode | null);
    case "VariableDeclaration":
      return node.declarations.every(({ id, init }) => id.type === "Identifier" && holds(init));
    case "ClassDeclaration":
      return !node.superClass && node.body.body.every(holds);
    case "ObjectExpression":
      return node.properties.every(holds);
    case "ArrayExpression":
      return node.elements.every(holds);
    case "Property":
    case "MethodDefinition":
    case "PropertyDefinition":
      return !node.computed && holds(node.value);
    case "MemberExpression":
      return !node.computed && node.object.type === "Identifier" && builtIns.has(node.object.name);
    case "NewExpression": {
      // Any other argument could have a method that the constructor calls.
      const isList = (given: AnyNode): boolean =>
        given.type === "ArrayExpression" && given.elements.every((element) => element?.type === "Literal");
      return node.callee.type === "Identifier" && builtIns.has(node.callee.name) && node.arguments.every(isList);
    }
    default:
      return false;
  }
}
