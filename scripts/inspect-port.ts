/**
 * An esbuild plugin that provides "esg:inspect-port": node-inspect-extracted, which is Node's own inspect.js, with the
 * parts that Node has in C++ supplied by the caller. The package's stand-ins for them fail on another context's objects.
 *
 * The package ships only minified. Its parts are therefore found in the syntax tree by what a minifier must keep, the
 * keys that they export and the text that they print. The build fails if a part is not there exactly once.
 * src/executor/guest/console/port.d.ts describes the result.
 */
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { type AnyNode, type FunctionDeclaration, type ObjectExpression, type Property, parse } from "acorn";
import type { Plugin } from "esbuild";
import { KEYS } from "eslint-visitor-keys";

function nodesIn(root: AnyNode): AnyNode[] {
  const nodes = [root];
  for (const node of nodes) {
    for (const key of KEYS[node.type] ?? []) nodes.push(...[Reflect.get(node, key)].flat().filter(Boolean));
  }
  return nodes;
}

function only<T>(what: string, found: readonly T[]): T {
  if (found.length !== 1)
    throw new Error(`node-inspect-extracted has changed: ${what} is there ${found.length} times.`);
  return found[0] as T;
}

const propertyOf = ({ properties }: ObjectExpression, name: string): Property | undefined =>
  properties.find(
    (each): each is Property => "key" in each && each.key.type === "Identifier" && each.key.name === name,
  );

/** The source of `loadPort`, given the package's. */
export function adaptPort(source: string): string {
  const nodes = nodesIn(parse(source, { ecmaVersion: "latest" }));
  const textOf = ({ start, end }: AnyNode): string => source.slice(start, end);
  const exporting = (key: string): ObjectExpression =>
    only(
      `the module that exports ${key}`,
      nodes.filter((node): node is ObjectExpression => node.type === "ObjectExpression" && !!propertyOf(node, key)),
    );
  const exported = (from: ObjectExpression, key: string): AnyNode =>
    only(key, [propertyOf(from, key)?.value ?? []].flat());

  const port = exporting("formatWithOptions");
  const bodies = nodes
    .filter((node) => node.type === "BlockStatement")
    .filter((node) => node.start < port.start && port.end < node.end);
  const functions = (bodies.at(-1)?.body ?? []).filter((node) => node.type === "FunctionDeclaration");
  const functionWith = (text: string, arity: number): FunctionDeclaration =>
    only(
      `the function with ${text}`,
      functions.filter((node) => node.params.length === arity && textOf(node).includes(text)),
    );
  const formatValue = functionWith("[Circular *", 4);
  const originals = [
    `formatIterator:${functionWith(" Entries] {", 4).id.name}`,
    `reduceToSingleString:${functionWith(".currentDepth", 7).id.name}`,
    `getStringWidth:${textOf(exported(port, "getStringWidth"))}`,
  ];
  const overriding = `{formatPromise:${functionWith("<pending>", 3).id.name},${originals}}=natives.override({formatValue:${formatValue.id.name},${originals}})`;

  const inspect = textOf(exported(port, "inspect"));
  const lastArguments = nodesIn(formatValue).flatMap((node) =>
    node.type === "CallExpression" ? node.arguments.slice(-1) : [],
  );
  const handedOut = only(
    "the third argument of a custom inspector",
    lastArguments.filter((node) => textOf(node) === inspect),
  );
  // Node 24 shows a proxy as its target; later releases put "Proxy(…)" around it.
  const proxyLabels = nodesIn(formatValue).filter(
    (node) => node.type === "ForStatement" && /["'`]Proxy\(/.test(textOf(node)),
  );

  const edits: [AnyNode, string][] = [
    [exporting("previewEntries"), "natives.binding"],
    [exporting("isAnyArrayBuffer"), "natives.types"],
    [exported(exporting("customInspectSymbol"), "isError"), "natives.types.isError"],
    [handedOut, "natives.inspectForSteps"],
    ...proxyLabels.map((node): [AnyNode, string] => [node, ";"]),
    [port, `(${overriding},${textOf(port)})`],
  ];
  let adapted = source;
  for (const [node, text] of edits.sort(([a], [b]) => b.start - a.start))
    adapted = adapted.slice(0, node.start) + text + adapted.slice(node.end);
  return `function loadPort(natives) {
    const exports = {}, module = { exports }, URL = class {};
    ${adapted}
    return module.exports;
  }`;
}

export const inspectPort: Plugin = {
  name: "inspect-port",
  setup(build): void {
    build.onResolve({ filter: /^esg:inspect-port$/ }, ({ path }) => ({ path, namespace: "inspect-port" }));
    build.onLoad({ filter: /./, namespace: "inspect-port" }, () => {
      const path = createRequire(import.meta.url).resolve("node-inspect-extracted");
      const licence = readFileSync(join(dirname(path), "../LICENSE"), "utf8");
      return { contents: `/*! node-inspect-extracted\n${licence}*/\nexport ${adaptPort(readFileSync(path, "utf8"))}` };
    });
  },
};
