/** Finds where a split script must declare a `var` early, as a step hoists only the declarations in its own text. */
import type { Node } from "@babel/types";
import { babel } from "../analyzer/parser-packages.ts";
import { ownStatements } from "../core/syntax.ts";

export interface ScriptPiece {
  readonly nodes: readonly Node[];
  readonly code: string;
  /** The name of the function that it declares, if it is a function declaration. */
  readonly functionName: string | undefined;
}

/** Words in strings and comments count too, which at worst declares a variable earlier than need be. */
const WORD = /(?<![\p{ID_Continue}$]|[^.]\.)[\p{ID_Start}$_][\p{ID_Continue}$]*/gu;

function varsOf({ nodes }: ScriptPiece): string[] {
  return nodes
    .flatMap((node) => [...ownStatements(node)])
    .filter((node) => node.type === "VariableDeclaration" && node.kind === "var")
    .flatMap((node) => Object.keys(babel.types.getBindingIdentifiers(node)));
}

/** For each piece, in running order: the names that it is the first to use, itself or through a function, and that only a later piece declares. */
export function findEarlyVars(pieces: readonly ScriptPiece[]): string[][] {
  const declared = pieces.map(varsOf);
  const waiting = new Set(declared.flat());
  const uncalled = new Map(pieces.flatMap(({ functionName, code }) => (functionName ? [[functionName, code]] : [])));
  for (const name of uncalled.keys()) waiting.delete(name);
  return pieces.map(({ code, functionName }, index) => {
    for (const name of declared[index] ?? []) waiting.delete(name);
    if (functionName || waiting.size === 0) return [];
    const words = new Set(code.match(WORD));
    for (const word of words) {
      for (const inner of uncalled.get(word)?.match(WORD) ?? []) words.add(inner);
      uncalled.delete(word);
    }
    return [...words].filter((word) => waiting.delete(word));
  });
}
