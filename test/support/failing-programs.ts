export function textOf(steps: Record<string, string>): string {
  return Object.entries(steps)
    .map(([id, source]) => `// %% ${id}\n${source}\n`)
    .join("");
}
