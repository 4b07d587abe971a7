/** Failures that the data explains. */
import { blameFlaw, blameMiss, blameType, nearKeysOf, sourceOfOwner } from "./blame.ts";
import { oneLine } from "./classify.ts";
import { child, isMember, isParameter, keyOf, nameOf } from "./code.ts";
import type { BoundInput, Evidence, MissingProperty } from "./evidence.ts";
import { type Findings, listOf, type StepFailure, type SuspectCandidate } from "./findings.ts";
import { lineageOf, suspectOf } from "./lineage.ts";
import type { Observation, ValueFlaw } from "./observer.ts";
import { blameArguments, blameLookup, blameResult } from "./ranking.ts";
import type { ObservedValue } from "./recorder.ts";
import { findPromise, isNullish, type ObservedExpression, type Reproduction, reproduce, textOf } from "./reproduce.ts";
import { byNearness, isSwap } from "./spelling.ts";
import type { InvolvedValue, Missing } from "./types.ts";

const MAX_INPUTS_SHOWN = 4;

export async function explainValues(evidence: Evidence, failure: StepFailure): Promise<Findings> {
  const { stepId, kind, error } = failure;
  const reproduction = await reproduce(evidence, failure);
  const { culprit, sides, source, miss } = reproduction;
  const findings: Findings = {
    values: await listValues(evidence, reproduction),
    others: lineageOf(evidence, source.inputs).map((link) => suspectOf(link)),
  };
  if (sides?.actual && sides.expected !== undefined && error.actual === undefined)
    findings.assertion = { actual: sides.actual.value.sample, expected: sides.expected };

  const promise = findPromise(reproduction);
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
    const holder = findings.values?.find(({ shape }) => shape === miss.owner.shape);
    const changer = holder?.changedBy.at(-1);
    const origin =
      holder?.madeBy && leads[0]?.stepId === stepId
        ? ` (made by ${holder.madeBy}${changer ? `, last changed by ${changer}` : ""})`
        : "";
    return {
      ...findings,
      kind: kind === "other" ? "missing-property" : kind,
      missing,
      leads,
      summary: summarizeMiss(miss, missing, origin),
    };
  }
  const summary = culprit && summarizeCulprit(culprit, error.message);
  const leads = await findLeads(evidence, failure, reproduction);
  return { ...findings, kind: leads[0]?.lacksAwait ? "missing-await" : kind, summary, leads };
}

/** Suspects with an observed flaw come first. The ranking by likelihood is used only after them. */
async function findLeads(
  evidence: Evidence,
  failure: StepFailure,
  reproduction: Reproduction,
): Promise<SuspectCandidate[]> {
  const { culprit, source, observations, sites } = reproduction;
  const field = culprit && isMember(culprit.path) ? keyOf(culprit.path) : undefined;
  const flaws: ValueFlaw[] = ["undefined", "NaN", "empty"];
  if (observations.some(({ value }) => value.type === "null")) flaws.push("null");
  if (observations.some(({ value }) => value.flaws.some(({ flaw }) => flaw === "promise"))) flaws.push("promise");
  const flawed = await blameFlaw(evidence, source, flaws, field);
  if (flawed.length > 0) return flawed;

  if (culprit) {
    const { path, value } = culprit;
    const caller = isParameter(path)
      ? [{ stepId: failure.stepId, reason: `passes ${value.type} as ${textOf(culprit)}` }]
      : [];
    if (!isNullish(culprit)) return [...(await blameType(evidence, source, value.type, field)), ...caller];
    return caller.length > 0 ? caller : blameLookup(evidence, reproduction, culprit);
  }
  // `if (…) throw` is an assertion by other means.
  const isCheck = sites[0]?.expressions.some(({ parent }) => parent.type === "ThrowStatement");
  return failure.kind === "assertion" || isCheck
    ? blameResult(evidence, reproduction)
    : blameArguments(evidence, failure, reproduction);
}

async function describeMiss(evidence: Evidence, stepId: string, miss: MissingProperty): Promise<Missing> {
  const { key, owner, code, path, hits } = miss;
  const [holder] = owner.path ? sourceOfOwner(evidence, stepId, miss).inputs : [];
  const whole =
    holder && owner.path?.startsWith(`${holder.name}[`)
      ? await evidence.observe(holder.name, { before: stepId })
      : undefined;
  const hasKey = (value?: Observation): boolean => value?.fields.some(([field]) => field === key) ?? false;
  return {
    what: "property",
    name: key,
    available: byNearness(key, [
      ...(owner.type === "function" || owner.keys.length > 200 ? [] : owner.keys),
      ...nearKeysOf(miss),
    ]),
    owner: isMember(path) ? textOf({ code, path: child(path, "object") }) : owner.path,
    readAt: code.positionOf(path),
    partial: hits > 0 || (hasKey(whole) && !hasKey(owner)),
  };
}

function summarizeMiss(miss: MissingProperty, { name, owner, available, partial }: Missing, origin: string): string {
  const { path, type, keys } = miss.owner;
  const subject = path ?? owner ?? "the object";
  const near = nearKeysOf(miss)[0] ?? [...keys, ...miss.owner.inherited].find((other) => isSwap(name, other));
  const isData =
    keys.length > 0 &&
    available.length > 0 &&
    (type === "Object" || (type !== "function" && miss.path.key !== "callee"));
  const has = isData
    ? `${subject} has ${listOf(available)}${partial ? `, though others have ${name}` : ""}`
    : `${subject} is of type ${type}`;
  const problem = miss.path.key === "callee" ? "is not a function" : "is undefined";
  return `${isMember(miss.path) ? textOf(miss) : name} ${problem}: ${has}${origin}${near === undefined ? "" : `. Did you mean ${near}?`}`;
}

function summarizeCulprit(culprit: ObservedExpression, message: string): string {
  const { type, shape } = culprit.value;
  return isNullish(culprit)
    ? `${textOf(culprit)} is ${type}: ${message}`
    : `${message}: ${textOf(culprit)} is ${oneLine(shape, 80)}`;
}

/** The values at the place of the error, then the top-level names that they came from. */
async function listValues(
  evidence: Evidence,
  { culprit, miss, sides, observations, source }: Reproduction,
): Promise<InvolvedValue[]> {
  const values = new Map<string, InvolvedValue>();
  const add = (expression: string, { shape, sample, path }: ObservedValue, origin?: BoundInput): void => {
    const [holder = origin] = evidence.inputsOf(source.stepId, [/^[^.[]*/.exec(path ?? "")?.[0] ?? ""]);
    const where = path === undefined || path === expression ? {} : { path };
    const made = holder ? { madeBy: holder.madeBy, changedBy: holder.changedBy } : { changedBy: [] };
    if (!values.has(expression) || origin) values.set(expression, { expression, shape, sample, ...where, ...made });
  };
  const focus = culprit ?? sides?.actual;
  if (focus) add(textOf(focus), focus.value);
  if (miss && isMember(miss.path)) add(textOf({ code: miss.code, path: child(miss.path, "object") }), miss.owner);
  const locals = observations.filter(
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
