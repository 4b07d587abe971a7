/** Walks from a symptom to the step where it first appears. Each function gives suspects, likeliest first, or none. */
import { analyze } from "../analyzer/analyze.ts";
import { child, contains, isMember, isParameter, keyOf } from "./code.ts";
import type { BoundInput, Evidence, MissingProperty } from "./evidence.ts";
import type { SuspectCandidate } from "./findings.ts";
import {
  after,
  dataOf,
  isComputed,
  isRebinding,
  type LineageLink,
  lineageOf,
  linksOf,
  sourceOf,
  sourceOfLink,
  suspectOf,
  type ValueSource,
} from "./lineage.ts";
import type { Observation, ValueFlaw } from "./observer.ts";
import { isNear } from "./spelling.ts";
import type { Suspect } from "./types.ts";

type Found = Observation["flaws"][number];

const BUILT_IN_TYPE = /^(?:Array|Map|Set|Date|RegExp|string|number|boolean|bigint|function)$/;

const typesOf = (value: Observation | undefined, key: string): string[] | undefined =>
  value?.fields.find(([field]) => field === key)?.[1];

function describeFlaw({ flaw, field, depth }: Found): string {
  const what = flaw === "promise" ? "a promise" : flaw;
  return depth === 0 ? `is ${what}` : field ? `has ${what} in ${field}` : `holds ${what}`;
}

/** Finds the step after which `holds` became true of the input and stayed true. */
async function findOnset(
  evidence: Evidence,
  input: BoundInput,
  holds: (value: Observation) => boolean,
): Promise<LineageLink | undefined> {
  const [latest, ...earlier] = linksOf(evidence, input);
  let onset = latest;
  for (const link of earlier) {
    const value = await after(evidence, link);
    if (!value || !holds(value)) break;
    onset = link;
  }
  return onset;
}

/** Looks for one of `flaws` in the value's inputs. Flaws in fields that the code never names are ignored. */
export async function blameFlaw(
  evidence: Evidence,
  source: ValueSource,
  flaws: readonly ValueFlaw[],
  field?: string,
): Promise<SuspectCandidate[]> {
  const texts = [
    source.stepId,
    ...source.inputs.filter((each) => evidence.functionOf(each)).map((each) => each.madeBy),
  ].map((id) => evidence.step(id).source);
  const matters = (found: Found): boolean => {
    if (!flaws.includes(found.flaw)) return false;
    if (found.flaw === "empty" && found.depth > 0) return found.field !== "" && found.field === field;
    if (found.field === "" || found.field === field || found.flaw === "NaN" || found.flaw === "promise") return true;
    return texts.some((text) => text.includes(`.${found.field}`));
  };
  for (const input of dataOf(evidence, source)) {
    const found = (await evidence.observe(input.name, { before: source.stepId }))?.flaws.find(matters);
    if (!found || (found.flaw === "promise" && isAwaited(evidence, source.stepId, input.name))) continue;
    // A collection is expected to be empty before the step that fills it.
    if (found.flaw === "empty" && analyze(evidence.step(source.stepId).source).writes.has(input.name)) continue;
    const isSame = ({ flaw, field }: Found): boolean => flaw === found.flaw && field === found.field;
    let link = await findOnset(evidence, input, (value) => value.flaws.some(isSame));
    if (!link) continue;
    const idle = link.role === "made" ? findIdleWriter(evidence, input, source.stepId) : undefined;
    if (idle) link = { stepId: idle, name: input.name, role: "changed" };
    const own = idle
      ? { stepId: idle, reason: `should have changed ${input.name}, which ${describeFlaw(found)}` }
      : suspectOf(link, `, which ${describeFlaw(found)}`);
    const upstream = sourceOfLink(evidence, link);
    if (found.flaw === "promise")
      return [...(await blameFlaw(evidence, upstream, ["promise"])), { ...own, lacksAwait: true }];
    return [...(await blameSource(evidence, upstream, found.field)), own];
  }
  return [];
}

/** Looks among a step's inputs for the cause of the bad value that it computed. */
async function blameSource(evidence: Evidence, source: ValueSource, field: string): Promise<SuspectCandidate[]> {
  const flawed = await blameFlaw(evidence, source, ["promise", "undefined", "NaN", "empty"], field);
  if (flawed.length > 0) return flawed;
  const miss = findTellingMiss((await evidence.replay(source.stepId))?.misses ?? [], source);
  if (miss) return blameMiss(evidence, source.stepId, miss);
  return source.inputs
    .flatMap((input) => linksOf(evidence, input))
    .filter(({ role }) => role === "defines")
    .map((link) => suspectOf(link, `, which ${source.stepId} calls`));
}

/** A step whose text changes the name, though nothing changed when it ran. */
function findIdleWriter(
  evidence: Evidence,
  { name, madeBy, changedBy }: BoundInput,
  reader: string,
): string | undefined {
  return evidence.view.steps
    .slice(evidence.positionOf(madeBy) + 1, evidence.positionOf(reader))
    .findLast(({ id, source }) => source.includes(name) && !changedBy.includes(id) && analyze(source).writes.has(name))
    ?.id;
}

/** Whether every use of the name in this step treats it as a promise. */
export function isAwaited(evidence: Evidence, stepId: string, name: string): boolean {
  const code = evidence.code(stepId);
  const uses = code.references(name);
  return (
    uses.length > 0 &&
    uses.every(
      (use) =>
        use.parent.type === "AwaitExpression" ||
        /\.(?:then|catch|finally)$/.test(code.text(use.parentPath ?? use)) ||
        use.findParent((up) => up.isCallExpression() && code.text(up).startsWith("Promise.")) ||
        use.findParent((up) => up.isForOfStatement({ await: true })),
    )
  );
}

export function nearKeysOf({ key, owner }: MissingProperty): string[] {
  return [...new Set([...owner.keys, ...owner.inherited])].filter((other) => isNear(key, other));
}

/** Code often asks for a property that may be absent. That tells something only if it is used unchecked, or looks misspelt. */
export function findTellingMiss(
  misses: readonly MissingProperty[],
  { through }: ValueSource,
): MissingProperty | undefined {
  const isChecked = ({ path: { parent, key, node } }: MissingProperty): boolean =>
    key === "test" ||
    (key === "left" && parent.type === "LogicalExpression") ||
    (key === "object" && parent.type === "OptionalMemberExpression") ||
    parent.type === "UnaryExpression" ||
    (node.type === "ObjectProperty" && node.value.type === "AssignmentPattern");
  return misses.find(
    (miss) =>
      through.some((part) => contains(part, miss.path) || miss.path.findParent((up) => child(up, "init") === part)) &&
      (!isChecked(miss) || miss.owner.type === "Promise" || (miss.hits === 0 && nearKeysOf(miss).length > 0)),
  );
}

/** Finds the inputs from which the object that lacked the property was computed. */
export function sourceOfOwner(evidence: Evidence, stepId: string, { code, path, owner }: MissingProperty): ValueSource {
  const holder = isMember(path) ? child(path, "object") : child(path.parentPath?.parentPath ?? path, "init");
  const source = sourceOf(evidence, stepId, [{ code, expressions: [holder.node ? holder : path] }]);
  const [held] = evidence.inputsOf(stepId, [/^[^.[]*/.exec(owner.path ?? "")?.[0] ?? ""]);
  // An argument of a function from another step: the text does not say where it came from.
  const inputs = code.id === stepId ? source.inputs : evidence.inputsOf(stepId);
  return {
    ...source,
    inputs: [...new Set([...(held ? [held] : []), ...inputs].map(({ name }) => name))].flatMap((name) =>
      evidence.inputsOf(stepId, [name]),
    ),
  };
}

/** Either the reader asks for the wrong property, or a step before it gave the object the wrong form. */
export async function blameMiss(
  evidence: Evidence,
  stepId: string,
  miss: MissingProperty,
): Promise<SuspectCandidate[]> {
  const { key, owner, code, path } = miss;
  const reader: Suspect = { stepId: code.id, reason: `reads ${key}, which is not there` };
  const source = sourceOfOwner(evidence, stepId, miss);
  if (owner.type === "Promise") {
    const user: SuspectCandidate = { stepId: code.id, reason: `reads ${key} from a promise`, lacksAwait: true };
    return [...(await blameFlaw(evidence, source, ["promise"])), user];
  }
  const lineage = lineageOf(evidence, source.inputs);
  const readersOf = (wanted: string, ...except: string[]): number =>
    evidence.codesMentioning(wanted).filter((each) => !except.includes(each.id) && each.readsOfKey(wanted).length > 0)
      .length;
  const writerOf = (wanted: string): LineageLink | undefined =>
    lineage.find((link) => evidence.code(link.stepId).writesOfKey(wanted).length > 0);

  const [near] = nearKeysOf(miss);
  if (near !== undefined) {
    const writer = writerOf(near);
    if (!writer) return [reader];
    const other = suspectOf(writer, `, and wrote ${near}`);
    const isUsedElsewhere = readersOf(key, code.id) + (writerOf(key) ? 1 : 0) > readersOf(near, writer.stepId);
    return isUsedElsewhere ? [other, reader] : [reader, other];
  }

  const [holder] = dataOf(evidence, source);
  const isPartial = ({ shape }: Observation): boolean => shape.includes(` ${key}?:`);
  const whole = holder && (await evidence.observe(holder.name, { before: stepId }));
  const spoiler = holder && whole && isPartial(whole) ? await findOnset(evidence, holder, isPartial) : undefined;
  if (spoiler?.role === "changed") return [suspectOf(spoiler, `, and left an item without ${key}`), reader];

  const loss = await findLoss(evidence, lineage, key);
  if (loss) return [...loss, reader];
  if (BUILT_IN_TYPE.test(owner.type) || key in Array.prototype || key in Map.prototype) {
    const holder = isMember(path) ? child(path, "object") : path;
    const typers = await blameType(evidence, source, owner.type, isMember(holder) ? keyOf(holder) : undefined);
    const caller = isParameter(holder)
      ? [{ stepId, reason: `passes ${code.text(holder)}, of type ${owner.type}` }]
      : [];
    return [...typers, ...caller, reader];
  }
  const author = lineage.find(({ stepId }) =>
    owner.keys.slice(0, 20).some((each) => evidence.code(stepId).writesOfKey(each).length > 0),
  );
  const maker = (miss.hits > 0 ? lineage.find(({ role }) => role === "changed") : undefined) ?? author ?? lineage[0];
  if (!maker) return [reader];
  const other = suspectOf(maker, `, without ${key}`);
  // Data that was fetched or written as a literal is assumed to be right, unless other steps expect the same property
  // as the reader.
  const isGiven = !author || (miss.hits === 0 && !isComputed(evidence, maker) && readersOf(key, code.id) === 0);
  return isGiven && maker.role !== "changed" ? [reader, other] : [other, reader];
}

/** Finds the step whose input had the key and whose output does not. */
async function findLoss(
  evidence: Evidence,
  lineage: readonly LineageLink[],
  key: string,
): Promise<Suspect[] | undefined> {
  for (const link of lineage.filter(({ role }) => role !== "defines")) {
    const { stepId, name, role } = link;
    if (
      role === "changed" &&
      new RegExp(`\\bdelete\\b.*\\b${RegExp.escape(key)}\\b`).test(evidence.step(stepId).source)
    )
      return [suspectOf(link, `, and deleted ${key}`)];
    if (typesOf(await after(evidence, link), key)) return undefined;
    const source = sourceOfLink(evidence, link);
    for (const given of new Set([name, ...dataOf(evidence, source).map((input) => input.name)])) {
      if (!typesOf(await evidence.observe(given, { before: stepId }), key)) continue;
      const helpers = lineageOf(
        evidence,
        source.inputs.filter((input) => evidence.functionOf(input)),
      );
      return [
        ...helpers.map((helper) => suspectOf(helper, `, which dropped ${key}`)),
        suspectOf(link, `, and dropped ${key}`),
      ];
    }
  }
  return undefined;
}

/** The step that gave a name, or a field of it, a type that the reader cannot use. */
export async function blameType(
  evidence: Evidence,
  source: ValueSource,
  type: string,
  field?: string,
): Promise<SuspectCandidate[]> {
  const lineage = lineageOf(evidence, source.inputs);
  const writer =
    field === undefined ? undefined : lineage.find(({ stepId }) => evidence.code(stepId).writesOfKey(field).length > 0);
  if (writer && (writer.role === "defines" || typesOf(await after(evidence, writer), field ?? "")?.includes(type)))
    return [suspectOf(writer, `, and gave ${field} the type ${type}`)];
  for (const input of dataOf(evidence, source)) {
    const value = await evidence.observe(input.name, { before: source.stepId });
    const link = linksOf(evidence, input).find(({ role }) => role === "made");
    if (!link || !value?.shape.includes(type === "Object" ? "{" : type)) continue;
    if (isRebinding(evidence, link)) return [suspectOf(link, ` anew, with the type ${value.type}`)];
    // The type was probably intended if it comes from `new` or a literal, or if other steps use it without failing.
    const { inputs, through } = sourceOfLink(evidence, link);
    const isChosen = through[0]?.isNewExpression() || (inputs.length === 0 && type !== "string");
    const isAccepted = evidence.view.steps.some(
      ({ id, source: text, state }) =>
        state === "fresh" &&
        id !== link.stepId &&
        text.includes(input.name) &&
        evidence
          .code(id)
          .references(input.name)
          .some(({ key }) => key === "object") &&
        evidence.inputsOf(id, [input.name])[0]?.madeBy === link.stepId,
    );
    if (value.type === type && (isChosen || isAccepted)) return [];
    const helpers = lineageOf(
      evidence,
      inputs.filter((each) => evidence.functionOf(each)),
    );
    return [
      ...helpers.map((helper) => suspectOf(helper, `, which gave ${input.name} its type`)),
      suspectOf(link, `, of type ${value.type}`),
    ];
  }
  return [];
}
