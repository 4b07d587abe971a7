/**
 * What the text of a step, or of a stored function, shows that it may do. It decides only what is tried ahead of its turn,
 * and never what is reused. It uses acorn, as Babel takes longer to load than most steps take to run.
 */
import type { AnyNode, CallExpression, Identifier, NewExpression, Program } from "acorn";
import { analyze, type Reference } from "eslint-scope";
import { KEYS } from "eslint-visitor-keys";
import type { Step } from "../../core/step.ts";
import type { FunctionCode } from "../../executor/code.ts";
import { parseScript, parseStep } from "../../executor/compiler/parse.ts";
import { Mutations, propertyOf, type ScopedTree } from "./mutations.ts";

/** One mention of a free name. For `fs.promises.readFile(x)`, the path is "promises" and "readFile". */
export interface NameMention {
  readonly name: string;
  readonly path: readonly string[];
  /** Set where what the path leads to is called at once. */
  readonly call?: CallExpression | NewExpression;
}

export interface CodeSummary {
  readonly mentions: readonly NameMention[];
  /** The top-level names that it declares or assigns. */
  readonly binds: ReadonlySet<string>;
  /** The specifiers that it imports or requires. */
  readonly imports: readonly string[];
  /** The free names whose values it can be seen to change. */
  readonly mutated: ReadonlySet<string>;
  readonly mayMutate: boolean;
  /** It may use or bind any name, or could not be read. */
  readonly isOpen: boolean;
  /** How deeply its loops are nested. A callback counts as a loop, and so does a call of a program's function inside one. */
  readonly loopDepth: number;
  readonly awaits: boolean;
}

const NOTHING = { mentions: [], binds: new Set<string>(), imports: [], mutated: new Set<string>() };
const UNREADABLE: CodeSummary = { ...NOTHING, mayMutate: true, isOpen: true, loopDepth: 0, awaits: false };
const OPENERS = new Set(["eval", "Function", "globalThis", "global", "self"]);
/** Reading more than this would keep the host from the step that is running. */
const MAX_CHARS = 200_000;

const summaries = new WeakMap<Step, CodeSummary>();

export function summarizeStep(step: Step): CodeSummary {
  if (!summaries.has(step))
    summaries.set(step, step.source.length > MAX_CHARS ? UNREADABLE : summarize(() => parseStep(step.source).program));
  return summaries.get(step) as CodeSummary;
}

export function summarizeFunction({ text, form, captures }: FunctionCode): CodeSummary {
  if (text.length > MAX_CHARS) return UNREADABLE;
  // As parameters, the captured variables are not taken for top-level names, nor for objects that the function made.
  const wrapped = `(${captures.join()}) => (${form === "method" ? `{ ${text} }` : text}\n)`;
  return summarize(() => parseScript(wrapped), new Set(captures));
}

function summarize(parse: () => Program, captures?: ReadonlySet<string>): CodeSummary {
  try {
    return summarizeProgram(parse(), captures);
  } catch {
    return UNREADABLE;
  }
}

function summarizeProgram(program: Program, captures: ReadonlySet<string> | undefined): CodeSummary {
  const binds = new Set<string>();
  const imports: string[] = [];
  const body = program.body.flatMap((statement): AnyNode[] => {
    if ("source" in statement && statement.source) imports.push(String(statement.source.value));
    if (statement.type === "ImportDeclaration") for (const { local } of statement.specifiers) binds.add(local.name);
    if (!/^(?:Import|Export)/.test(statement.type)) return [statement];
    return "declaration" in statement && statement.declaration ? [statement.declaration] : [];
  });
  const root = { ...program, body } as Program;
  const options = { ecmaVersion: 2026, optimistic: true, ignoreEval: true, childVisitorKeys: KEYS };
  const { scopes } = analyze(root as never, options as never);
  const references = scopes.flatMap((scope) => scope.references);
  const tree = treeOf(root, references);
  for (const { upper, variableScope, variables } of scopes) {
    // In sloppy code, a function in a block is a top-level name too.
    for (const { name, defs } of variableScope.upper ? [] : variables)
      if (!upper || defs[0]?.type === "FunctionName") binds.add(name);
  }

  const mentions: NameMention[] = [];
  let changesCapture = false;
  for (const reference of references) {
    const { name } = reference.identifier;
    changesCapture ||= reference.isWrite() && captures?.has(name) === true;
    if (reference.resolved?.scope.upper) continue;
    const parent = tree.parentOf(reference.identifier as Identifier);
    if (reference.isWrite() || (parent?.type === "UnaryExpression" && parent.operator === "delete")) binds.add(name);
    const mention = mentionAt(reference.identifier as Identifier, tree);
    const [specifier] = name === "require" && mention.path.length === 0 ? (mention.call?.arguments ?? []) : [];
    if (specifier?.type === "Literal") imports.push(String(specifier.value));
    else mentions.push(mention);
  }
  for (const node of tree.nodes)
    if (node.type === "ImportExpression") imports.push(node.source.type === "Literal" ? String(node.source.value) : "");

  const has = (type: RegExp): boolean => tree.nodes.some((node) => type.test(node.type));
  const usesGlobalThis = tree.nodes.some(
    (node) => node.type === "ThisExpression" && isGlobalThis(node, tree, !captures),
  );
  const { mayMutate, mutated } = new Mutations(tree);
  return {
    mentions,
    binds,
    imports,
    mutated,
    mayMutate: mayMutate || changesCapture,
    isOpen: has(/^WithStatement$/) || usesGlobalThis || mentions.some(({ name }) => OPENERS.has(name)),
    loopDepth: findLoopDepth(tree),
    awaits: has(/^AwaitExpression$/) || tree.nodes.some((node) => node.type === "ForOfStatement" && node.await),
  };
}

/** In sloppy code, `this` is the global object at the top of a step, and in a function that is called where it stands. */
function isGlobalThis(node: AnyNode, { parentOf }: ScopedTree, isStep: boolean): boolean {
  let outer = parentOf(node);
  while (outer && !/^(?:Function|ClassBody)/.test(outer.type)) outer = parentOf(outer);
  const call = outer && parentOf(outer);
  return outer ? call?.type === "CallExpression" && call.callee === outer : isStep;
}

function findLoopDepth({ nodes, parentOf }: ScopedTree): number {
  const depths = new Map<AnyNode | undefined, number>();
  let deepest = 0;
  for (const node of nodes) {
    const parent = parentOf(node);
    const outer = depths.get(parent) ?? 0;
    const isCallback =
      node.type.endsWith("FunctionExpression") &&
      parent?.type === "CallExpression" &&
      parent.callee !== node &&
      !/^(?:then|catch|finally)$/.test(propertyOf(parent.callee) ?? "");
    const isLoopBody =
      /^(?:For|While|DoWhile)/.test(parent?.type ?? "") && Reflect.get(parent as AnyNode, "body") === node;
    const callsOwn =
      outer > 0 &&
      node.type === "CallExpression" &&
      node.callee.type === "Identifier" &&
      /^[a-z]/.test(node.callee.name);
    depths.set(node, outer + Number(isCallback || isLoopBody));
    deepest = Math.max(deepest, outer + Number(isCallback || isLoopBody || callsOwn));
  }
  return deepest;
}

function treeOf(root: Program, references: readonly Reference[]): ScopedTree {
  const parents = new Map<AnyNode, AnyNode | undefined>([[root, undefined]]);
  for (const node of parents.keys()) {
    for (const key of KEYS[node.type] ?? [])
      for (const child of [Reflect.get(node, key) as AnyNode | AnyNode[] | null].flat())
        if (child) parents.set(child, node);
  }
  const byNode = new Map<unknown, Reference>(references.map((reference) => [reference.identifier, reference]));
  return { nodes: [...parents.keys()], parentOf: (node) => parents.get(node), referenceOf: (node) => byNode.get(node) };
}

function mentionAt(identifier: Identifier, { parentOf }: ScopedTree): NameMention {
  const path: string[] = [];
  let node: AnyNode = identifier;
  for (let parent = parentOf(node); parent?.type === "MemberExpression"; parent = parentOf(node)) {
    const property = parent.object === node ? propertyOf(parent) : undefined;
    if (property === undefined) break;
    path.push(property);
    node = parent;
  }
  const parent = parentOf(node);
  const isCalled = (parent?.type === "CallExpression" || parent?.type === "NewExpression") && parent.callee === node;
  return { name: identifier.name, path, call: isCalled ? parent : undefined };
}
