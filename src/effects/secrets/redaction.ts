/** Finds a secret's value in the encodings in which servers send it back, and puts its placeholder there. */

const HTML_NAMES: Record<string, string> = { "&": "amp", "<": "lt", ">": "gt", '"': "quot", "'": "apos" };
/** V8 cannot compile one pattern for a long value. */
const PATTERN_CHARS = 200;
const BASE64_RUN = /[\w+/-]*={0,2}/y;

/** Works on text, and on bytes that are read as Latin-1. */
export type Redactor = (text: string) => string;

export function redactorOf(value: string, placeholder: string): Redactor {
  const bytes = Buffer.from(value);
  const hex = bytes.toString("hex");
  const pieces = base64PiecesOf(bytes);
  const patterns = [value, ...new Set(pieces.map(({ piece }) => piece))].map(patternsOf);
  return (given) => {
    let text = given;
    for (const piece of pieces) text = recodeBase64(text, piece, bytes, placeholder);
    for (const chain of patterns) text = replaceMatches(text, chain, placeholder);
    return text.replaceAll(hex, placeholder).replaceAll(hex.toUpperCase(), placeholder);
  };
}

/** Encoders differ in which characters they escape, so each but a letter or digit may be in any of its forms. */
function patternsOf(text: string): RegExp[] {
  const parts = [...text].map((char) => (/[a-z\d]/i.test(char) ? char : `(?:${formsOf(char).join("|")})`));
  const patterns: RegExp[] = [];
  while (parts.length > 0) {
    // How many backslashes stand for one is known only from what follows, so no pattern ends in one.
    let count = PATTERN_CHARS;
    while (parts[count - 1]?.includes("&#0{0,3}92;")) count++;
    patterns.push(new RegExp(parts.splice(0, count).join(""), patterns.length === 0 ? "g" : "y"));
  }
  return patterns;
}

/** Replaces each stretch of text that the patterns match, one after the other. */
function replaceMatches(text: string, [first, ...rest]: RegExp[], placeholder: string): string {
  let result = "";
  let done = 0;
  for (let match = first?.exec(text); first && match; match = first.exec(text)) {
    let end = first.lastIndex;
    const isWhole = rest.every((pattern) => {
      pattern.lastIndex = end;
      const goesOn = pattern.test(text);
      end = pattern.lastIndex;
      return goesOn;
    });
    first.lastIndex = isWhole ? end : match.index + 1;
    if (!isWhole) continue;
    result += text.slice(done, match.index) + placeholder;
    done = end;
  }
  return result + text.slice(done);
}

function formsOf(char: string): string[] {
  const hex = (code: number, width: number): string =>
    code
      .toString(16)
      .padStart(width, "0")
      .replace(/[a-f]/g, (digit) => `[${digit}${digit.toUpperCase()}]`);
  const bytes = Buffer.from(char);
  const point = char.codePointAt(0) as number;
  const forms = [
    // A URL or JSON text is often inside another, and so escaped twice.
    [...bytes].map((byte) => `%(?:25)?${hex(byte, 2)}`).join(""),
    char.replace(/./gs, (unit) => String.raw`\\{1,2}u${hex(unit.charCodeAt(0), 4)}`),
    `&#0{0,3}${point};`,
    `&#[xX]0{0,3}${hex(point, 1)};`,
  ];
  if (HTML_NAMES[char]) forms.push(`&${HTML_NAMES[char]};`);
  if (char === " ") forms.push(String.raw`\+`);
  if (/["/\\\n\r\t]/.test(char)) forms.push(String.raw`\\{1,3}${literal(JSON.stringify(char).at(-2) as string)}`);
  return [...forms, ...new Set([literal(bytes.toString("latin1")), literal(char)])];
}

const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

interface Base64Piece {
  /** The characters that depend on the value alone. */
  piece: string;
  /** How many characters of its first group of four come before it. */
  lead: number;
}

/** Base64 takes three bytes at a time, so inside longer data a value has three spellings in each alphabet. */
function base64PiecesOf(bytes: Buffer): Base64Piece[] {
  return [0, 1, 2].flatMap((offset) => {
    const shifted = Buffer.concat([Buffer.alloc(offset), bytes]);
    const lead = Math.ceil((offset * 4) / 3);
    const spellings = (["base64", "base64url"] as const).map((alphabet) =>
      shifted.toString(alphabet).slice(lead, Math.floor((shifted.length * 4) / 3)),
    );
    return [...new Set(spellings)].map((piece) => ({ piece, lead }));
  });
}

/** The data around the value still decodes afterwards, as in an echoed Basic header or a tool's bytes. */
function recodeBase64(text: string, { piece, lead }: Base64Piece, value: Buffer, placeholder: string): string {
  let result = "";
  let done = 0;
  for (let at = text.indexOf(piece, lead); at >= 0; at = text.indexOf(piece, done + lead)) {
    BASE64_RUN.lastIndex = at;
    const end = at + (BASE64_RUN.exec(text)?.[0].length ?? 0);
    const run = text.slice(at - lead, end);
    const decoded = Buffer.from(run, "base64").toString("latin1");
    const hidden = decoded.replaceAll(value.toString("latin1"), placeholder);
    const alphabet = /[-_]/.test(run) || run.length % 4 !== 0 ? "base64url" : "base64";
    result +=
      text.slice(done, at - lead) + (hidden === decoded ? run : Buffer.from(hidden, "latin1").toString(alphabet));
    done = end;
  }
  return result + text.slice(done);
}
