/**
 * Keys that steps can use but not read.
 *
 * Invariant: a value exists only between `send` and the network. The sandbox, the ledger and the store have its
 * placeholder, which depends on the name alone, so a new value changes no call. Guarded by test/effects/secrets.test.ts.
 */
import { EsgError } from "../../core/errors.ts";
import { type HostGrant, matchesHost, parseHost } from "../grants.ts";
import { type Redactor, redactorOf } from "./redaction.ts";

export interface Secret {
  value: string;
  /** Written as in `allow.net`, which must grant them too. Without a scheme it means HTTPS, unless it is this machine. */
  hosts: readonly string[];
}

/** By the name under which a step finds the placeholder in `process.env`. */
export type Secrets = Readonly<Record<string, Secret>>;

export interface SecretValue {
  name: string;
  placeholder: string;
  value: string;
}

/** The value of a secret whose variable is not set. What does not send it works, and a request that needs it is kept back. */
export const UNSET_SECRET = "esg-secret-without-a-value";

/** A shorter value would turn up in responses by chance. */
const MIN_CHARS = 6;
const MAX_CHARS = 8_192;
const LOOPBACK = /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/;

/** No encoding of a URL, form or JSON text changes it, and none is the start of another. */
const placeholderOf = (name: string): string => `esg-secret-${name}-placeholder`;

export class SecretVault {
  readonly #secrets: (SecretValue & { given: readonly string[]; hosts: HostGrant[] })[];
  #redactors: Redactor[] | undefined;

  constructor(secrets: Secrets = {}) {
    this.#secrets = Object.entries(secrets).map(([name, secret]) => {
      const value = checkValue(name, secret);
      return { name, value, placeholder: placeholderOf(name), hosts: checkHosts(name, secret), given: secret.hosts };
    });
  }

  get isEmpty(): boolean {
    return this.#secrets.length === 0;
  }

  /** What `process.env` holds in a step. */
  placeholders(): Record<string, string> {
    return Object.fromEntries(this.#secrets.map(({ name, placeholder }) => [name, placeholder]));
  }

  /** Those that may be sent to this URL. */
  valuesFor(url: URL): SecretValue[] {
    const isProtected = url.protocol === "https:" || LOOPBACK.test(url.hostname);
    return this.#secrets.filter(({ hosts }) =>
      hosts.some((host) => matchesHost(host, url) && (isProtected || host.protocol === "http:")),
    );
  }

  /** Replaces every value by its placeholder, in text or in bytes that are read as Latin-1. */
  redact(text: string): string {
    // The longest first, since one value may hold another.
    this.#redactors ??= this.#secrets
      .toSorted((a, b) => b.value.length - a.value.length)
      .map(({ value, placeholder }) => redactorOf(value, placeholder));
    return this.#redactors.reduce((current, redactor) => redactor(current), text);
  }

  /** Prompt text, a line for each. */
  describe(): string[] {
    return this.#secrets.map(
      ({ name, given }) =>
        `process.env.${name} stands for a secret. Put it as it is into requests to ${given.join(", ")}, which get the real value.`,
    );
  }
}

const bad = (name: string, problem: string): EsgError => new EsgError("bad-secret", `The secret ${name} ${problem}.`);

function checkValue(name: string, secret: Secret): string {
  // The name is not quoted, as a value may have been given in its place.
  if (!/^[A-Za-z_]\w*$/.test(name))
    throw new EsgError("bad-secret", "A secret's name must be that of a variable, such as API_KEY.");
  if (
    typeof secret !== "object" ||
    secret === null ||
    Object.keys(secret).some((key) => !/^(?:value|hosts)$/.test(key))
  )
    throw bad(name, 'must be an object such as { value, hosts: ["api.example.com"] }');
  // A value that was read from a file ends in a line break, and may start with a byte order mark.
  const value = typeof secret.value === "string" ? secret.value.trim().toWellFormed() : "";
  if (value === "") throw bad(name, "has no value. Give it as text, and check that its variable is set");
  if (value.length < MIN_CHARS || value.length > MAX_CHARS)
    throw bad(name, `must have from ${MIN_CHARS} to ${MAX_CHARS} characters, so that it can be found in responses`);
  return value;
}

function checkHosts(name: string, { hosts }: Secret): HostGrant[] {
  if (!Array.isArray(hosts) || hosts.length === 0)
    throw bad(name, 'needs a list of hosts, such as ["api.example.com"]');
  return hosts.map((text) => {
    const host = typeof text === "string" ? parseHost(text.trim()) : undefined;
    if (!host) throw bad(name, "has a bad host. Write api.example.com, localhost:8080 or *.example.com, with no path");
    if (host.hostname === "*") throw bad(name, 'cannot be for "*", as a step could send it anywhere. Name its hosts');
    return host;
  });
}
