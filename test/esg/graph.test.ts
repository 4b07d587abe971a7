import { describe, expect, test } from "vitest";
import { ExecutionStateGraph } from "../../src/esg/graph.ts";
import { formatGraph } from "../../src/esg/graph-formats.ts";

/** `edges` is such as "a>b:x b>c". */
function build(ids, edges) {
  const graph = new ExecutionStateGraph();
  for (const id of ids.split(" ")) graph.addStep(id, `// ${id}`);
  for (const edge of edges.split(" ")) {
    const [from, to, ...names] = edge.split(/[>:]/);
    graph.addEdge(from, to, { names });
  }
  return graph;
}

test.each([
  { ids: "a b c d e", edges: "c>d a>c b>d a>b", replay: "a b c d", ancestors: "a b c" },
  { ids: "d c b a", edges: "a>b b>c c>d", replay: "a b c d", ancestors: "a b c" },
  {
    ids: "a 10 2 __proto__ d",
    edges: "a>2 a>10 2>__proto__ __proto__>d",
    replay: "a 10 2 __proto__ d",
    ancestors: "a 2 __proto__",
  },
])("results are in running order: $edges", ({ ids, edges, replay, ancestors }) => {
  const graph = build(ids, edges);
  expect(graph.steps).toEqual(ids.split(" "));
  expect(graph.replayFrom("a")).toEqual(replay.split(" "));
  expect(graph.getAncestors("d")).toEqual(ancestors.split(" "));
});

test.each([
  ["c", "a"],
  ["b", "b"],
])("an edge from %s to %s is refused as a cycle, and changes nothing", (from, to) => {
  const graph = build("a b c", "a>b b>c");
  expect(() => graph.addEdge(from, to)).toThrow(expect.objectContaining({ code: "graph-cycle" }));
  expect(graph.edges).toHaveLength(2);
});

test("a cycle closed by a forward edge is refused", () => {
  expect(() => build("a b", "b>a a>b")).toThrow(/cycle/);
});

test("an unknown step is named", () => {
  expect(() => build("a", "a>z")).toThrow(/no step "z"/);
});

test("an edge added again merges its labels", () => {
  const graph = build("a b", "a>b:x");
  graph.addEdge("a", "b", { names: ["y", "x"], kind: "mutation" });
  graph.addEdge("a", "b");
  expect(graph.edges).toEqual([{ from: "a", to: "b", names: ["x", "y"], kind: "mutation" }]);
});

test("names limit the ancestors, by label or by recorded output", () => {
  const graph = build("a b c d", "a>b:w b>d:x c>d");
  graph.recordOutput("c", { y: 1 });
  expect(graph.getAncestors("d", ["x"])).toEqual(["a", "b"]);
  expect(graph.getAncestors("d", new Set(["y"]))).toEqual(["c"]);
  expect(graph.getAncestors("d", ["w"])).toEqual(["a"]);
  expect(graph.getAncestors("d", ["toString"])).toEqual([]);
});

test("without labels or outputs, the sources tell which ancestors supply a name", () => {
  const graph = new ExecutionStateGraph();
  const steps = { step_1: "x = 10; y = x + 5", other: "w = 1 // y", step_2: "z = y * 2 + w", last: "z" };
  for (const [id, source] of Object.entries(steps)) graph.addStep(id, source);
  for (const edge of ["step_1>step_2", "other>step_2", "step_2>last"]) graph.addEdge(...edge.split(">"));
  expect(graph.getAncestors("step_2", new Set(["y"]))).toEqual(["step_1"]);
  expect(graph.getAncestors("last", ["w"])).toEqual(["other"]);
  graph.recordOutput("other", { w: 1 });
  graph.addStep("other", "v = 1");
  expect(graph.getAncestors("last", ["v"])).toEqual(["other"]);
});

test("staleness spreads down, and ends with a new output", () => {
  const graph = build("a b c d", "a>b b>c");
  const stale = () => graph.steps.filter((id) => graph.isStale(id));
  expect(graph.markStale("b")).toEqual(["b", "c"]);
  graph.recordOutput("b", { x: 1 });
  expect([stale(), graph.outputOf("b")]).toEqual([["c"], { x: 1 }]);
  graph.addStep("a", "edited");
  expect([stale(), graph.sourceOf("a")]).toEqual([["a", "b", "c"], "edited"]);
  expect(graph.getDescendants(["b", "d"])).toEqual(["c"]);
});

test.each(["first", "last"])("a long chain whose head was added %s does not overflow the stack", (head) => {
  const ids = Array.from({ length: 20_000 }, (_, index) => `s${index}`);
  const graph = new ExecutionStateGraph();
  for (const id of head === "first" ? ids : ids.toReversed()) graph.addStep(id, "");
  for (let index = 1; index < ids.length; index++) graph.addEdge(ids[index - 1], ids[index]);
  expect(graph.replayFrom("s0")).toEqual(ids);
  expect(graph.getAncestors(ids.at(-1))).toEqual(ids.slice(0, -1));
});

describe("formats", () => {
  const view = {
    steps: [{ id: "load_rows" }, { id: "end", status: "failed" }],
    edges: [{ from: "load_rows", to: "end", names: ["a", "b"] }],
  };
  test.each([
    ["text", "load_rows\nend (failed)\n  ← load_rows: a, b"],
    ["mermaid", 'flowchart TD\n  s1["load_rows"]\n  s2["end (failed)"]\n  s1 -->|"a, b"| s2\n'],
    ["dot", '  "load_rows" -> "end" [label="a, b"];\n}'],
  ])("%s", (format, text) => {
    expect(formatGraph(view, format)).toContain(text);
  });

  test.each([
    ["text", "a\u001b[2J\nb", "a\\u001b[2J\\u000ab"],
    ["mermaid", '"]<b>`#_x_', 's1["#34;#93;#60;b#62;#96;#35;#95;x#95;"]'],
    ["dot", 'a"\\N&lt;\\', '"a\\"\\\\N&lt;\\\\" [label="a\\"\\\\N&amp;lt;\\\\"];'],
  ])("an id stays text in %s", (format, id, text) => {
    expect(formatGraph({ steps: [{ id }], edges: [] }, format)).toContain(text);
  });

  test("an unknown format lists the known ones", () => {
    expect(() => formatGraph(view, "svg")).toThrow(/text, mermaid or dot/);
  });
});
