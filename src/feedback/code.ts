/** A step's syntax tree, and the questions that diagnosis and the repair rules ask of it. */
import traverse, { type NodePath } from "@babel/traverse";
import type { Node } from "@babel/types";
import { parseStep } from "../analyzer/parse.ts";
import { LINE_BREAK, positionAt } from "./classify.ts";
import type { SourcePosition } from "./types.ts";

/** Larger steps are pasted data. They are treated as if they had no code. */
const MAX_SOURCE_CHARS = 200_000;

export interface Splice {
  start: number;
  end: number;
  text: string;
}

export const startOf = ({ node }: NodePath): number => node.start ?? 0;
export const endOf = ({ node }: NodePath): number => node.end ?? 0;
export const child = (path: NodePath, key: string): NodePath => path.get(key as never) as unknown as NodePath;
export const children = (path: NodePath, key: string): NodePath[] => path.get(key as never) as NodePath[];
export const isMember = ({ type }: NodePath): boolean => /^(?:Optional)?MemberExpression$/.test(type);
export const isCall = ({ type }: NodePath): boolean => /^(?:(?:Optional)?Call|New)Expression$/.test(type);
export const contains = (outer: NodePath, inner: NodePath): boolean => outer === inner || outer.isAncestor(inner);
export const nameOf = ({ node }: NodePath): string | undefined => (node?.type === "Identifier" ? node.name : undefined);

/** The key of a member expression, property or method, where the text shows it. */
export function keyOf({ node }: NodePath): string | undefined {
  const key = ("property" in node ? node.property : "key" in node ? node.key : undefined) as Node | undefined;
  if (key?.type === "StringLiteral") return key.value;
  return key?.type === "Identifier" && !("computed" in node && node.computed) ? key.name : undefined;
}

/** Whether the expression is stored into or deleted, rather than only read. */
export function isTarget({ parent, parentPath, key }: NodePath): boolean {
  if (key === "left") return /^(?:Assignment|For)/.test(parent.type);
  if (parent.type === "UnaryExpression") return parent.operator === "delete";
  if (key === "value") return parentPath?.parent.type === "ObjectPattern";
  return /^(?:UpdateExpression|ArrayPattern|RestElement)$/.test(parent.type);
}

/** Splices that start at the same offset are applied in the order given. */
export function splice(source: string, splices: readonly Splice[], start = 0, end = source.length): string {
  let text = "";
  let at = start;
  for (const each of splices.filter((one) => one.start >= start && one.end <= end).sort((a, b) => a.start - b.start)) {
    text += source.slice(at, each.start) + each.text;
    at = each.end;
  }
  return text + source.slice(at, end);
}

export class StepCode {
  readonly id: string;
  readonly source: string;
  /** Every node outside types, parents first. Empty if the step does not parse. */
  readonly paths: readonly NodePath[];

  constructor(id: string, source: string) {
    this.id = id;
    this.source = source;
    this.paths = source.length > MAX_SOURCE_CHARS ? [] : listPaths(source);
  }

  /** The top-level statements, without their `export`. */
  get statements(): NodePath[] {
    return (this.paths[0] ? children(this.paths[0], "body") : [])
      .map((path) => (path.type.startsWith("Export") ? child(path, "declaration") : path))
      .filter(({ node }) => node);
  }

  text(path: NodePath): string {
    return this.source.slice(startOf(path), endOf(path));
  }

  positionOf(path: NodePath): SourcePosition {
    const { line = 1, column = 0 } = path.node.loc?.start ?? {};
    return positionAt(this.id, this.source, line, column + 1);
  }

  /** The innermost node at a line and column. */
  at({ line, column }: SourcePosition): NodePath | undefined {
    const lineEnd = [...this.source.matchAll(LINE_BREAK)][line - 2];
    const offset = (lineEnd ? lineEnd.index + lineEnd[0].length : 0) + column - 1;
    return this.paths.findLast((path) => startOf(path) <= offset && offset < endOf(path));
  }

  /** The identifiers that read this name. */
  references(name: string): NodePath[] {
    return this.paths.filter((path) => nameOf(path) === name && path.isReferencedIdentifier());
  }

  /** Whether any scope of the step declares the name, or any code assigns it. */
  mentionsBinding(name: string): boolean {
    return this.paths.some((path) => nameOf(path) === name && (path.scope.getBinding(name) || isTarget(path)));
  }

  /** The declarator, function or class that gives a top-level name its value. */
  declarationOf(name: string): NodePath | undefined {
    return this.paths[0]?.scope.getBinding(name)?.path;
  }

  /** The function or class that a top-level name is declared as. */
  functionOf(name: string): NodePath | undefined {
    const declaration = this.declarationOf(name);
    const value =
      declaration?.type === "VariableDeclarator" && nameOf(child(declaration, "id"))
        ? child(declaration, "init")
        : declaration;
    return value?.node && (value.isFunction() || value.isClass()) ? value : undefined;
  }

  readsOfKey(key: string): NodePath[] {
    const isRead = (path: NodePath): boolean =>
      isMember(path) ? !isTarget(path) : path.parent.type === "ObjectPattern";
    return this.paths.filter((path) => keyOf(path) === key && isRead(path));
  }

  /** Object literals, classes and assignments that give something this key. */
  writesOfKey(key: string): NodePath[] {
    const isWrite = (path: NodePath): boolean =>
      isMember(path) ? isTarget(path) : path.parent.type !== "ObjectPattern";
    return this.paths.filter((path) => keyOf(path) === key && isWrite(path));
  }
}

function listPaths(source: string): NodePath[] {
  const paths: NodePath[] = [];
  try {
    const file = parseStep(source);
    // A step that is one object literal is parsed in parentheses, which shifts every offset.
    if (file.end !== source.length) return [];
    traverse(file, {
      enter(path: NodePath): void {
        if (path.key === "typeAnnotation" || path.key === "typeArguments" || path.key === "returnType") path.skip();
        else paths.push(path);
      },
    });
    return paths;
  } catch {
    return [];
  }
}

/** The expressions of the statement that holds `path`. For a `throw`, the test that led to it comes first. */
export function expressionsAround(path: NodePath): NodePath[] {
  const holder = path.find(
    (each) => each.isStatement() || (each.key === "body" && each.isExpression()) || each.listKey === "params",
  );
  if (!holder || holder.listKey === "params") return [];
  if (holder.isExpression()) return [holder];
  const statement = holder.parentPath?.isForXStatement() && holder.key === "left" ? holder.parentPath : holder;
  const parts =
    statement.type === "VariableDeclaration"
      ? children(statement, "declarations").map((declarator) => child(declarator, "init"))
      : ["expression", "argument", "test", "right", "discriminant"].map((key) => child(statement, key));
  const guard =
    statement.type === "ThrowStatement" && statement.findParent((up) => up.isIfStatement() || up.isFunction());
  if (guard && guard.type === "IfStatement") parts.unshift(child(guard, "test"));
  return parts.filter((part) => part.node && part.isExpression());
}

/** Whether this is a parameter of a named function that does not call itself, so that another step chose its value. */
export function isParameter(path: NodePath): boolean {
  const binding = path.scope.getBinding(nameOf(path) ?? "");
  const owner = binding?.kind === "param" && binding.constant ? binding.scope.path : undefined;
  if (!owner || owner.listKey === "arguments") return false;
  const name = nameOf(child(owner.key === "init" ? (owner.parentPath as NodePath) : owner, "id"));
  return !path.scope.getBinding(name ?? "")?.referencePaths.some((use) => owner.isAncestor(use));
}
