/** Markup in which every value is text, unless it is itself markup that was made here. */
export class Markup {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

export type HtmlContent = Markup | string | number | false | undefined | readonly HtmlContent[];

const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#39;" };
/** These would be invisible, or reorder the text around them. */
const UNPRINTABLE = /(?![\n\t\r])[\p{Cc}\p{Bidi_Control}]/gu;

/** Attribute values must be in double quotes. */
export function html(parts: TemplateStringsArray, ...values: HtmlContent[]): Markup {
  return new Markup(parts.reduce((text, part, at) => text + toText(values[at - 1]) + part));
}

/** Keeps the start and the end, where a result usually is, and says how much is missing. Lines stay whole if they can. */
export function clipMiddle(text: string, width: number): string {
  if (text.length <= width) return text;
  const half = Math.floor(width / 2);
  const head = text.slice(0, text.lastIndexOf("\n", half) + 1 || half);
  const lineStart = text.indexOf("\n", text.length - half) + 1;
  const tail = text.slice(lineStart > 0 && lineStart < text.length ? lineStart : -half);
  const missing = (text.length - head.length - tail.length).toLocaleString("en-US");
  return `${head.replace(/\n$/, "")}\n… ${missing} characters are not shown …\n${tail}`.toWellFormed();
}

function toText(content: HtmlContent): string {
  if (content === undefined || content === false) return "";
  if (content instanceof Markup) return content.text;
  if (typeof content === "object") return content.map(toText).join("");
  return String(content)
    .replace(UNPRINTABLE, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`)
    .replace(/[&<>"']/g, (found) => ENTITIES[found] as string);
}
