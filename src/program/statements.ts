/** Cuts a plain script into its top-level statements. The parser is loaded on first use. */
import type { Node, Program as Script } from "@babel/types";
import { babel } from "../analyzer/parser-packages.ts";
import { messageOf } from "../core/errors.ts";
import { STEP_SYNTAX } from "../core/syntax.ts";
import { groupStatements, rankOf, unwrapExport } from "./grouping.ts";
import { findEarlyVars } from "./hoisting.ts";

export interface Statement {
  readonly start: number;
  readonly end: number;
  /** What it declares, or else what it acts on. */
  readonly name: string;
  readonly declares: boolean;
  /** The variables that it uses ahead of their `var`. */
  readonly hoists?: readonly string[];
}

export type Statements =
  /** In the order that they take effect: imports, then functions, then the rest. */
  { statements: Statement[]; strict: boolean } | { syntaxError: string };

const TYPE_ONLY = new Set(["TSInterfaceDeclaration", "TSTypeAliasDeclaration", "TSDeclareFunction"]);
const MAX_NAME_CHARS = 60;

function parseScript(code: string): Script {
  const { parse } = babel.parser;
  try {
    return parse(code, { ...STEP_SYNTAX, plugins: ["typescript"] }).program;
  } catch {
    return parse(code, STEP_SYNTAX).program;
  }
}

export function findStatements(text: string): Statements {
  // The parser takes a shebang only at the very start.
  const shift = text.startsWith("\uFEFF") ? 1 : 0;
  let script: Script;
  try {
    script = parseScript(text.slice(shift));
  } catch (error) {
    return { syntaxError: messageOf(error) };
  }
  const pieces = groupStatements(script.body.filter((node) => !doesNothing(node))).map((nodes) => {
    const [node, last] = [nodes[0], nodes.at(-1) as Node];
    const start = (node.start ?? 0) + shift;
    const functionName = rankOf(node) === 1 ? declaredName(node) : undefined;
    return { nodes, node, last, start, functionName, code: text.slice(start, (last.end ?? 0) + shift) };
  });
  const earlyVars = findEarlyVars(pieces);
  const statements = pieces.map(({ node, last, start, code }, index): Statement => {
    // A semicolon that opens a line guards the next statement, and stays when this one is rewritten.
    const bare = code.endsWith(";") ? code.slice(0, -1).trimEnd() : code;
    const isGuard = /[\r\n]/.test(code.slice(bare.length)) && !("body" in last || "consequent" in last);
    const declared = declaredName(node);
    const name = (declared ?? subjectOf(node, 0)).slice(0, MAX_NAME_CHARS);
    const end = start + (isGuard ? bare : code).length;
    const hoists = earlyVars[index] ?? [];
    return { start, end, name, declares: declared !== undefined, ...(hoists.length > 0 && { hoists }) };
  });
  return {
    statements,
    strict: script.directives.some((directive) => directive.value.value === "use strict"),
  };
}

function doesNothing(statement: Node): boolean {
  const node = unwrapExport(statement);
  if (node.type === "EmptyStatement" || TYPE_ONLY.has(node.type)) return true;
  if (node.type === "ImportDeclaration") return node.importKind === "type";
  if (node.type === "ExportNamedDeclaration") return !node.source;
  return "declare" in node && node.declare === true;
}

/** The first name that a statement or pattern binds. */
function declaredName(node: Node | null | undefined): string | undefined {
  switch (node?.type) {
    case "Identifier":
      return node.name;
    case "ExportNamedDeclaration":
    case "ExportDefaultDeclaration":
      return node.declaration?.type === "Identifier" ? undefined : declaredName(node.declaration);
    case "ImportDeclaration":
      return node.specifiers[0]?.local.name;
    case "VariableDeclaration":
      return declaredName(node.declarations[0]?.id);
    case "FunctionDeclaration":
    case "ClassDeclaration":
    case "TSEnumDeclaration":
    case "TSModuleDeclaration":
      return declaredName(node.id);
    case "ObjectPattern":
      return declaredName(node.properties[0]);
    case "ArrayPattern":
      return declaredName(node.elements.find((element) => element !== null));
    case "ObjectProperty":
      return declaredName(node.value);
    case "AssignmentPattern":
      return declaredName(node.left);
    case "RestElement":
      return declaredName(node.argument);
    default:
      return undefined;
  }
}

/** Such as "console.log", "total" or "for". */
function subjectOf(node: Node, depth: number): string {
  const inner = (child: Node): string => (depth > 50 ? "expression" : subjectOf(child, depth + 1));
  switch (node.type) {
    case "Identifier":
      return node.name;
    case "ExpressionStatement":
      return inner(node.expression);
    case "AwaitExpression":
    case "UnaryExpression":
    case "UpdateExpression":
      return inner(node.argument);
    case "AssignmentExpression":
      return inner(node.left);
    case "CallExpression":
    case "OptionalCallExpression":
    case "NewExpression":
      return inner(node.callee);
    case "MemberExpression":
    case "OptionalMemberExpression":
      return node.object.type === "Identifier" && !node.computed
        ? `${node.object.name}.${inner(node.property)}`
        : inner(node.object);
    default:
      return /Statement$|Declaration$/.test(node.type)
        ? (/[A-Z][a-z]+/.exec(node.type)?.[0].toLowerCase() ?? "statement")
        : "expression";
  }
}
