/** Decides which statements of a split script must share a step for the script to do what it does in Node. */
import type { Node } from "@babel/types";
import { isBuiltIn } from "../analyzer/built-ins.ts";
import { findReturns } from "../core/syntax.ts";
import { findBackgroundWork } from "./background-work.ts";
import { ScriptTree } from "./script-tree.ts";

type Group = [Node, ...Node[]];
/** The positions of the first and the last of some statements, as they are written. */
type Range = [first: number, last: number];

export function unwrapExport(node: Node): Node {
  const isExport = node.type === "ExportNamedDeclaration" || node.type === "ExportDefaultDeclaration";
  return (isExport && node.declaration) || node;
}

/** Imports take effect first, then functions, then the rest. */
export function rankOf(node: Node): number {
  if (node.type === "ImportDeclaration") return 0;
  return unwrapExport(node).type === "FunctionDeclaration" ? 1 : 2;
}

/** The statements of each step, in running order. */
export function groupStatements(written: readonly Node[]): Group[] {
  const tree = new ScriptTree(written);
  const ranges = [...findBackgroundWork(tree), ...findEarlyUses(tree)];
  // A `return` ends only its step.
  const returning = written.findIndex((node) => findReturns(node).length > 0);
  if (returning >= 0) ranges.push([returning, written.length - 1]);

  const end = written.findLastIndex((node) => rankOf(node) === 2);
  let lasts = joinRanges(ranges.map(([first, last]) => [first, Math.max(first, Math.min(last, end))]));
  for (let more = findHoistedUses(tree, lasts); more.length > 0; more = findHoistedUses(tree, lasts))
    lasts = joinRanges([...lasts, ...more]);
  const groups: Group[] = [];
  for (let first = 0; first < written.length; first = (lasts.get(first) ?? first) + 1)
    groups.push(written.slice(first, (lasts.get(first) ?? first) + 1) as Group);
  const rankOfGroup = (group: Group): number => (group.length > 1 ? 2 : rankOf(group[0]));
  return groups.sort((a, b) => rankOfGroup(a) - rankOfGroup(b));
}

/** Joins those that overlap, and gives each one's last position by its first. */
function joinRanges(ranges: Range[]): Map<number, number> {
  const lasts = new Map<number, number>();
  let open = -1;
  for (const [first, last] of ranges.toSorted(([a], [b]) => a - b)) {
    if (first > (lasts.get(open) ?? -1)) open = first;
    lasts.set(open, Math.max(last, lasts.get(open) ?? last));
  }
  return lasts;
}

/** What is declared inside a step is hoisted only to that step's top, so the step must begin above its first use. */
function findHoistedUses(tree: ScriptTree, lasts: ReadonlyMap<number, number>): Range[] {
  return [...lasts].flatMap(([first, last]): Range[] => {
    const inside = tree.statements.slice(first, last + 1).map(rankOf);
    const end = tree.statements.length - 1;
    if (inside.includes(0)) return first > 0 || last < end ? [[0, end]] : [];
    const names = inside.flatMap((rank, at) => (rank === 1 ? tree.namesOf(first + at) : []));
    const runners = tree.findRunners(names.flatMap((name) => tree.usesOf(name)));
    const earliest = runners.values().reduce((a, b) => Math.min(a, b), first);
    return earliest < first ? [[earliest, last]] : [];
  });
}

/**
 * A `let`, `const` or `class` name throws above its declaration only within its own step. A plain read throws in an
 * earlier step too, as the name is not defined there, so this finds the uses that would not, or that catch the error.
 */
function findEarlyUses(tree: ScriptTree): Range[] {
  const declaredAt = new Map<string, number>();
  for (const [index, statement] of tree.statements.entries()) {
    const node = unwrapExport(statement);
    if (node.type === "ClassDeclaration" || (node.type === "VariableDeclaration" && node.kind !== "var"))
      for (const name of tree.namesOf(index)) if (!declaredAt.has(name)) declaredAt.set(name, index);
  }
  return [...tree.nodes].flatMap((node): Range[] => {
    const last = node.type === "Identifier" ? declaredAt.get(node.name) : undefined;
    const { parent, index } = tree.placeOf(node);
    if (node.type !== "Identifier" || last === undefined || !parent) return [];
    const isAssigned = parent.type === "AssignmentExpression" && parent.left === node;
    const isTested = parent.type === "UnaryExpression" && parent.operator === "typeof";
    const isQuietRead = (): boolean =>
      index < last &&
      tree.usesOf(node.name).includes(node) &&
      (isBuiltIn(node.name) || tree.ancestorsOf(node).some(({ type }) => type === "TryStatement"));
    if (!isAssigned && !isTested && !isQuietRead()) return [];
    return [...tree.findRunners([node])].filter((first) => first < last).map((first) => [first, last]);
  });
}
