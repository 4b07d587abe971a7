import { host } from "./native.ts";

export type HeadersInit = Iterable<readonly string[]> | Record<string, string>;

function nameOf(name: string): string {
  if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) throw new TypeError(`${JSON.stringify(name)} is an invalid header name.`);
  return String(name).toLowerCase();
}

function textOf(value: string): string {
  const text = String(value).replace(/^[ \t\r\n]+|[ \t\r\n]+$/g, "");
  if (/[\r\n\u0100-\uffff]/.test(text) || text.includes("\0")) {
    throw new TypeError(`${JSON.stringify(text)} is an invalid header value.`);
  }
  return text;
}

export class Headers {
  readonly #values = new Map<string, string[]>();

  constructor(init: HeadersInit = []) {
    for (const pair of Symbol.iterator in init ? (init as Iterable<string[]>) : Object.entries(init)) {
      if (pair.length !== 2) throw new TypeError("Each header must be a pair of a name and a value.");
      this.append(pair[0] as string, pair[1] as string);
    }
  }

  append(name: string, value: string): void {
    const key = nameOf(name);
    this.#values.set(key, [...(this.#values.get(key) ?? []), textOf(value)]);
  }
  set(name: string, value: string): void {
    this.#values.set(nameOf(name), [textOf(value)]);
  }
  delete(name: string): void {
    this.#values.delete(nameOf(name));
  }
  has(name: string): boolean {
    return this.#values.has(nameOf(name));
  }
  get(name: string): string | null {
    const key = nameOf(name);
    return this.#values.get(key)?.join(key === "cookie" ? "; " : ", ") ?? null;
  }
  getSetCookie(): string[] {
    return [...(this.#values.get("set-cookie") ?? [])];
  }
  forEach(visit: (value: string, name: string, headers: Headers) => void, self?: unknown): void {
    for (const [name, value] of this.#pairs()) visit.call(self, value, name, this);
  }
  entries(): IterableIterator<[string, string]> {
    return this.#pairs().values();
  }
  keys(): IterableIterator<string> {
    return this.#pairs()
      .map(([name]) => name)
      .values();
  }
  values(): IterableIterator<string> {
    return this.#pairs()
      .map(([, value]) => value)
      .values();
  }
  [Symbol.iterator](): IterableIterator<[string, string]> {
    return this.entries();
  }
  get [Symbol.toStringTag](): string {
    return "Headers";
  }
  [Symbol.for("nodejs.util.inspect.custom")](): string {
    return `Headers ${host.inspect(Object.fromEntries(this.#pairs()))}`;
  }

  #pairs(): [string, string][] {
    return [...this.#values.keys()].sort().flatMap((name) => {
      const values = name === "set-cookie" ? this.getSetCookie() : [this.get(name) as string];
      return values.map((value): [string, string] => [name, value]);
    });
  }
}
