/**
 * Steps, what they produced, and how they depend on each other. Edges run from writer to reader.
 * Every walk is a loop, since graphlib's own algorithms recurse and overflow the stack on long programs.
 */
import { Graph } from "@dagrejs/graphlib";
import { analyze } from "../analyzer/analyze.ts";
import { EsgError } from "../core/errors.ts";

/** "mutation": the earlier step changed, in place, a value that the later one uses. */
export type EdgeKind = "read" | "mutation";

export interface GraphEdge {
  readonly from: string;
  readonly to: string;
  readonly names: readonly string[];
  readonly kind: EdgeKind;
  /** Such as "config.rate", for those of the names of which the reader depends on single fields. */
  readonly fields?: readonly string[];
}

export type Namespace = Readonly<Record<string, unknown>>;

interface StepNode {
  readonly id: string;
  /** Its key in graphlib, which keeps keys in plain objects and so cannot hold an id such as "__proto__". */
  readonly position: number;
  source: string;
  output: Namespace | undefined;
  stale: boolean;
}

export class ExecutionStateGraph {
  readonly #graph = new Graph();
  readonly #byId = new Map<string, StepNode>();
  readonly #nodes: StepNode[] = [];
  /** While every edge points at a later step, there can be no cycle and insertion order is topological. */
  #forwardOnly = true;

  /** The ids, in the order that they were added. */
  get steps(): string[] {
    return [...this.#byId.keys()];
  }

  /** Ordered by reader, then writer. */
  get edges(): GraphEdge[] {
    return this.#nodes.flatMap((to) =>
      this.#parents(to)
        .sort(byPosition)
        .map((from) => this.#edge(from, to) as GraphEdge),
    );
  }

  /** Adding a step again replaces its source; if that differs, the step and its descendants become stale. */
  addStep(id: string, source: string): void {
    const known = this.#byId.get(id);
    if (known) {
      if (known.source !== source) this.markStale(id);
      known.source = source;
      return;
    }
    const node = { id, position: this.#nodes.length, source, output: undefined, stale: false };
    this.#nodes.push(node);
    this.#byId.set(id, node);
    this.#graph.setNode(keyOf(node));
  }

  /** Adding an edge again merges the names and fields; "mutation" outranks "read". */
  addEdge(
    from: string,
    to: string,
    label: { names?: Iterable<string>; kind?: EdgeKind; fields?: Iterable<string> } = {},
  ): void {
    const writer = this.#node(from);
    const reader = this.#node(to);
    const known = this.#edge(writer, reader);
    const staysForward = this.#forwardOnly && writer.position < reader.position;
    if (!known && !staysForward && this.#reach([reader], (node) => this.#children(node)).has(writer)) {
      const cause = from === to ? "a step cannot depend on itself" : `"${from}" already depends on "${to}"`;
      throw new EsgError("graph-cycle", `An edge from "${from}" to "${to}" would make a cycle: ${cause}.`);
    }
    this.#forwardOnly = staysForward;
    const names = [...new Set([...(known?.names ?? []), ...(label.names ?? [])])];
    const kind = known?.kind === "mutation" ? "mutation" : (label.kind ?? "read");
    const fields = [...new Set([...(known?.fields ?? []), ...(label.fields ?? [])])];
    const edge: GraphEdge = { from, to, names, kind, ...(fields.length > 0 && { fields }) };
    this.#graph.setEdge(keyOf(writer), keyOf(reader), edge);
  }

  /** Keeps what the step wrote, and counts the step as up to date. */
  recordOutput(id: string, namespace: Namespace): void {
    const node = this.#node(id);
    node.output = { ...namespace };
    node.stale = false;
  }

  sourceOf(id: string): string {
    return this.#node(id).source;
  }

  outputOf(id: string): Namespace | undefined {
    return this.#node(id).output;
  }

  isStale(id: string): boolean {
    return this.#node(id).stale;
  }

  /** The steps that `id` depends on, in running order. With `names`, only those that supply them, and their ancestors. */
  getAncestors(id: string, names?: Iterable<string>): string[] {
    const node = this.#node(id);
    const parents = (child: StepNode): StepNode[] => this.#parents(child);
    const all = this.#sort(this.#reach(parents(node), parents));
    if (names === undefined) return all.map(idOf);
    const suppliers = [...(typeof names === "string" ? [names] : names)].flatMap((name) => {
      const labelled = parents(node).filter((parent) => this.#edge(parent, node)?.names.includes(name));
      if (labelled.length > 0) return labelled;
      return all.filter((ancestor) => this.#supplies(ancestor, name));
    });
    return this.#sort(this.#reach(suppliers, parents)).map(idOf);
  }

  /** The steps that depend on any of these, in running order. */
  getDescendants(ids: string | Iterable<string>): string[] {
    const children = (node: StepNode): StepNode[] => this.#children(node);
    const starts = [...(typeof ids === "string" ? [ids] : ids)].flatMap((id) => children(this.#node(id)));
    return this.#sort(this.#reach(starts, children)).map(idOf);
  }

  /** Marks the step and its descendants, and gives their ids. */
  markStale(id: string): string[] {
    const ids = this.replayFrom(id);
    for (const each of ids) this.#node(each).stale = true;
    return ids;
  }

  /** The ids to replay: `id`, then its descendants in running order. */
  replayFrom(id: string): string[] {
    return [id, ...this.getDescendants(id)];
  }

  #node(id: string): StepNode {
    const node = this.#byId.get(id);
    if (node) return node;
    throw new EsgError("unknown-step", `The graph has no step ${JSON.stringify(id)}. Add it with addStep first.`);
  }

  #edge(from: StepNode, to: StepNode): GraphEdge | undefined {
    return this.#graph.edge(keyOf(from), keyOf(to)) as GraphEdge | undefined;
  }

  #parents(node: StepNode): StepNode[] {
    return (this.#graph.predecessors(keyOf(node)) ?? []).map((key) => this.#nodes[Number(key)] as StepNode);
  }

  #children(node: StepNode): StepNode[] {
    return (this.#graph.successors(keyOf(node)) ?? []).map((key) => this.#nodes[Number(key)] as StepNode);
  }

  /** Whether the step writes the name. If it has no current output, its source is analysed instead. */
  #supplies(node: StepNode, name: string): boolean {
    if (node.output && Object.hasOwn(node.output, name)) return true;
    if (this.#children(node).some((child) => this.#edge(node, child)?.names.includes(name))) return true;
    return (!node.output || node.stale) && analyze(node.source).writes.has(name);
  }

  /** Returns the start nodes and every node that can be reached from them. */
  #reach(starts: readonly StepNode[], next: (node: StepNode) => StepNode[]): Set<StepNode> {
    const reached = new Set(starts);
    for (const node of reached) for (const other of next(node)) reached.add(other);
    return reached;
  }

  /** Insertion order, except that a step is put after those that it depends on. */
  #sort(nodes: ReadonlySet<StepNode>): StepNode[] {
    const inserted = [...nodes].sort(byPosition);
    if (this.#forwardOnly) return inserted;
    const placed = new Set<StepNode>();
    const pending = inserted.reverse();
    for (let node = pending.at(-1); node; node = pending.at(-1)) {
      const waiting = placed.has(node) ? [] : this.#parents(node).filter((up) => nodes.has(up) && !placed.has(up));
      if (waiting.length === 0) placed.add(pending.pop() as StepNode);
      for (const parent of waiting.sort(byPosition).reverse()) pending.push(parent);
    }
    return [...placed];
  }
}

const keyOf = (node: StepNode): string => String(node.position);
const idOf = (node: StepNode): string => node.id;
const byPosition = (a: StepNode, b: StepNode): number => a.position - b.position;
