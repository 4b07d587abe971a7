import { native } from "./native.ts";

const TOKEN = /^[!#$%&'*+\-.^_`|~\w]+$/;

export class MIMEParams {
  readonly #values = new Map<string, string>();

  get(name: string): string | null {
    return this.#values.get(name) ?? null;
  }
  has(name: string): boolean {
    return this.#values.has(name);
  }
  set(name: string, value: unknown): void {
    this.#values.set(`${name}`, `${value}`);
  }
  delete(name: string): void {
    this.#values.delete(name);
  }
  keys(): Iterator<string> {
    return this.#values.keys();
  }
  values(): Iterator<string> {
    return this.#values.values();
  }
  entries(): Iterator<[string, string]> {
    return this.#values.entries();
  }
  [Symbol.iterator](): Iterator<[string, string]> {
    return this.entries();
  }
  toString(): string {
    const quoted = (value: string): string => (TOKEN.test(value) ? value : `"${value.replace(/["\\]/g, "\\$&")}"`);
    return [...this.#values].map(([name, value]) => `${name}=${quoted(value)}`).join(";");
  }
  toJSON(): string {
    return this.toString();
  }
}

export class MIMEType {
  type: string;
  subtype: string;
  readonly params = new MIMEParams();

  constructor(text: unknown) {
    const { type, subtype, params } = native("parseMime", `${text}`);
    this.type = type;
    this.subtype = subtype;
    for (const [name, value] of params) this.params.set(name, value);
  }
  get essence(): string {
    return `${this.type}/${this.subtype}`;
  }
  toString(): string {
    return [this.essence, `${this.params}`].filter(Boolean).join(";");
  }
  toJSON(): string {
    return this.toString();
  }
}
