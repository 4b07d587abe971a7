import { isBuiltIn } from "../../analyzer/built-ins.ts";
import { nearKeysOf } from "../../feedback/blame.ts";
import { child, contains, isMember, isTarget, startOf } from "../../feedback/code.ts";
import type { Evidence, MissingProperty } from "../../feedback/evidence.ts";
import type { ExpressionSite } from "../../feedback/instrument.ts";
import { namesInScope } from "../../feedback/names.ts";
import { isNear, isSlip } from "../../feedback/spelling.ts";
import type { Diagnosis } from "../../feedback/types.ts";
import type { Patch } from "../types.ts";
import { type CodeChange, patchOf, replacing } from "./edits.ts";

const IDENTIFIER = /^[\p{ID_Start}$_][\p{ID_Continue}$]*$/u;
const MAX_REPLAYS = 4;

export function respellName({ stepId, missing, place, suspects }: Diagnosis, evidence: Evidence): Patch | undefined {
  if (missing?.what !== "name") return undefined;
  const { name } = missing;
  const codes = evidence.codesMentioning(name);
  // A name that the program declares somewhere is out of scope, not misspelt.
  if (codes.some((code) => code.paths.length === 0 || code.mentionsBinding(name))) return undefined;
  const code = evidence.code(place?.stepId ?? stepId);
  const uses = code.references(name);
  const [meant, ...rivals] = new Set(
    uses.flatMap((use) => namesInScope(evidence, stepId, use).filter((other) => isNear(name, other))),
  );
  if (meant === undefined || rivals.length > 0 || !isSlip(name, meant)) return undefined;
  // `date` is a variable that is missing, not `Date`. `json.parse(…)` can only be the built-in.
  const isCalled = uses.every(
    ({ key, parentPath }) => key === "callee" || (key === "object" && parentPath?.key === "callee"),
  );
  if (/^\p{Ll}/u.test(name) && /^\p{Lu}/u.test(meant) && (isBuiltIn(meant) || /\p{Ll}/u.test(meant)) && !isCalled)
    return undefined;
  const isUsable = uses.every((use) => {
    const declaration = use.scope.getBinding(meant)?.path;
    if (!declaration) return namesInScope(evidence, stepId).includes(meant);
    // `const total = totl + 1` does not mean itself.
    return (
      declaration.type !== "VariableDeclarator" ||
      !contains(declaration, use) ||
      use.getFunctionParent() !== declaration.getFunctionParent()
    );
  });
  if (!isUsable || uses.some((use) => use.parent.type === "UnaryExpression" && use.parent.operator === "typeof"))
    return undefined;

  const declarer = suspects[0]?.stepId === code.id ? undefined : evidence.code(suspects[0]?.stepId ?? stepId);
  const declared = declarer?.declarationOf(meant);
  if (declarer && declared && child(declared, "id").isIdentifier()) {
    if (
      evidence
        .codesMentioning(meant)
        .some((each) => each.paths.some((path) => path.isIdentifier({ name: meant }) && isTarget(path)))
    )
      return undefined;
    return patchOf(
      `Declare ${name} instead of ${meant}`,
      [replacing({ code: declarer, path: child(declared, "id") }, name)].map((change) => ({
        ...change,
        end: change.start + meant.length,
      })),
    );
  }
  const changes = uses.map((path) => {
    const isShorthand = path.parent.type === "ObjectProperty" && path.parent.shorthand;
    // Whether the key is misspelt too is a guess.
    return isShorthand ? undefined : replacing({ code, path }, meant);
  });
  return changes.every((change) => change !== undefined)
    ? patchOf(`Use ${meant} instead of ${name}`, changes)
    : undefined;
}

/** A misspelt property is `undefined`, which often fails only in a later step, so the likeliest suspects are looked at too. */
export async function respellProperty(
  { stepId, kind, suspects }: Diagnosis,
  evidence: Evidence,
): Promise<Patch | undefined> {
  if (!["missing-property", "not-callable", "assertion", "tool-error", "other"].includes(kind)) return undefined;
  const misses: MissingProperty[] = [];
  const ids = new Set([stepId, ...suspects.slice(0, MAX_REPLAYS - 1).map((suspect) => suspect.stepId)]);
  for (const id of ids) misses.push(...((await evidence.replay(id))?.misses ?? []));
  const slips = misses.filter((miss) => miss.code.id === suspects[0]?.stepId && nearKeysOf(miss).length > 0);

  const changes: CodeChange[] = [];
  const descriptions: string[] = [];
  for (const [key, found] of Map.groupBy(slips, (miss) => miss.key)) {
    const [meant, ...rivals] = new Set(found.flatMap(nearKeysOf));
    const isCertain = (miss: MissingProperty): boolean =>
      miss.hits === 0 && (isSlip(key, meant ?? "") || isMisnamedMethod(miss, meant ?? ""));
    if (meant === undefined || rivals.length > 0 || !IDENTIFIER.test(meant) || !found.every(isCertain))
      return undefined;
    const codes = evidence.codesMentioning(key);
    // A key that the program writes, or that other objects have, is real, and only absent here.
    if (codes.some((code) => code.writesOfKey(key).length > 0) || (await isInData(evidence, ids, key)))
      return undefined;
    const reads = codes.flatMap((code) => code.readsOfKey(key).map((path): ExpressionSite => ({ code, path })));
    // A read that was not seen to miss may be of another object, and one that is left would be `undefined` in silence.
    const isSameRead = (read: ExpressionSite): boolean =>
      found.some((miss) => miss.code === read.code && miss.code.text(miss.path) === read.code.text(read.path));
    if (!reads.every(isSameRead) || found.some((miss) => isFallback(miss, meant))) return undefined;
    changes.push(...reads.map((read) => respell(read, key, meant)));
    descriptions.push(`${meant} instead of ${key}`);
  }
  return changes.length > 0 ? patchOf(`Read ${descriptions.join(", and ")}`, changes) : undefined;
}

async function isInData(evidence: Evidence, ids: Iterable<string>, key: string): Promise<boolean> {
  for (const id of ids) {
    for (const { name } of evidence.inputsOf(id)) {
      const value = await evidence.observe(name, { before: id });
      if (!value || value.fields.some(([field]) => field === key)) return true;
    }
  }
  return false;
}

/** `list.include(x)`: a built-in's methods are a closed set, so a missing plural is no other method. */
function isMisnamedMethod({ key, owner, path }: MissingProperty, meant: string): boolean {
  return path.key === "callee" && /^(?:Array|string|Map|Set|function)$/.test(owner.type) && meant === `${key}s`;
}

/** `row.userID ?? row.userId` allows for both spellings on purpose. */
function isFallback({ code, path }: MissingProperty, meant: string): boolean {
  return path.parentPath?.isLogicalExpression() === true && code.text(path.parentPath).includes(meant);
}

function respell({ code, path }: ExpressionSite, key: string, meant: string): CodeChange {
  const part = child(path, isMember(path) ? "property" : "key");
  if (path.node.type === "ObjectProperty" && path.node.shorthand)
    return { code, start: startOf(path), end: startOf(path), text: `${meant}: ` };
  return replacing(
    { code, path: part },
    code.text(part).replace(key, () => meant),
  );
}
