/** What the guards share: a walk over a step's syntax, and a spelling of code that ignores its layout. */
import { isFunction, type Node, traverse } from "@babel/types";
import { parseStep } from "../../analyzer/parse.ts";

export interface NodeWithAncestors {
  node: Node;
  /** Outermost first. `key` is the field of the ancestor that leads here. */
  ancestors: { node: Node; key: string }[];
}

/** Undefined if the step does not parse. */
export function tryParse(source: string): Node | undefined {
  try {
    return parseStep(source).program;
  } catch {
    return undefined;
  }
}

export function findSites(root: Node, matches: (node: Node) => boolean): NodeWithAncestors[] {
  const sites: NodeWithAncestors[] = [];
  traverse(root, (node, ancestors) => {
    if (matches(node)) sites.push({ node, ancestors: [...ancestors] });
  });
  return sites;
}

/** The `return` statements that end the step, not a function in it. */
export function findStepReturns(root: Node): NodeWithAncestors[] {
  const returns = findSites(root, ({ type }) => type === "ReturnStatement");
  return returns.filter(({ ancestors }) => !ancestors.some(({ node }) => isFunction(node)));
}

export const contains = (root: Node, matches: (node: Node) => boolean): boolean => findSites(root, matches).length > 0;

/** A word for each node, in order. Quotes, parentheses, comments, types and `await` make no difference. */
export function spell(root: Node): string[] {
  const words: string[] = [];
  traverse(root, (node, ancestors) => {
    if (node.type === "AwaitExpression" || node.type.startsWith("TS")) return;
    if (ancestors.some(({ key }) => key === "typeAnnotation" || key === "typeArguments")) return;
    words.push(wordFor(node, ancestors.at(-1)?.key));
  });
  return words;
}

function wordFor(node: Node, key: string | undefined): string {
  if (node.type === "Identifier") return `${key === "property" ? "property" : "name"}:${node.name}`;
  if (node.type === "RegExpLiteral") return `literal:/${node.pattern}/${node.flags}`;
  if (node.type === "TemplateElement") return `literal:${node.value.raw}`;
  if (node.type === "NullLiteral") return "literal:null";
  if (node.type.endsWith("Literal") && "value" in node) return `literal:${typeof node.value} ${node.value}`;
  return "operator" in node ? `operator:${node.operator}` : node.type;
}

/** `a.b().c` gives ["a", "b", "c"]. Empty unless the chain starts with a name. */
export function chainOf(node: Node): string[] {
  if (node.type === "Identifier") return [node.name];
  if (node.type === "CallExpression" || node.type === "OptionalCallExpression") return chainOf(node.callee);
  if (node.type !== "MemberExpression" && node.type !== "OptionalMemberExpression") return [];
  const owner = chainOf(node.object);
  return owner.length > 0 ? [...owner, node.property.type === "Identifier" ? node.property.name : ""] : [];
}
