/** Ranks the steps behind a value in which nothing is visibly broken. These are likelihoods, not findings. */
import type { NodePath } from "@babel/traverse";
import { analyze } from "../analyzer/analyze.ts";
import { child, children, contains, isCall, isMember, keyOf, nameOf } from "./code.ts";
import type { Evidence } from "./evidence.ts";
import type { StepFailure } from "./findings.ts";
import {
  isComputed,
  isRebinding,
  type LineageLink,
  lineageOf,
  sourceOf,
  sourceOfLink,
  suspectOf,
  type ValueSource,
} from "./lineage.ts";
import type { ObservedExpression, Reproduction } from "./reproduce.ts";
import type { Suspect } from "./types.ts";

/** Likeliest first. */
const RANK = { odd: 0, tested: 1, helper: 2, computed: 3, checked: 4, given: 5, checker: 6 } as const;

/** Code that is legal and seldom does what it seems to. */
const PITFALLS: readonly [RegExp, string][] = [
  [/\.(?:sort|toSorted)\(\)/, "sorts as text"],
  [/\.map\(parseInt\)/, "passes each index to parseInt as its radix"],
  [/\.fill\([[{]/, "fills an array with one shared object"],
];
const MAKES_TEXT = /\.(?:split|match|exec|toFixed)\(/;
const LOOKUP = /^(?:find|findLast|get|at|pop|shift)$/;

type Ranked = Suspect & { rank: number };

function rank(evidence: Evidence, source: ValueSource, { sites, sides, observations }: Reproduction): Ranked[] {
  // A function that rejects a value, such as a validator or a home-made `assertEqual`, reports the fault and is seldom
  // its cause.
  const [site] = sites;
  const thrown = site?.expressions.find(
    (path) => path.parent.type === "ThrowStatement" || /^(?:console\.)?assert\b/.test(site.code.text(path)),
  );
  const isTextForNumber =
    /^-?\d/.test(sides?.expected ?? "") && observations.some(({ value }) => /^"-?[\d.]+"$/.test(value.sample));
  return lineageOf(evidence, source.inputs)
    .map((link): Ranked => {
      const { stepId, name, role } = link;
      const as = (category: keyof typeof RANK, detail?: string): Ranked => ({
        ...suspectOf(link, detail),
        rank: RANK[category],
      });
      const code = evidence.code(stepId);
      const { inputs, through } = sourceOfLink(evidence, link);
      const text = through.map((path) => code.text(path)).join("\n");
      if (thrown && code.functionOf(name)?.isAncestor(thrown)) return as("checker", ", which made the check");
      if (role === "changed" && isSideEffect(evidence, link)) return as("odd", ", perhaps by accident");
      if (isRebinding(evidence, link) && !inputs.some((input) => input.name === name))
        return as("odd", " anew, hiding an earlier one");
      const [, pitfall] = PITFALLS.find(([pattern]) => pattern.test(text)) ?? [];
      if (pitfall) return as("odd", `, and ${pitfall}`);
      if (isTextForNumber && MAKES_TEXT.test(text)) return as("odd", ", and may have left numbers as text");
      if (role === "defines" || (role === "made" && analyze(code.source).functions.has(name))) {
        if (source.inputs.some((input) => input.name === name)) return as("tested", ", the function under test");
        return as(isChecked(evidence, link) ? "checked" : "helper");
      }
      return as(isComputed(evidence, link) ? (isChecked(evidence, link) ? "checked" : "computed") : "given");
    })
    .sort((a, b) => a.rank - b.rank);
}

/** Puts the failed step ahead of the links from this rank on. */
function withOwn(ranked: readonly Ranked[], own: Suspect, from: number): Suspect[] {
  const plain = ({ stepId, reason }: Suspect): Suspect => ({ stepId, reason });
  return [...ranked.filter((each) => each.rank < from), own, ...ranked.filter((each) => each.rank >= from)].map(plain);
}

/** Ranks the suspects when a value differs from the expected one. */
export function blameResult(evidence: Evidence, reproduction: Reproduction): Suspect[] {
  const { source } = reproduction;
  const { stepId } = source;
  const code = evidence.code(stepId);
  // A step that checks its own product, as opposed to one that only checks.
  const product = [...analyze(code.source).declares].find(
    (name) =>
      source.through.some((path) => code.declarationOf(name)?.isAncestor(path) || code.declarationOf(name) === path) &&
      (code.functionOf(name) ||
        evidence.view.steps
          .slice(evidence.positionOf(stepId) + 1)
          .some((step) => analyze(step.source).inputs.has(name))),
  );
  const own = { stepId, reason: product ? `computes ${product}` : "makes the check" };
  return withOwn(rank(evidence, source, reproduction), own, product ? RANK.computed : RANK.checker);
}

/** Ranks the suspects when a lookup, such as `find` or `get`, found nothing. */
export function blameLookup(evidence: Evidence, reproduction: Reproduction, culprit: ObservedExpression): Suspect[] {
  const { source } = reproduction;
  const { code } = culprit;
  const ranked = rank(evidence, source, reproduction);
  const own = { stepId: code.id, reason: "looks for something that is not there" };
  const declaration = culprit.path.scope.getBinding(nameOf(culprit.path) ?? "")?.path;
  const path =
    declaration?.isVariableDeclarator() && nameOf(child(declaration, "id")) && child(declaration, "init").node
      ? child(declaration, "init")
      : culprit.path;
  const keys = isMember(path)
    ? [child(path, "property")]
    : isCall(path) && LOOKUP.test(keyOf(child(path, "callee")) ?? "")
      ? children(path, "arguments")
      : undefined;
  if (!keys) return withOwn(ranked, own, RANK.checker);

  const words = code.paths.flatMap((each) =>
    each.isStringLiteral() && keys.some((key) => contains(key, each)) ? [each.node.value] : [],
  );
  const wasThere = ranked.some(({ stepId }) => words.some((word) => evidence.step(stepId).source.includes(word)));
  const namesBehind = (expressions: NodePath[]): Set<string> =>
    new Set(sourceOf(evidence, source.stepId, [{ code, expressions }]).inputs.map(({ name }) => name));
  const container = child(isMember(path) ? path : child(path, "callee"), "object");
  const isIndex =
    isMember(path) && reproduction.observations.some((each) => each.path === container && each.value.type === "Array");
  const isFromData = !isIndex && !namesBehind(keys).isSubsetOf(namesBehind([container]));
  return withOwn(ranked, own, wasThere || isFromData ? RANK.checked : RANK.helper);
}

/**
 * Ranks the suspects when a tool or a parser rejected its arguments. The step that computed them, if any, comes first.
 */
export function blameArguments(
  evidence: Evidence,
  { stepId, kind, error }: StepFailure,
  reproduction: Reproduction,
): Suspect[] {
  const [site] = reproduction.sites;
  if (!site) return [];
  const { code, expressions } = site;
  const taker = kind === "tool-error" ? /^tools\./ : /^(?:JSON\.parse|URL|RegExp|BigInt|decodeURI(?:Component)?|atob)$/;
  const given = code.paths
    .filter(
      (path) =>
        isCall(path) &&
        expressions.some((root) => contains(root, path)) &&
        taker.test(code.text(child(path, "callee"))),
    )
    .flatMap((call) => children(call, "arguments"));
  if (
    kind !== "tool-error" &&
    !reproduction.observations.some(({ path, value }) => given.includes(path) && value.type === "string")
  )
    return [];
  const field = /^Bad arguments for [^:]+: ([\w$]+)/.exec(error.message)?.[1];
  const refused = given.flatMap((path) =>
    field && path.isObjectExpression() ? children(path, "properties").filter((each) => keyOf(each) === field) : [path],
  );
  const source = sourceOf(evidence, stepId, [{ code, expressions: refused }]);
  return withOwn(
    rank(evidence, source, reproduction),
    { stepId: code.id, reason: "makes the call" },
    field ? RANK.given : RANK.checker,
  );
}

/** Whether the step mainly computes something else, and changes this value as a side effect. */
function isSideEffect(evidence: Evidence, { stepId, name }: LineageLink): boolean {
  const code = evidence.code(stepId);
  const isMeant = code.references(name).some((use) => {
    const statement = use.getStatementParent();
    return (
      statement?.isForXStatement() || (statement?.isExpressionStatement() && code.text(statement).startsWith(name))
    );
  });
  return !isMeant && evidence.step(stepId).binds.length > 0;
}

/** Whether an assertion about the name has passed. */
function isChecked(evidence: Evidence, { stepId, name }: LineageLink): boolean {
  return evidence.view.steps.slice(evidence.positionOf(stepId)).some(({ id, source, state }) => {
    if (state !== "fresh" || !source.includes("assert") || !source.includes(name)) return false;
    const code = evidence.code(id);
    return code
      .references(name)
      .some((use) => /^(?:console\.)?assert\b/.test(code.text(use.getStatementParent() ?? use)));
  });
}
