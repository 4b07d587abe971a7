/** Plain text that is safe to show in a terminal. */

/** Spells out the characters that would move the cursor, change colours or reorder a line. Line breaks and tabs stay. */
export function printable(text: string): string {
  return text.replace(/\r\n|(?![\n\t])[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, (found) => {
    return found === "\r\n" ? "\n" : `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`;
  });
}

/** The same on one line, cut to `width` characters. */
export function printableLine(text: string, width = Infinity): string {
  const line = printable(text).replace(/\s+/g, (space) => (/[\n\t]/.test(space) ? " " : space));
  return clip(line, width);
}

/** Cuts the text to `width` characters, the last of which is then an ellipsis. */
export function clip(text: string, width: number): string {
  return text.length > width ? `${text.slice(0, Math.max(0, width - 1)).toWellFormed()}…` : text;
}

export function indent(text: string, prefix = "  "): string {
  return prefix + text.replaceAll("\n", `\n${prefix}`);
}

/** "3 ms", "1.2 s", "2 min 5 s". */
export function formatDuration(ms: number): string {
  if (ms < 1) return "<1 ms";
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

/** "1 step", "2 steps". */
export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}

/** "512 bytes", "1.5 kB", "20.0 MB". */
export function formatBytes(bytes: number): string {
  if (bytes < 1000) return count(bytes, "byte");
  return bytes < 999_950 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

/** "just now", "5 min ago", "3 h ago", "2 days ago". */
export function formatAge(ms: number): string {
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  const hours = Math.floor(minutes / 60);
  return hours < 48 ? `${hours} h ago` : `${Math.floor(hours / 24)} days ago`;
}

/** One word of a shell command, in quotes where it needs them. */
export function shellWord(word: string): string {
  return /^[\w./:=@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
