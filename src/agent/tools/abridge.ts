/** The head and tail of a text that is longer than `limit`. The result is never longer than that. */
export function abridge(text: string, limit: number): string {
  if (text.length <= limit) return text.toWellFormed();
  const room = Math.max(0, limit - 40);
  const tail = Math.floor(room / 3);
  const gap = `\n[… ${text.length - room} characters left out …]\n`;
  // The providers refuse a request that holds half of a surrogate pair.
  return (text.slice(0, room - tail) + gap + text.slice(text.length - tail)).toWellFormed();
}

/** The first `limit` lines, and a count of the others. */
export function firstOf(lines: readonly string[], limit: number): string[] {
  return lines.length <= limit ? [...lines] : [...lines.slice(0, limit), `… and ${lines.length - limit} more`];
}

export function oneLine(text: string, limit: number): string {
  const line = text.slice(0, limit * 4).replace(/\s+/g, " ");
  return (line.length > limit || text.length > limit * 4 ? `${line.slice(0, limit - 1)}…` : line).toWellFormed();
}
