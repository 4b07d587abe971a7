/**
 * The grammar of a step: a sloppy script that may also await, return, import and export, in JavaScript or TypeScript.
 * The compiler reads it with acorn and everything else with Babel. test/analyzer/grammar.test.ts holds them to each other.
 */
import type { ParserOptions } from "@babel/parser";

/** The options that acorn and Babel share. */
export const STEP_FREEDOMS = {
  sourceType: "script",
  allowAwaitOutsideFunction: true,
  allowReturnOutsideFunction: true,
  allowImportExportEverywhere: true,
} as const;

/** How Babel reads step code. */
export const STEP_SYNTAX: ParserOptions = {
  ...STEP_FREEDOMS,
  allowUndeclaredExports: true,
  attachComment: false,
  errorRecovery: true,
};

/** A `<` after an operand, the space before it, and the text from there to a `>` that a call's arguments follow. */
const ANGLE_BRACKETS = /<(?<=[\w$)\]\P{ASCII}](\s*)<)(?=([^;=]{1,1000}?)>\s*[(`])/gu;
const TYPE_KEYWORD = /\b(?:any|bigint|boolean|keyof|never|number|object|readonly|string|symbol|typeof|unknown|void)\b/;
const LOWERCASE_OPERAND = /(?:^|[,|&?])\s*(?!null\b|undefined\b)[a-z][\w$]*(?![\w$]|\s*\??:)/;

/**
 * Whether to read code as TypeScript even if it is valid JavaScript, where `f<T>(x)` is two comparisons.
 * Nobody compares the result of a comparison, but `[a < b, c > (d)]` may be meant. There the spelling decides:
 * type arguments touch their function, and are built-in types or begin with a capital.
 */
export function hasGenericCall(source: string): boolean {
  return source.matchAll(ANGLE_BRACKETS).some(([, space, inside = ""]) => {
    if (!/[,|&?]/.test(inside)) return true;
    return space === "" && (TYPE_KEYWORD.test(inside) || !LOWERCASE_OPERAND.test(inside));
  });
}

/** The properties through which a statement holds other statements, in acorn's tree and in Babel's. */
const NESTING = [
  "body",
  "consequent",
  "alternate",
  "cases",
  "block",
  "handler",
  "finalizer",
  "declaration",
  "init",
  "left",
];

/** `statement` and the statements inside it, in order, without those of its functions and classes. */
export function* ownStatements<T extends { type: string }>(statement: T): Generator<T> {
  if (!/(?:Statement|^VariableDeclaration|^Export\w+Declaration|^SwitchCase|^CatchClause)$/.test(statement.type))
    return;
  yield statement;
  const children = Object.entries<T | T[] | null>(statement as never).flatMap(
    ([key, value]) => (NESTING.includes(key) && value) || [],
  );
  for (const child of children) yield* ownStatements(child);
}

/** The `return` statements in `statement` that end the step. */
export function findReturns<T extends { type: string }>(statement: T): T[] {
  return [...ownStatements(statement).filter(({ type }) => type === "ReturnStatement")];
}
