/** Failures that the data explains. The step is run again with probes, to see the values at the place of the error. */
import type { NodePath } from "@babel/traverse";
import { blameFlaw, blameMiss, blameResult, blameType, findTellingMiss, nearKeysOf, sourceOfOwner } from "./blame.ts";
import { accessedKeyOf, oneLine } from "./classify.ts";
import { child, children, contains, expressionsAround, isCall, isMember, keyOf, nameOf } from "./code.ts";
import type { Evidence, Input, Miss, Replay } from "./evidence.ts";
import { type Failure, type Findings, listOf } from "./findings.ts";
import type { Site, Spot } from "./instrument.ts";
import { lineageOf, type Source, sourceOf, suspectOf } from "./lineage.ts";
import type { Seen } from "./recorder.ts";
import { byNearness } from "./spelling.ts";
import type { InvolvedValue, Missing } from "./types.ts";

const MAX_SITES = 4;
const MAX_INPUTS_SHOWN = 4;

export type Sighting = Spot & { value: Seen };

/** The failure, seen again. */
export interface Scene {
  sites: Site[];
  replay: Replay | undefined;
  sightings: Sighting[];
  /** The value that could not be used. */
  culprit: Sighting | undefined;
  /** The two sides of a failed comparison. */
  sides: { actual: Sighting | undefined; expected: string | undefined } | undefined;
  source: Source;
  miss: Miss | undefined;
}

const textOf = ({ code, path }: Spot): string => oneLine(code.text(path), 60);
const isNullish = ({ value }: Sighting): boolean => value.type === "undefined" || value.type === "null";

export async function revisit(evidence: Evidence, { stepId, error, kind, frames }: Failure): Promise<Scene> {
  const sites = frames
    .filter((_, at) => at < MAX_SITES - 1 || at === frames.length - 1)
    .map((frame): Site => {
      const code = evidence.code(frame.stepId);
      const path = code.at(frame);
      return { code, expressions: path ? expressionsAround(path) : [] };
    })
    .filter(({ expressions }) => expressions.length > 0);
  const replay = await evidence.replay(stepId, sites);
  const seen = replay?.threw ? [...replay.values] : [];
  const sightings = sites.flatMap(({ code, expressions }) =>
    seen
      .filter(([path]) => expressions.some((root) => contains(root, path)))
      .map(([path, value]) => ({ code, path, value })),
  );
  const sides = kind === "assertion" ? findSides(sites, sightings) : undefined;
  const key = accessedKeyOf(error);
  const culprit = kind === "assertion" ? undefined : findCulprit(sightings, error.message, key);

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
  return { sites, replay, sightings, culprit, sides, source, miss };
}

function findUncallable(misses: readonly Miss[], message: string): Miss | undefined {
  return misses.find(({ path, key }) => path.key === "callee" && message.includes(`.${key} is not a function`));
}

function findCulprit(sightings: readonly Sighting[], message: string, key: string | undefined): Sighting | undefined {
  if (key !== undefined) {
    const owners = sightings.filter(
      (each) => isNullish(each) && each.path.key === "object" && each.path.parent.type === "MemberExpression",
    );
    return owners.find(({ path }) => keyOf(path.parentPath as NodePath) === key) ?? owners[0];
  }
  const named = /^(.+) is not (?:iterable|a function|a constructor)|^Cannot destructure .* of '(.+)' as/.exec(message);
  if (!named) return /undefined or null|undefined is not/.test(message) ? sightings.find(isNullish) : undefined;
  const wanted = named[1] ?? named[2];
  const receivers = sightings.filter(({ path }) => path.key === "object" && path.parentPath?.key === "callee");
  return (
    sightings.find((each) => each.code.text(each.path) === wanted) ??
    receivers.findLast(({ path }) => wanted?.endsWith(`.${keyOf(path.parentPath as NodePath)}`)) ??
    sightings.findLast(
      ({ path }) => path.key === "right" || path.key === "init" || path.parent.type === "SpreadElement",
    )
  );
}

function findSides(sites: readonly Site[], sightings: readonly Sighting[]): Scene["sides"] {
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
        left = sightings.some(({ path }) => contains(second, path)) ? second : first;
      }
      if (!(left.node.type === "BinaryExpression" && /^===?$/.test(left.node.operator))) return undefined;
      [left, right] = [child(left, "left"), child(left, "right")];
    }
    if (right && left.isLiteral()) [left, right] = [right, left];
    const at = (wanted: NodePath | undefined): Sighting | undefined => sightings.find(({ path }) => path === wanted);
    return { actual: at(left), expected: at(right)?.value.sample ?? (right && oneLine(code.text(right), 120)) };
  }
  return undefined;
}

export async function explainValues(evidence: Evidence, failure: Failure): Promise<Findings> {
  const { stepId, kind, error } = failure;
  const scene = await revisit(evidence, failure);
  const { culprit, sides, source, miss, sightings } = scene;
  const findings: Findings = {
    values: await listValues(evidence, scene),
    others: lineageOf(evidence, source.inputs).map((link) => suspectOf(link)),
  };
  if (sides?.actual && sides.expected !== undefined && error.actual === undefined)
    findings.assertion = { actual: sides.actual.value.sample, expected: sides.expected };

  const promise = findPromise(scene);
  if (promise) {
    const leads = await blameFlaw(
      evidence,
      miss?.owner.type === "Promise" ? sourceOfOwner(evidence, stepId, miss) : source,
      ["promise"],
    );
    const summary = `${textOf(promise)} ${promise.value.type === "Promise" ? "is a promise" : "holds promises"}: an await is missing`;
    return { ...findings, kind: "missing-await", summary, leads };
  }
  if (miss) {
    const missing = await describeMiss(evidence, stepId, miss);
    const leads = await blameMiss(evidence, stepId, miss);
    if (kind === "assertion" || kind === "tool-error") return { ...findings, missing, leads };
    return {
      ...findings,
      kind: kind === "other" ? "missing-property" : kind,
      missing,
      leads,
      summary: summarizeMiss(miss, missing),
    };
  }
  if (culprit) findings.summary = summarizeCulprit(culprit, error.message);

  const field = culprit && isMember(culprit.path) ? keyOf(culprit.path) : undefined;
  let leads = await blameFlaw(
    evidence,
    source,
    culprit && isNullish(culprit) ? ["undefined", "null", "empty", "NaN"] : ["undefined", "NaN", "empty"],
    field,
  );
  if (leads.length === 0 && culprit && !isNullish(culprit))
    leads = await blameType(evidence, source, culprit.value.type, field);
  if (leads.length === 0 && sightings.some(({ value }) => value.flaws.some(({ flaw }) => flaw === "promise")))
    leads = await blameFlaw(evidence, source, ["promise"]);
  if (leads.length === 0 && (kind === "assertion" || (culprit && isNullish(culprit)) || isCheck(scene)))
    leads = blameResult(evidence, source);
  return { ...findings, leads };
}

/** `if (…) throw` is an assertion by other means. */
function isCheck({ sites: [site] }: Scene): boolean {
  return site?.expressions.some(({ parent }) => parent.type === "ThrowStatement") ?? false;
}

/** A promise that is used as if it were its result. */
export function findPromise({ miss, culprit, sides, sightings }: Scene): Sighting | undefined {
  if (miss?.owner.type === "Promise") {
    const holder = isMember(miss.path)
      ? child(miss.path, "object")
      : child(miss.path.parentPath?.parentPath ?? miss.path, "init");
    return { code: miss.code, path: holder, value: miss.owner };
  }
  const isMisused = ({ path, value }: Sighting): boolean =>
    value.type === "Promise" &&
    (path.key === "object"
      ? !/^(?:then|catch|finally)$/.test(keyOf(path.parentPath as NodePath) ?? "")
      : /^(?:BinaryExpression|TemplateLiteral|SpreadElement)$/.test(path.parent.type));
  return (
    [culprit, sides?.actual].find((each) => each?.value.flaws.some(({ flaw }) => flaw === "promise")) ??
    sightings.find(isMisused)
  );
}

async function describeMiss(evidence: Evidence, stepId: string, miss: Miss): Promise<Missing> {
  const { key, owner, code, path, hits } = miss;
  const [holder] = owner.path ? sourceOfOwner(evidence, stepId, miss).inputs : [];
  const whole =
    holder && owner.path?.startsWith(`${holder.name}[`)
      ? await evidence.observe(holder.name, { before: stepId })
      : undefined;
  return {
    what: "property",
    name: key,
    available: byNearness(key, [
      ...(owner.type === "function" || owner.keys.length > 200 ? [] : owner.keys),
      ...nearKeysOf(miss),
    ]),
    owner: isMember(path) ? textOf({ code, path: child(path, "object") }) : owner.path,
    readAt: code.placeOf(path),
    partial: hits > 0 || (whole?.fields.some(([field]) => field === key) ?? false),
  };
}

function summarizeMiss(miss: Miss, { name, owner, available, partial }: Missing): string {
  const { path, type, keys } = miss.owner;
  const subject = path ?? owner ?? "the object";
  const [near] = nearKeysOf(miss);
  const isData = keys.length > 0 && type !== "function" && available.length > 0;
  const has = isData
    ? `${subject} has ${listOf(available)}${partial ? `, though others have ${name}` : ""}`
    : `${subject} is of type ${type}`;
  const problem = miss.path.key === "callee" ? "is not a function" : "is undefined";
  return `${isMember(miss.path) ? textOf(miss) : name} ${problem}: ${has}${near === undefined ? "" : `. Did you mean ${near}?`}`;
}

function summarizeCulprit(culprit: Sighting, message: string): string {
  const { type, shape } = culprit.value;
  return isNullish(culprit)
    ? `${textOf(culprit)} is ${type}: ${message}`
    : `${message}: ${textOf(culprit)} is ${oneLine(shape, 80)}`;
}

/** The values at the place of the error, then the top-level names that they came from. */
async function listValues(
  evidence: Evidence,
  { culprit, miss, sides, sightings, source }: Scene,
): Promise<InvolvedValue[]> {
  const values = new Map<string, InvolvedValue>();
  const add = (expression: string, { shape, sample, path }: Seen, origin?: Input): void => {
    const [holder = origin] = evidence.inputsOf(source.stepId, [/^[^.[]*/.exec(path ?? "")?.[0] ?? ""]);
    const where = path === undefined || path === expression ? {} : { path };
    const made = holder ? { madeBy: holder.madeBy, changedBy: holder.changedBy } : { changedBy: [] };
    if (!values.has(expression) || origin) values.set(expression, { expression, shape, sample, ...where, ...made });
  };
  const focus = culprit ?? sides?.actual;
  if (focus) add(textOf(focus), focus.value);
  if (miss && isMember(miss.path)) add(textOf({ code: miss.code, path: child(miss.path, "object") }), miss.owner);
  const locals = sightings.filter(
    ({ path, value }) =>
      value.type !== "function" &&
      (path.listKey === "arguments"
        ? !focus
        : nameOf(path) !== undefined && path.scope.hasBinding(nameOf(path) ?? "", true)),
  );
  for (const each of locals.slice(0, 2)) add(textOf(each), each.value);
  for (const input of source.inputs
    .filter(
      (each) =>
        !evidence.functionOf(each) && !evidence.code(each.madeBy).declarationOf(each.name)?.type.startsWith("Import"),
    )
    .slice(0, MAX_INPUTS_SHOWN)) {
    const value = await evidence.observe(input.name, { before: source.stepId });
    if (value) add(input.name, value, input);
  }
  return [...values.values()];
}
