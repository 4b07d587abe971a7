/**
 * Sees whether a patch removes or weakens an assertion: a call of `console.assert`, `assert` or `expect`, an `if` that
 * throws, or the value of a name like `expected`. Each must still be there, and be reached under no new condition.
 */
import { isFunction, isLoop, type Node } from "@babel/types";
import { distance } from "fastest-levenshtein";
import type { Diagnosis } from "../../feedback/types.ts";
import { chainOf, findSites, findStepReturns, type NodeWithAncestors, spell, tryParse } from "./syntax.ts";

/** A step that a patch rewrites. `before` is empty for a new one. */
export interface Rewrite {
  stepId: string;
  before: string;
  after: string;
}

interface Assertion {
  code: string;
  lines: [first: number, last: number];
  method: string;
  /** What it checks, without its message. */
  operands: string[][];
  /** What may keep it from running or from failing the step. */
  conditions: string[];
}

const ASSERT_MODULE = /["'](?:node:)?assert(?:\/strict)?["']/;
const ONE_OPERAND = /^(?:assert|ok|strict|ifError)$/;
const OTHER_NAMES = /^(?:(?:not)?(?:deep|partialDeep)?(?:strict)?equal|(?:doesNot)?(?:throw|reject)s?)$/i;
const EXPECTED = /^(?:expected|wanted|want)(?![a-z])|^EXPECTED/;
const MENTION = /\bassert\b|\bexpect\s*\(|\bthrow\b/g;

/** Why the patch is refused, if it is. `program` is the code of every step before the patch. */
export function findWeakenedAssertion(
  rewrites: readonly Rewrite[],
  diagnosis: Diagnosis,
  program: readonly string[],
): string | undefined {
  const names = findAssertNames(program);
  const remaining = rewrites.flatMap(({ after }) => findAssertions(after, names) ?? []);
  for (const { stepId, before, after } of rewrites) {
    if (countOverrides(after, names) > countOverrides(before, names)) return "it replaces the function that asserts";
    if (isStrict(before) && !isStrict(after)) return "it makes strict assertions loose";
    const assertions = findAssertions(before, names);
    if (!assertions && (after.match(MENTION)?.length ?? 0) < (before.match(MENTION)?.length ?? 0)) {
      return `it removes an assertion from "${stepId}"`;
    }
    for (const old of assertions ?? []) {
      const index = remaining.findIndex((next) => isKept(old, next, stepId, diagnosis));
      if (index < 0) return `it removes or weakens the assertion ${old.code}`;
      remaining.splice(index, 1);
    }
  }
  return undefined;
}

const isStrict = (source: string): boolean => /assert\/strict["']|\bstrict(?: as |: ?)assert\b/.test(source);

/** The names under which the program has `node:assert` or its parts. */
function findAssertNames(program: readonly string[]): Set<string> {
  const names = new Set(["assert", "expect"]);
  for (const source of program.filter((code) => ASSERT_MODULE.test(code))) {
    const root = tryParse(source);
    for (const statement of root?.type === "Program" ? root.body : []) {
      if (!isAssertImport(statement, source)) continue;
      for (const { node, ancestors } of findSites(statement, ({ type }) => type === "Identifier")) {
        if (["local", "id", "value"].includes(ancestors.at(-1)?.key ?? "")) names.add(chainOf(node).join());
      }
    }
  }
  return names;
}

const codeOf = (node: Node, source: string): string => source.slice(node.start ?? 0, node.end ?? 0);

const isAssertImport = (node: Node, source: string): boolean =>
  (node.type === "ImportDeclaration" || node.type === "VariableDeclaration") &&
  ASSERT_MODULE.test(codeOf(node, source));

function isAsserter([first = "", second]: string[], names: ReadonlySet<string>): boolean {
  return first === "console" ? second === "assert" : names.has(first) || OTHER_NAMES.test(first);
}

/** Assignments and declarations that put something else in an asserting function's place. */
function countOverrides(source: string, names: ReadonlySet<string>): number {
  const root = tryParse(source);
  if (!root) return Number.NaN;
  const overrides = findSites(root, (node) => {
    const declares = node.type === "VariableDeclarator" || node.type === "FunctionDeclaration";
    const target = node.type === "AssignmentExpression" ? node.left : declares ? node.id : undefined;
    if (!target || ASSERT_MODULE.test(codeOf(node, source))) return false;
    const chain = chainOf(target).filter((name) => name !== "globalThis");
    return chain.join() === "console" || chain.join() === "console,assert" || names.has(chain[0] ?? "");
  });
  return overrides.length;
}

function findAssertions(source: string, names: ReadonlySet<string>): Assertion[] | undefined {
  const root = tryParse(source);
  if (!root) return undefined;
  const returns = findStepReturns(root);
  return findSites(root, (node) => readCheck(node, names) !== undefined).flatMap((site) => {
    const { node } = site;
    const check = readCheck(node, names);
    // `expect(x)` is only the start of `expect(x).toBe(y)`.
    if (!check || site.ancestors.at(-1)?.key === "object") return [];
    return {
      code: `\`${codeOf(node, source).split("\n")[0]?.slice(0, 120)}\``,
      lines: [node.loc?.start.line ?? 0, node.loc?.end.line ?? 0],
      method: check.method,
      operands: check.operands.map(spell),
      conditions: [
        ...conditionsOf(site),
        ...returns
          .filter((exit) => (exit.node.end ?? 0) <= (node.start ?? 0))
          .map((exit) => `return ${conditionsOf(exit)}`),
      ],
    };
  });
}

function readCheck(node: Node, names: ReadonlySet<string>): { method: string; operands: Node[] } | undefined {
  if (node.type === "IfStatement") {
    const throws = (branch: Node | null | undefined): boolean =>
      branch?.type === "ThrowStatement" || (branch?.type === "BlockStatement" && branch.body.some(throws));
    if (throws(node.consequent)) return { method: "throw if", operands: [node.test] };
    return throws(node.alternate) ? { method: "throw unless", operands: [node.test] } : undefined;
  }
  if (node.type === "VariableDeclarator" && node.id.type === "Identifier" && EXPECTED.test(node.id.name)) {
    return node.init ? { method: "expected", operands: [node.init] } : undefined;
  }
  if (node.type !== "CallExpression") return undefined;
  const chain = chainOf(node.callee);
  if (!isAsserter(chain, names)) return undefined;
  const method = chain.at(-1) ?? "";
  if (chain[0] === "expect") return { method, operands: [node.callee, ...node.arguments] };
  return { method, operands: node.arguments.slice(0, ONE_OPERAND.test(method) ? 1 : 2) };
}

function conditionsOf({ ancestors }: NodeWithAncestors): string[] {
  return ancestors.flatMap(({ node, key }) => {
    if (node.type === "TryStatement") return key === "handler" || (key === "block" && node.handler) ? [key] : [];
    if (node.type === "LogicalExpression") return key === "right" ? [spell(node.left).join()] : [];
    if (node.type === "IfStatement" || node.type === "ConditionalExpression") {
      return key === "test" ? [] : [`${key} ${spell(node.test)}`];
    }
    // The head of a loop may be the fault, so it may change.
    return isLoop(node) || isFunction(node) || node.type === "SwitchCase" ? ["block of its own"] : [];
  });
}

function isSubset(part: readonly string[], whole: readonly string[]): boolean {
  const count = (words: readonly string[], word: string): number => words.filter((other) => other === word).length;
  return [...new Set(part)].every((word) => count(part, word) <= count(whole, word));
}

function isKept(old: Assertion, next: Assertion, stepId: string, { kind, place, missing }: Diagnosis): boolean {
  if (!isSubset(next.conditions, old.conditions)) return false;
  const [before, after] = [old.operands.flat(), next.operands.flat()];
  const isPresent = (word: string): boolean => before.includes(word);
  const isRespelt = (word: string, other = ""): boolean => {
    if (isPresent(other) || word.split(":")[0] !== other.split(":")[0]) return false;
    const name = word.slice(word.indexOf(":") + 1);
    if (word.startsWith("name:")) return name === missing?.name;
    return word.startsWith("property:") && (name === missing?.name || (name.length > 4 && distance(word, other) <= 2));
  };
  const sameMethod = old.method === next.method || (old.method === missing?.name && kind !== "assertion");
  if (!sameMethod || old.operands.length !== next.operands.length) return false;
  if (before.length === after.length && before.every((word, at) => word === after[at] || isRespelt(word, after[at]))) {
    return true;
  }

  // The assertion threw while computing its operands, as `assert.equal(stack.size(), 0)` may. A patch may then change
  // how they are computed.
  const isInside = place?.stepId === stepId && place.line >= old.lines[0] && place.line <= old.lines[1];
  if (!isInside || kind === "assertion" || (old.method.startsWith("throw") && kind === "other")) return false;
  const fixedParts = (words: string[]): string =>
    words.filter((word) => /^(?:literal|operator):|^Conditional|^Optional/.test(word)).join();
  const isAboutNames = (words: string[]): boolean => words.some((word) => word.startsWith("name:"));
  const comparesItself = next.operands.length === 2 && next.operands[0]?.join() === next.operands[1]?.join();
  return (
    fixedParts(before) === fixedParts(after) &&
    old.operands.every((words, at) => isAboutNames(words) === isAboutNames(next.operands[at] ?? [])) &&
    !comparesItself
  );
}
