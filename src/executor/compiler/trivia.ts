/** Steps over the parts of source text that the syntax tree does not place. */
export const TRIVIA = String.raw`(?:\s|//.*|/\*[\s\S]*?\*/)`;

export function skip(pattern: RegExp, source: string, from: number): number {
  pattern.lastIndex = from;
  return pattern.test(source) ? pattern.lastIndex : from;
}
