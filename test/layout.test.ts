import { alg, Graph } from "@dagrejs/graphlib";
import { expect, test } from "vitest";
import { findImports, readSources } from "./support/sources.ts";

/** The subfolders of each of these folders, lowest first. One may import only those before it. */
const LAYERS = {
  "": [
    "core",
    "platform",
    "analyzer",
    "program",
    "store",
    "modules",
    "effects",
    "tools",
    "executor",
    "esg",
    "engine",
    "llm",
    "feedback",
    "patch",
    "render",
    "workspace",
    "agent",
    "cluster",
    "frontends",
  ],
  executor: ["compiler", "guest", "process", "stdlib", "host"],
  frontends: ["common", "repl", "jupyter", "mcp", "stdio", "cli"],
};

/** Where two paths part: their deepest common folder, and the subfolder of it that holds each, if one does. */
function findFork({ from, to }) {
  const [source, target] = [from, to].map((path) => path.split("/").slice(0, -1));
  let depth = 0;
  while (depth < source.length && source[depth] === target[depth]) depth++;
  return { parent: source.slice(0, depth).join("/"), source: source[depth], target: target[depth] };
}

function findWrongImports(imports) {
  const wrong = imports.filter((each) => {
    const { parent, source, target } = findFork(each);
    const order = LAYERS[parent];
    if (!order || source === target) return false;
    // The file in `src` itself is the package's entry, above every folder. Elsewhere such files are shared, and lowest.
    const rank = (folder) => (folder ? order.indexOf(folder) : parent ? -1 : order.length);
    return rank(target) > rank(source);
  });
  return wrong.map(({ from, to }) => `${from} imports ${to}`);
}

/**
 * In these folders, the files that lie directly in the folder count as one more subfolder, named ".". Others, such as
 * `store`, hold both the types that their subfolders share and the entry point that chooses among those subfolders.
 */
const OWN_FILES_COUNT = ["", "executor", "frontends", "patch", "render", "workspace"];

/** Cycles among the subfolders of any one folder. A folder counts with everything below it. */
function findCycles(imports) {
  const graph = new Graph();
  for (const { parent, source = ".", target = "." } of imports.map(findFork)) {
    const counts = OWN_FILES_COUNT.includes(parent) || (source !== "." && target !== ".");
    if (counts && source !== target) graph.setEdge(`${parent}/${source}`, `${parent}/${target}`);
  }
  return alg.findCycles(graph).map((cycle) => cycle.sort());
}

const sources = readSources();
const imports = findImports(sources);

test.each(Object.entries(LAYERS))("every folder in src/%s has a place in the order", (parent, order) => {
  const prefix = parent && `${parent}/`;
  const inside = Object.keys(sources).filter((path) => path.startsWith(prefix));
  const folders = inside.flatMap((path) => path.slice(prefix.length).split("/").slice(0, -1).slice(0, 1));
  expect(new Set(folders)).toEqual(new Set(order));
});

test("no import points against the layout", () => {
  expect(imports).toContainEqual({ from: "index.ts", to: "workspace/workspace.ts" });
  expect(findWrongImports(imports)).toEqual([]);
});

test("no folders import each other in a cycle", () => {
  expect(findCycles(imports)).toEqual([]);
});

/** The only files outside the engine that may hold a `Session`. They hand each feature the part that it asks for. */
const SESSION_HOLDERS = ["workspace/internals.ts", "workspace/workspace.ts"];

test("only the workspace holds a session", () => {
  const holders = imports.filter(({ from, to }) => to === "engine/session.ts" && !from.startsWith("engine/"));
  expect(holders.map(({ from }) => from).sort()).toEqual(SESSION_HOLDERS);
});

test("the agent, the cluster and the front ends reach the engine through a workspace", () => {
  const engineParts = /^(engine\/(interfaces|walk|runner|probe|fork)|effects\/effects|esg\/results)\.ts$/;
  const wrong = imports.filter(({ from, to }) => /^(agent|cluster|frontends)\//.test(from) && engineParts.test(to));
  expect(wrong).toEqual([]);
});

test("no module outside the sandbox exports a variable that can be reassigned", () => {
  const paths = Object.keys(sources).filter((path) => !path.startsWith("executor/"));
  expect(paths.filter((path) => /^export (let|var) /m.test(sources[path]))).toEqual([]);
});

test.each([
  'import { a } from "../engine/b.ts"',
  'import type { A } from "../engine/b.ts"',
  'import "../engine/b.ts"',
  'export { a } from "../engine/b.ts"',
  'export type * from "../engine/b.ts"',
  'const load = () => import("../engine/b.ts")',
  'type A = import("../engine/b.ts").A',
])("the check sees %s", (text) => {
  expect(findWrongImports(findImports({ "core/a.ts": text }))).toEqual(["core/a.ts imports engine/b.ts"]);
});

test.each([
  ["frontends/repl/a.ts", "frontends/cli/b.ts"],
  ["executor/protocol.ts", "executor/host/b.ts"],
  ["frontends/cli/a.ts", "index.ts"],
])("the check refuses an import by %s of %s", (from, to) => {
  expect(findWrongImports([{ from, to }])).toEqual([`${from} imports ${to}`]);
});

test("the check sees a cycle among folders that have no order", () => {
  const ring = [
    { from: "effects/a/x.ts", to: "effects/b/x.ts" },
    { from: "effects/b/deep/y.ts", to: "effects/c/x.ts" },
    { from: "effects/c/y.ts", to: "effects/a/y.ts" },
  ];
  expect(findCycles(ring)).toEqual([["effects/a", "effects/b", "effects/c"]]);
});

test("the check sees a cycle between a folder's own files and a subfolder", () => {
  const ring = [
    { from: "workspace/a.ts", to: "workspace/fix/x.ts" },
    { from: "workspace/fix/y.ts", to: "workspace/b.ts" },
  ];
  expect(findCycles(ring)).toEqual([["workspace/.", "workspace/fix"]]);
});
