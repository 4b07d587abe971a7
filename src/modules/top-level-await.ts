/** esbuild will not turn a module that awaits at its top level into CommonJS, so each such `await` passes through it in disguise. */
import type { AnyNode } from "acorn";

/** Keeps every line where it is. */
export async function hideAwaits(source: string): Promise<string> {
  const { parse } = await import("acorn");
  const edits: [start: number, end: number, text: string][] = [];
  const visit = (node: AnyNode, labelsStart = node.start): void => {
    if (node.type.includes("Function")) return;
    if (node.type === "AwaitExpression") edits.push([node.start, node.start + "await".length, "__esgAwait("]);
    if (node.type === "ForOfStatement" && node.await) {
      // The mark goes before the loop's own labels, which `continue` needs to be next to it.
      edits.push([labelsStart, labelsStart, `__esgFor${node.start}:`]);
      edits.push([node.start, source.indexOf("await", node.start) + "await".length, "for"]);
    }
    if (node.type === "LabeledStatement") {
      visit(node.body, labelsStart);
      return;
    }
    for (const child of Object.values(node).flat()) if (typeof child?.type === "string") visit(child);
    if (node.type === "AwaitExpression") edits.push([node.end, node.end, ",__esgEnd)"]);
  };
  visit(parse(source, { ecmaVersion: "latest", sourceType: "module" }));
  let hidden = "";
  let done = 0;
  for (const [start, end, text] of edits.sort(([a], [b]) => a - b)) {
    hidden += source.slice(done, start) + text;
    done = end;
  }
  return hidden + source.slice(done);
}

export function showAwaits(code: string): string {
  return code
    .replaceAll("__esgAwait(", "(await(")
    .replace(/,(\s*)__esgEnd(\s*)\)/g, "$1$2))")
    .replace(/__esgFor\d+:((?:\s*[^\s:(]+:)*\s*)for\b/g, "$1for await");
}
