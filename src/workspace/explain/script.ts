/**
 * Joins steps into one script for plain Node. They share one function's scope, in which `var` means what a step's
 * declarations do: a name that may be declared again, and used before that. Other code stays as it was written.
 */
import type { AnyNode, ImportDeclaration, Pattern, ReturnStatement } from "acorn";
import { isBuiltIn } from "../../analyzer/built-ins.ts";
import { isHidden } from "../../core/state.ts";
import { findReturns } from "../../core/syntax.ts";
import { parseStep } from "../../executor/compiler/parse.ts";
import { exportNameOf, unwrap } from "../../executor/compiler/top-level.ts";
import { REPLAYING } from "./recorded.ts";

export interface ScriptStep {
  id: string;
  source: string;
  /** The names that it really bound and looked at. */
  binds: readonly string[];
  reads: readonly string[];
  /** The names that it imports, and whose module can change them. */
  live: readonly string[];
  /** An expression that holds the step's recorded answers. */
  recorded?: string;
}

const IDENTIFIER = /^[\p{ID_Start}$_][\p{ID_Continue}$]*$/u;
const MAY_LINGER =
  /\b(async|then|Promise|setTimeout|setInterval|setImmediate|queueMicrotask|nextTick|import|require)\b/;
const REACHES_GLOBALS = /\b(globalThis|global|self|this|Function|eval)\b/;

const REQUIRING = `const $require = process.getBuiltinModule("node:module").createRequire(process.cwd() + "/");`;
const IMPORTING = `// Unlike an import statement, this finds every export of a CommonJS package.
async function $import(specifier) {
  let found;
  try {
    found = $require(specifier);
  } catch (error) {
    if (!["ERR_PACKAGE_PATH_NOT_EXPORTED", "ERR_REQUIRE_ASYNC_MODULE"].includes(error.code)) throw error;
    return import(specifier);
  }
  return found?.__esModule && "default" in found ? found : { ...found, default: found };
}`;
const SETTLING = `// A step ends when its timers and promises have.
const $settled = () => new Promise((resolve) => setImmediate(() => process.once("beforeExit", resolve)));`;

/** `properties` are the names that `globalThis` holds. */
export function toScript(
  name: string,
  steps: readonly ScriptStep[],
  properties: ReadonlySet<string>,
  warnings: string[],
): string {
  const parsed = steps.map((step) => ({ ...step, ...parseStep(step.source) }));
  const mentions = (pattern: RegExp): boolean => parsed.some(({ source }) => pattern.test(source));
  const linked = mentions(REACHES_GLOBALS) ? properties : new Set<string>();
  const declared = new Set<string>();
  const seen = new Set<string>();
  /** The names that cannot stay `const`, `let`, `class` or `function`. */
  const loose = new Set<string>();
  const live = new Set(steps.flatMap((step) => step.live));
  for (const { program, binds, reads } of parsed) {
    const mayEnd = hasReturn(program.body);
    for (const each of program.body.flatMap(declaredBy)) {
      if (mayEnd || seen.has(each) || linked.has(each) || (reads.includes(each) && isBuiltIn(each))) loose.add(each);
      declared.add(each);
    }
    for (const each of [...binds, ...reads]) seen.add(each);
  }
  const bound = [...new Set(steps.flatMap(({ binds }) => binds))].filter(
    (each) => !isHidden(each) && IDENTIFIER.test(each) && !live.has(each),
  );
  const replays = steps.some(({ recorded }) => recorded !== undefined);
  const settles = replays || mentions(MAY_LINGER);
  const strict = parsed.filter(({ program }) => program.body.some(isUseStrict));
  if (strict.length > 0 && strict.length < steps.length) {
    warnings.push(
      `Only some steps say "use strict" (${strict.map(({ id }) => id).join(", ")}), so the script runs none in strict mode.`,
    );
  }

  for (const each of live) {
    if (steps.some((step) => step.binds.includes(each) && !step.live.includes(each)))
      warnings.push(`${each} is both imported and declared, which the script may not keep apart.`);
  }

  const opening = [
    strict.length === steps.length && '"use strict";',
    mentions(/\brequire\b/) && !declared.has("require") && "var require = $require;",
    ...bound.map((each) => {
      if (declared.has(each) && !loose.has(each)) return false;
      return isBuiltIn(each) ? `var ${each} = globalThis.${each};` : !declared.has(each) && `var ${each};`;
    }),
    ...bound
      .filter((each) => linked.has(each) && !isBuiltIn(each))
      .map((each) => `$link("${each}", () => ${each}, ($value) => { ${each} = $value; });`),
  ];
  const bodies = parsed.map(({ id, source, program, recorded, live }) => {
    const code = rewrite(source, program.body, loose, live);
    const lines = [
      `// ${comment(`%% ${id}`)}`,
      recorded && `$replay(${recorded});`,
      hasReturn(program.body) ? `$step: {\n${code}\n}\nawait $returned.pop();` : code,
    ];
    return [...lines, settles && "await $settled();"].filter(Boolean).join("\n");
  });
  const imports = parsed.some(({ program }) => program.body.some(({ type }) => type === "ImportDeclaration"));
  const parts = [
    `// ${comment(`The steps that make ${name}. Run this with node, in the program's folder.`)}`,
    (imports || mentions(/\brequire\b/)) && REQUIRING,
    imports && IMPORTING,
    settles && SETTLING,
    replays && `const $timers = ${mentions(/\bset(Timeout|Interval)\b|timers\/promises|\.timeout\(/)};\n${REPLAYING}`,
    linked.size > 0 &&
      "const $link = (name, get, set) => Object.defineProperty(globalThis, name, { get, set, enumerable: true, configurable: true });",
    parsed.some(({ program }) => hasReturn(program.body)) && "const $returned = [];",
    "const $print = console.log;",
    ["(async function () {", ...opening].filter(Boolean).join("\n"),
    ...bodies,
    `$print(${IDENTIFIER.test(name) ? name : `globalThis[${JSON.stringify(name)}]`});\n}).call(globalThis);\n`,
  ];
  return parts.filter(Boolean).join("\n\n");
}

const comment = (text: string): string => text.replace(/[\r\n\u2028\u2029]/g, " ");
const isUseStrict = (node: AnyNode): boolean => "directive" in node && node.directive === "use strict";
const hasReturn = (statements: readonly AnyNode[]): boolean => statements.flatMap(findReturns).length > 0;

/** The statement's text, in which a `return` leaves only the step's block. */
function withoutReturns(source: string, statement: AnyNode): string {
  let text = "";
  let offset = statement.start;
  for (const { start, end, argument } of findReturns(statement) as ReturnStatement[]) {
    const keeping = argument ? `$returned[0] = (${source.slice(argument.start, argument.end)}); ` : "";
    text += `${source.slice(offset, start)}{ ${keeping}break $step; }`;
    offset = end;
  }
  return text + source.slice(offset, statement.end);
}

function rewrite(
  source: string,
  statements: readonly AnyNode[],
  loose: ReadonlySet<string>,
  live: readonly string[],
): string {
  const hoisted: string[] = [];
  let text = "";
  let offset = 0;
  for (const statement of statements) {
    const node = unwrap(statement);
    const isLoose = declaredBy(statement).some((name) => loose.has(name));
    let code = node ? withoutReturns(source, node) : "";
    if (statement.type === "ImportDeclaration") hoisted.push(importText(statement, isLoose ? "var" : "const", live));
    else if (node?.type === "FunctionDeclaration" && node.id && isLoose) {
      // Without a name of its own, it calls whichever function has the name at the time, as it does in a step.
      hoisted.push(
        `var ${node.id.name} = ${source.slice(node.start, node.id.start)}${source.slice(node.id.end, node.end)};`,
      );
      code = "";
    } else if (node?.type === "ClassDeclaration" && isLoose) code = `var ${node.id?.name} = ${code};`;
    else if (node?.type === "VariableDeclaration" && node.kind !== "var" && isLoose) {
      code = `var ${node.declarations.map(({ start, end, init }) => source.slice(start, end) + (init ? "" : " = undefined")).join(", ")};`;
    } else if (
      node?.type === "ExpressionStatement" &&
      (statement.type !== node.type || node.expression.type === "ObjectExpression")
    ) {
      code = `(${source.slice(node.expression.start, node.expression.end)});`;
    }
    // With a neighbour gone or new, a missing semicolon could join two statements.
    const isOpen =
      node && code !== "" && !/^(Function|Class)Declaration$|^BlockStatement$/.test(node.type) && !code.endsWith(";");
    text += source.slice(offset, statement.start) + code + (isOpen ? ";" : "");
    offset = statement.end;
  }
  return [...hoisted, (text + source.slice(offset)).trim()].filter(Boolean).join("\n");
}

function importText({ source, specifiers }: ImportDeclaration, kind: string, live: readonly string[]): string {
  const load = `await $import(${JSON.stringify(source.value)})`;
  const whole = specifiers.find(({ type }) => type === "ImportNamespaceSpecifier");
  const named = specifiers
    .filter((specifier) => specifier !== whole)
    .map((specifier) => ({ name: specifier.local.name, key: exportNameOf(specifier) }));
  const parts = named
    .filter(({ name }) => !live.includes(name))
    .map(({ name, key }) => (key === name ? name : `${IDENTIFIER.test(key) ? key : JSON.stringify(key)}: ${name}`));
  const getters = named
    .filter(({ name }) => live.includes(name))
    .map(({ name, key }) => {
      const define = `Object.defineProperty(globalThis, "${name}", { get: () => $module[${JSON.stringify(key)}], configurable: true })`;
      return `await import(${JSON.stringify(source.value)}).then(($module) => void ${define});`;
    });
  const targets = [whole?.local.name, parts.length > 0 && `{ ${parts.join(", ")} }`].filter(Boolean);
  return [...targets.map((target) => `${kind} ${target} = ${load};`), ...getters].join("\n") || `${load};`;
}

function declaredBy(statement: AnyNode): string[] {
  if (statement.type === "ImportDeclaration") return statement.specifiers.map(({ local }) => local.name);
  const node = unwrap(statement);
  if (node?.type === "VariableDeclaration") return node.declarations.flatMap(({ id }) => namesIn(id));
  return (node?.type === "FunctionDeclaration" || node?.type === "ClassDeclaration") && node.id ? [node.id.name] : [];
}

function namesIn(pattern: Pattern | null): string[] {
  switch (pattern?.type) {
    case "Identifier":
      return [pattern.name];
    case "ObjectPattern":
      return pattern.properties.flatMap((property) =>
        namesIn(property.type === "Property" ? property.value : property),
      );
    case "ArrayPattern":
      return pattern.elements.flatMap(namesIn);
    case "RestElement":
      return namesIn(pattern.argument);
    case "AssignmentPattern":
      return namesIn(pattern.left);
    default:
      return [];
  }
}
