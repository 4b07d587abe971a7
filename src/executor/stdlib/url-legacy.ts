/** `url.parse`, `url.format` and their kin, which packages still use. */
import { native } from "./native.ts";

export class Url {
  declare query: unknown;

  constructor() {
    const parts = "protocol slashes auth host port hostname hash search query pathname path href".split(" ");
    for (const part of parts) Reflect.set(this, part, null);
  }
  format(): string {
    return format(this);
  }
  resolve(relative: string): string {
    return resolve(format(this), relative);
  }
}

export function parse(input: string | Url, parsesQuery = false, slashesDenoteHost = false): Url {
  if (input instanceof Url) return input;
  const url = Object.assign(new Url(), native("parseLegacyUrl", input, !!parsesQuery, !!slashesDenoteHost));
  if (parsesQuery) url.query = Object.assign(Object.create(null), url.query);
  return url;
}

export function format(url: string | object, options: object = {}): string {
  const isWhatwg = Object.prototype.toString.call(url) === "[object URL]";
  return native("formatUrl", isWhatwg ? String(url) : url, isWhatwg ? options : null);
}

export function resolve(from: string, to: string): string {
  return native("resolveLegacyUrl", from, to);
}

export function urlToHttpOptions(url: object): object {
  return { __proto__: null, ...url, ...native("httpOptionsOf", String(url)) };
}
