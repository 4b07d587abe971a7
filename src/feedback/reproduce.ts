/** Runs a failed step again with probes, and picks out the values that matter at the place of the error. */
import type { NodePath } from "@babel/traverse";
import { findTellingMiss } from "./blame.ts";
import { accessedKeyOf, oneLine } from "./classify.ts";
import { child, children, contains, expressionsAround, isCall, isMember, keyOf } from "./code.ts";
import type { Evidence, MissingProperty } from "./evidence.ts";
import type { StepFailure } from "./findings.ts";
import type { ExpressionSite, StatementSite } from "./instrument.ts";
import { sourceOf, type ValueSource } from "./lineage.ts";
import type { ObservedValue } from "./recorder.ts";

const MAX_SITES = 4;

export type ObservedExpression = ExpressionSite & { value: ObservedValue };

/** What was observed when the failed step was run again with probes. */
export interface Reproduction {
  sites: StatementSite[];
  observations: ObservedExpression[];
  /** The value that could not be used. */
  culprit: ObservedExpression | undefined;
  /** The two sides of a failed comparison. */
  sides: { actual: ObservedExpression | undefined; expected: string | undefined } | undefined;
  source: ValueSource;
  miss: MissingProperty | undefined;
}

export const textOf = ({ code, path }: ExpressionSite): string => oneLine(code.text(path), 60);
export const isNullish = ({ value }: ObservedExpression): boolean =>
  value.type === "undefined" || value.type === "null";

export async function reproduce(
  evidence: Evidence,
  { stepId, error, kind, frames }: StepFailure,
): Promise<Reproduction> {
  const sites = frames
    .filter((_, at) => at < MAX_SITES - 1 || at === frames.length - 1)
    .map((frame): StatementSite => {
      const code = evidence.code(frame.stepId);
      const path = code.at(frame);
      return { code, expressions: path ? expressionsAround(path) : [] };
    })
    .filter(({ expressions }) => expressions.length > 0);
  const replay = await evidence.replay(stepId, sites);
  const seen = replay?.threw ? [...replay.values] : [];
  const observations = sites.flatMap(({ code, expressions }) =>
    seen
      .filter(([path]) => expressions.some((root) => contains(root, path)))
      .map(([path, value]) => ({ code, path, value })),
  );
  const sides = kind === "assertion" ? findSides(sites, observations) : undefined;
  const key = accessedKeyOf(error);
  const culprit = kind === "assertion" ? undefined : findCulprit(observations, error.message, key);

  const focus = culprit ?? sides?.actual;
  const callers = sites.filter(({ expressions }) => !expressions.some((root) => focus && contains(root, focus.path)));
  const own = evidence.code(stepId);
  const whole = sites.some(({ code }) => code === own) ? [] : [{ code: own, expressions: own.statements }];
  const isNested = !focus || focus.code !== own;
  const source = sourceOf(evidence, stepId, [
    ...(focus ? [{ code: focus.code, expressions: [focus.path] }] : []),
    ...(isNested ? [...callers, ...whole] : []),
  ]);
  const misses = replay?.misses ?? [];
  const miss =
    misses.find(({ path }) => path === culprit?.path) ??
    findUncallable(misses, error.message) ??
    findTellingMiss(misses, source);
  return { sites, observations, culprit, sides, source, miss };
}

function findUncallable(misses: readonly MissingProperty[], message: string): MissingProperty | undefined {
  return misses.find(({ path, key }) => path.key === "callee" && message.includes(`.${key} is not a function`));
}

function findCulprit(
  observations: readonly ObservedExpression[],
  message: string,
  key: string | undefined,
): ObservedExpression | undefined {
  if (key !== undefined) {
    const owners = observations.filter(
      (each) => isNullish(each) && each.path.key === "object" && each.path.parent.type === "MemberExpression",
    );
    return owners.find(({ path }) => keyOf(path.parentPath as NodePath) === key) ?? owners[0];
  }
  const named = /^(.+) is not (?:iterable|a function|a constructor)|^Cannot destructure .* of '(.+)' as/.exec(message);
  if (!named) return /undefined or null|undefined is not/.test(message) ? observations.find(isNullish) : undefined;
  const wanted = named[1] ?? named[2];
  const receivers = observations.filter(({ path }) => path.key === "object" && path.parentPath?.key === "callee");
  return (
    observations.find((each) => each.code.text(each.path) === wanted) ??
    receivers.findLast(({ path }) => wanted?.endsWith(`.${keyOf(path.parentPath as NodePath)}`)) ??
    observations.findLast(
      ({ path }) => path.key === "right" || path.key === "init" || path.parent.type === "SpreadElement",
    )
  );
}

function findSides(
  sites: readonly StatementSite[],
  observations: readonly ObservedExpression[],
): Reproduction["sides"] {
  for (const { code, expressions } of sites) {
    const call = code.paths.find(
      (path) =>
        isCall(path) &&
        expressions.some((root) => contains(root, path)) &&
        /assert|equal|^ok$/i.test(code.text(child(path, "callee"))),
    );
    let [left, right] = call ? children(call, "arguments") : [];
    if (!call || !left) continue;
    if (!/equal$/i.test(code.text(child(call, "callee"))) || /not/i.test(keyOf(child(call, "callee")) ?? "")) {
      while (left.isLogicalExpression({ operator: "&&" })) {
        const [first, second]: [NodePath, NodePath] = [child(left, "left"), child(left, "right")];
        left = observations.some(({ path }) => contains(second, path)) ? second : first;
      }
      if (!(left.node.type === "BinaryExpression" && /^===?$/.test(left.node.operator))) return undefined;
      [left, right] = [child(left, "left"), child(left, "right")];
    }
    if (right && left.isLiteral()) [left, right] = [right, left];
    const at = (wanted: NodePath | undefined): ObservedExpression | undefined =>
      observations.find(({ path }) => path === wanted);
    return { actual: at(left), expected: at(right)?.value.sample ?? (right && oneLine(code.text(right), 120)) };
  }
  return undefined;
}

/** A promise that is used as if it were its result. */
export function findPromise({ miss, culprit, sides, observations }: Reproduction): ObservedExpression | undefined {
  if (miss?.owner.type === "Promise") {
    const holder = isMember(miss.path)
      ? child(miss.path, "object")
      : child(miss.path.parentPath?.parentPath ?? miss.path, "init");
    return { code: miss.code, path: holder, value: miss.owner };
  }
  const isMisused = ({ path, value }: ObservedExpression): boolean =>
    value.type === "Promise" &&
    (path.key === "object"
      ? !/^(?:then|catch|finally)$/.test(keyOf(path.parentPath as NodePath) ?? "")
      : /^(?:BinaryExpression|TemplateLiteral|SpreadElement)$/.test(path.parent.type));
  return (
    [culprit, sides?.actual].find((each) => each?.value.flaws.some(({ flaw }) => flaw === "promise")) ??
    observations.find(isMisused)
  );
}
