import * as fc from "fast-check";
import { expect, test } from "vitest";
import { layOut } from "../../../src/render/report/layout.ts";

const label = { width: 50, height: 16 };

test("in any graph, steps lie inside the picture, cover no other, and come after what they read", async () => {
  const widths = fc.array(fc.integer({ min: 112, max: 260 }), { minLength: 2, maxLength: 30, size: "max" });
  await fc.assert(
    fc.asyncProperty(
      widths,
      fc.array(fc.tuple(fc.nat(), fc.nat()), { maxLength: 70, size: "max" }),
      async (sizes, pairs) => {
        const nodes = sizes.map((width) => ({ width, height: 44 }));
        const ends = pairs.map((pair) => pair.map((end) => end % nodes.length).sort((a, b) => a - b));
        const unique = new Map(
          ends.filter(([from, to]) => from < to).map(([from, to]) => [`${from} ${to}`, { from, to, label }]),
        );
        const links = [...unique.values()];
        const { centres, routes, width, height, direction } = layOut(nodes, links);

        const boxes = centres.map(({ x, y }, at) => ({
          left: x - sizes[at] / 2,
          right: x + sizes[at] / 2,
          top: y - 22,
          bottom: y + 22,
        }));
        const covers = (a, b) =>
          a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
        expect(boxes.filter((a) => boxes.some((b) => covers(a, b)))).toEqual([]);
        expect(boxes.every((box) => box.left >= 0 && box.top >= 0 && box.right <= width && box.bottom <= height)).toBe(
          true,
        );
        const axis = direction === "down" ? "y" : "x";
        expect(links.filter(({ from, to }, at) => routes[at] && centres[from][axis] >= centres[to][axis])).toEqual([]);
        expect(routes.flatMap((route) => route?.points ?? []).every(({ x, y }) => Number.isFinite(x + y))).toBe(true);
      },
    ),
    { seed: 1, numRuns: 25 },
  );
});

test("a setting that a long chain reads at every step does not widen it", () => {
  const nodes = Array.from({ length: 100 }, () => ({ width: 120, height: 44 }));
  const chain = nodes.slice(1).map((_, from) => ({ from, to: from + 1, label }));
  const { width, routes } = layOut(nodes, [...chain, ...chain.slice(1).map(({ to }) => ({ from: 0, to, label }))]);
  expect(width).toBeLessThan(300);
  expect(routes.slice(0, chain.length)).not.toContain(undefined);
});
