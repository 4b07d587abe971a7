/** Places steps and edges with dagre. Steps are numbered in program order, and every edge runs to a later one. */
import { type EdgeLabel, Graph, layout, type Point } from "@dagrejs/dagre";
import { type LayoutItem, squeeze } from "./squeeze.ts";

export interface Size {
  width: number;
  height: number;
}

export interface LayoutEdge {
  from: number;
  to: number;
  label: Size;
}

export interface Route {
  points: Point[];
  label: Point;
}

export interface GraphLayout extends Size {
  direction: "down" | "right";
  /** Each step's centre. */
  centres: Point[];
  /** Absent for a link that is drawn only when one of its ends is selected. */
  routes: (Route | undefined)[];
}

/** dagre recurses along paths, and takes time that grows faster than the graph. */
export const MAX_DRAWN_STEPS = 1_000;
/** Up to this many links, every one is routed. */
const FEW_LINKS = 40;
/** dagre adds hidden nodes for each rank that a link crosses. This bounds their number, and so its time. */
const MAX_CROSSED_RANKS = 2_500;
/** Past this, the ranking that gives the shortest links takes too long. */
const MAX_BEST_RANKED = 300;
const COMFORTABLE_BREADTH = 620;
const NODE_GAP = 20;
const EDGE_GAP = 10;
const FAN = 5;
const MARGIN = 20;

export function layOut(nodes: readonly Size[], links: readonly LayoutEdge[]): GraphLayout {
  const parents = nodes.map((): number[] => []);
  for (const { from, to } of links) parents[to]?.push(from);
  const ranks: number[] = [];
  for (const above of parents) ranks.push(Math.max(-1, ...above.map((parent) => ranks[parent] ?? 0)) + 1);
  const routed = chooseRouted(links, parents, ranks);

  // The long side goes down the page, where scrolling is easy.
  const rows = [...Map.groupBy(ranks, (rank) => rank).values()];
  const widest = Math.max(0, ...rows.map((row) => row.length));
  const direction = widest > 6 && widest > rows.length ? "right" : "down";
  const graph = new Graph().setGraph({
    rankdir: direction === "down" ? "TB" : "LR",
    ranker: nodes.length > MAX_BEST_RANKED ? "tight-tree" : "network-simplex",
    nodesep: NODE_GAP,
    edgesep: EDGE_GAP,
    ranksep: direction === "down" ? 48 : 72,
  });
  for (const [at, size] of nodes.entries()) graph.setNode(String(at), { ...size });
  // In this order, dagre puts steps that tie in program order.
  for (const link of routed.toReversed())
    graph.setEdge(String(link.from), String(link.to), { ...link.label, labelpos: "c" });
  layout(graph);
  return refine(graph, direction, nodes, links);
}

/** Narrows dagre's layout, and makes each link leave and arrive with the flow. */
function refine(
  graph: Graph,
  direction: GraphLayout["direction"],
  nodes: readonly Size[],
  links: readonly LayoutEdge[],
): GraphLayout {
  const isDown = direction === "down";
  const [breadth, depth] = isDown ? (["width", "height"] as const) : (["height", "width"] as const);
  const itemAt = ({ x = 0, y = 0 }: Partial<Point>, size: number): LayoutItem => ({
    across: isDown ? x : y,
    along: isDown ? y : x,
    breadth: size,
  });
  const pointOf = ({ across, along }: Omit<LayoutItem, "breadth">): Point =>
    isDown ? { x: across + MARGIN, y: along + MARGIN } : { x: along + MARGIN, y: across + MARGIN };

  const boxes = nodes.map((size, at) => itemAt(graph.node(String(at)), size[breadth] + NODE_GAP));
  const fanOut = (at: number): number => graph.outEdges(String(at))?.length ?? 0;
  const fanIn = (at: number): number => graph.inEdges(String(at))?.length ?? 0;
  const lines = links.map(({ from, to, label }) => {
    const edge: EdgeLabel | undefined = graph.edge(String(from), String(to));
    if (!edge) return undefined;
    const isLabel = ({ x, y }: Point): boolean => x === edge.x && y === edge.y;
    const points: Point[] = edge.points?.slice(1, -1) ?? [];
    const bends = points.map((point) => itemAt(point, (isLabel(point) ? label[breadth] : 0) + EDGE_GAP));
    // Where many links fan out or in, a label says most at the end where they are apart.
    const bias = fanOut(from) > FAN ? 1 : fanIn(to) > FAN ? 0 : 0.65;
    return {
      bends,
      bias,
      stops: [boxes[from], ...bends, boxes[to]] as LayoutItem[],
      label: bends[Math.max(0, points.findIndex(isLabel))] as LayoutItem,
    };
  });
  const items = [...boxes, ...lines.flatMap((line) => line?.bends ?? [])];
  squeeze(items, COMFORTABLE_BREADTH);
  // Every other bend lies between two rows of steps. Placed between its neighbours, it makes no zigzag.
  for (const { stops, bias } of lines.filter((line) => line !== undefined)) {
    for (let at = 1; at + 1 < stops.length; at += 2) {
      const [before, bend, after] = stops.slice(at - 1, at + 2) as [LayoutItem, LayoutItem, LayoutItem];
      bend.across = before.across + (after.across - before.across) * bias;
    }
  }
  const across = squeeze(items, Infinity);

  const portOf = (at: number, toward: LayoutItem | undefined, side: 1 | -1): Point => {
    const [box, size] = [boxes[at] as LayoutItem, nodes[at] as Size];
    const reach = size[breadth] / 2 - 10;
    const shift = reach * Math.tanh(((toward ?? box).across - box.across) / (2 * reach));
    return pointOf({ across: box.across + shift, along: box.along + (side * size[depth]) / 2 });
  };
  const routes = links.map(({ from, to }, at) => {
    const line = lines[at];
    if (!line) return undefined;
    const points = [portOf(from, line.bends[0], 1), ...line.bends.map(pointOf), portOf(to, line.bends.at(-1), -1)];
    return { points, label: pointOf(line.label) };
  });
  const far = pointOf({ across: across + MARGIN, along: graph.graph()[depth] + MARGIN });
  return { width: far.x, height: far.y, direction, routes, centres: boxes.map(pointOf) };
}

/** A setting that every step reads would bury a large graph in lines. Long links that other links imply are left out. */
function chooseRouted(
  links: readonly LayoutEdge[],
  parents: readonly number[][],
  ranks: readonly number[],
): LayoutEdge[] {
  if (links.length <= FEW_LINKS) return [...links];
  const ancestors: bigint[] = [];
  const indirect = parents.map((above) => {
    const beyond = above.reduce((all, parent) => all | (ancestors[parent] ?? 0n), 0n);
    ancestors.push(above.reduce((all, parent) => all | (1n << BigInt(parent)), beyond));
    return beyond;
  });
  const spanOf = ({ from, to }: LayoutEdge): number => (ranks[to] ?? 0) - (ranks[from] ?? 0);
  const isImplied = ({ from, to }: LayoutEdge): boolean => (((indirect[to] ?? 0n) >> BigInt(from)) & 1n) === 1n;
  // A step that reads nothing is placed just above its first reader, however early it comes.
  const firstReader = new Map<number, number>();
  for (const link of links) firstReader.set(link.from, Math.min(firstReader.get(link.from) ?? Infinity, spanOf(link)));
  const costOf = (link: LayoutEdge): number =>
    parents[link.from]?.length ? spanOf(link) : spanOf(link) - (firstReader.get(link.from) ?? 1) + 1;

  const wanted = links.filter((link) => spanOf(link) <= 2 || !isImplied(link));
  const chosen = new Set<LayoutEdge>();
  let crossed = 0;
  for (const link of wanted.toSorted((a, b) => costOf(a) - costOf(b))) {
    crossed += costOf(link);
    if (crossed <= MAX_CROSSED_RANKS) chosen.add(link);
  }
  return links.filter((link) => chosen.has(link));
}
