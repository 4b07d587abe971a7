/**
 * Writes a copy of a step that records what it sees, and ends with the recording instead of the step's error.
 * Earlier steps' functions are declared again in the copy, which works because names are bound late.
 */
import type { NodePath } from "@babel/traverse";
import {
  child,
  children,
  contains,
  endOf,
  isCall,
  isMember,
  isTarget,
  keyOf,
  nameOf,
  type Splice,
  type StepCode,
  splice,
  startOf,
} from "./code.ts";
import { createObserver } from "./observer.ts";
import { createRecorder } from "./recorder.ts";

export interface ExpressionSite {
  code: StepCode;
  path: NodePath;
}

/** The expressions of one statement. */
export interface StatementSite {
  code: StepCode;
  expressions: NodePath[];
}

export interface InstrumentationPlan {
  step: StepCode;
  /** The functions and classes of earlier steps that it used. */
  functions: (ExpressionSite & { name: string })[];
  /** Where to record every value. Missing properties are recorded everywhere. */
  sites: StatementSite[];
  /** The top-level names in which to look for the objects that were seen. */
  names: string[];
}

const PROBE = "__esgProbe";
const CLOSE = "))";
const MAX_TAPS = 40;
const TAPPED = /^(?:Identifier|(?:This|(?:Optional)?Member|(?:Optional)?Call|New|Await|Binary|Logical)Expression)$/;
const HOISTED = /^(?:Import|Function|TS\w+)Declaration$|^TSDeclareFunction$/;

/** `spots` gives the expression for each number in the recording. */
export function instrument({ step, functions, sites, names }: InstrumentationPlan): {
  source: string;
  spots: ExpressionSite[];
} {
  const spots: ExpressionSite[] = [];
  const splices = new Map<StepCode, Splice[]>();
  for (const code of new Set([step, ...functions.map((each) => each.code)])) {
    const own = sites.filter((site) => site.code === code);
    splices.set(
      code,
      wrapExpressions(code, own, (path) => spots.push({ code, path }) - 1),
    );
  }
  const copy = (code: StepCode, path: NodePath, from = startOf(path)): string => {
    // In `a();b()` one statement's wrappers touch the other.
    const own = (splices.get(code) ?? []).filter(({ start, text }) => start !== (text === CLOSE ? from : endOf(path)));
    return splice(code.source, own, from, endOf(path));
  };

  const earlier = functions.flatMap(({ code, path, name }) => {
    if (!path.isClass()) return [`var ${name} = ${copy(code, path)};`];
    // Instances may exist already, so the class stays and its methods are replaced.
    return children(child(path, "body"), "body").flatMap((method) => {
      const { node } = method;
      if (
        node.type !== "ClassMethod" ||
        node.kind !== "method" ||
        node.computed ||
        /#|\bsuper\b/.test(code.text(method))
      )
        return [];
      const text = `${node.async ? "async " : ""}${node.generator ? "*" : ""}${copy(code, method, node.key.start ?? 0)}`;
      return [`Object.assign(${name}${node.static ? "" : ".prototype"}, { ${text} });`];
    });
  });
  // Inside the `try`, only `var` still makes a top-level name.
  const asTopLevel = (path: NodePath): string => {
    const { node } = path;
    if (node.type === "VariableDeclaration") return `var ${copy(step, path, startOf(path) + node.kind.length)};`;
    return node.type === "ClassDeclaration" && node.id
      ? `var ${node.id.name} = ${copy(step, path)};`
      : copy(step, path);
  };
  const { statements } = step;
  const source = [
    step.paths[0]?.isInStrictMode() ? '"use strict";' : "",
    `const ${PROBE} = (${createRecorder})((${createObserver})());`,
    ...earlier,
    ...statements.filter(({ type }) => HOISTED.test(type)).map((path) => copy(step, path)),
    "try {",
    ...statements.filter(({ type }) => !HOISTED.test(type)).map((path) => `${asTopLevel(path)};`),
    `} catch (error) { ${PROBE}.caught(error); }`,
    `${PROBE}.report([${names.map((name) => `[${JSON.stringify(name)}, () => ${name}]`).join(", ")}]);`,
  ].join("\n");
  return { source, spots };
}

function wrapExpressions(
  code: StepCode,
  sites: readonly StatementSite[],
  number: (path: NodePath) => number,
): Splice[] {
  const wrappers = new Map<NodePath, string[]>();
  const wrap = (path: NodePath, call: string): void => void wrappers.set(path, [call, ...(wrappers.get(path) ?? [])]);
  const isConsoleAssert = (path: NodePath): boolean => isMember(path) && code.text(path) === "console.assert";

  for (const { expressions } of sites) {
    const [first] = expressions;
    if (!first || wrappers.has(first)) continue;
    const inSite = (path: NodePath): boolean =>
      expressions.some((root) => contains(root, path)) && path.getFunctionParent() === first.getFunctionParent();
    const tapped = code.paths.filter(
      (path) => inSite(path) && isValue(path) && !isConsoleAssert(path.parentPath as NodePath),
    );
    const numbers = tapped.slice(0, MAX_TAPS).map((path) => {
      const at = number(path);
      wrap(path, `tap(${at},`);
      return at;
    });
    if (!first.isFunction() && !first.isClass()) wrap(first, `second(${PROBE}.enter([${numbers}]),`);
  }

  const opening: Splice[] = [];
  const closing: Splice[] = [];
  for (const path of code.paths) {
    const [start, end] = [startOf(path), endOf(path)];
    for (const call of wrappers.get(path) ?? []) {
      opening.push({ start, end: start, text: ` ${PROBE}.${call}(` });
      closing.push({ start: end, end, text: CLOSE });
    }
    if (isConsoleAssert(path)) opening.push({ start, end, text: `${PROBE}.assert` });
    else if (isMember(path) && keyOf(path) !== undefined && !isTarget(path) && canWrap(child(path, "object")))
      wrap(child(path, "object"), `read(${number(path)},${JSON.stringify(keyOf(path))},`);
    else if (
      path.type === "VariableDeclarator" &&
      child(path, "id").type === "ObjectPattern" &&
      child(path, "init").node
    ) {
      for (const property of children(child(path, "id"), "properties"))
        if (keyOf(property) !== undefined)
          wrap(child(path, "init"), `read(${number(property)},${JSON.stringify(keyOf(property))},`);
    }
  }
  return [...closing, ...opening];
}

/** Whether passing the expression through a function leaves the meaning of the code around it alone. */
function canWrap(path: NodePath): boolean {
  if (path.type === "Super" || path.type === "MetaProperty") return false;
  if (path.type.startsWith("Optional") && path.parent.type.startsWith("Optional") && path.listKey !== "arguments")
    return false;
  let top = path as NodePath;
  while (top.parentPath && top.key === "object") top = top.parentPath;
  return !(top.key === "callee" && top.parent.type === "NewExpression");
}

function isValue(path: NodePath): boolean {
  const { parent, parentPath, key } = path;
  if (!TAPPED.test(path.type) || !canWrap(path) || isTarget(path)) return false;
  if (nameOf(path) !== undefined && !path.isReferencedIdentifier()) return false;
  if (parent.type === "ObjectProperty" && parent.shorthand) return false;
  if (parent.type === "UnaryExpression" && parent.operator === "typeof") return false;
  // A method must keep its `this`, also under a type assertion.
  if (parent.type.startsWith("TS") && parentPath && (parentPath.key === "callee" || isTarget(parentPath))) return false;
  if (key === "callee" && parentPath && isCall(parentPath)) return !isMember(path) && nameOf(path) !== "eval";
  return key !== "tag";
}
