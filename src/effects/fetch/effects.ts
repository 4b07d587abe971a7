import { EsgError } from "../../core/errors.ts";
import { EFFECTS, type Effect } from "../../core/ledger.ts";
import { type HostGrant, matchesHost, parseHost } from "../grants.ts";

/** The effect of requests other than GET and HEAD, by host or URL prefix. */
export type NetEffects = Readonly<Record<string, Effect>>;

export type RequestEffectFinder = (method: string, url: URL) => Effect;

/** Where several places fit a request, the longest decides. */
export function checkNetEffects(declared: NetEffects = {}): RequestEffectFinder {
  const rules = Object.entries(declared).map(([place, effect]) => {
    const bad = (problem: string): EsgError =>
      new EsgError("bad-option", `The effect given for ${JSON.stringify(place)} ${problem}.`);
    if (!EFFECTS.includes(effect)) throw bad(`is ${JSON.stringify(effect)}. Use one of: ${EFFECTS.join(", ")}`);
    const [, origin = "", path = ""] = /^((?:\w+:\/\/)?[^/?#]*)(\/[^?#]*)?$/.exec(place.trim()) ?? [];
    const host: HostGrant | undefined = parseHost(origin);
    if (!host) throw bad("needs a host or the start of a URL, such as api.example.com or https://example.com/search");
    return { host, path: new URL(`http://host${path}`).pathname.replace(/\/$/, ""), origin, effect };
  });
  rules.sort((a, b) => b.path.length - a.path.length || b.origin.length - a.origin.length);
  return (method, url) => {
    if (method === "GET" || method === "HEAD") return "read";
    // A prefix ends at a slash, so that /search does not cover /search-and-replace.
    const rule = rules.find(({ host, path }) => matchesHost(host, url) && `${url.pathname}/`.startsWith(`${path}/`));
    return (
      rule?.effect ?? (method === "PUT" || method === "DELETE" ? "write" : method === "OPTIONS" ? "read" : "action")
    );
  };
}
