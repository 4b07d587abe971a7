import { realpathSync } from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";
import { EsgError } from "../core/errors.ts";

/** What steps may reach. Paths are files or folders, relative to the root. */
export interface Grants {
  read?: readonly string[];
  write?: readonly string[];
  /** `example.com`, `example.com:8080`, `*.example.com`, `https://example.com`, or `*` for every host. */
  net?: readonly string[];
  /** The names of environment variables. */
  env?: readonly string[];
}

export interface HostGrant {
  protocol?: string;
  hostname: string;
  port?: string;
}

/** Answers questions about real paths (every link resolved) and URLs. */
export class AccessPolicy {
  readonly root: string;
  readonly variables: readonly string[];
  readonly #read: string[];
  readonly #write: string[];
  readonly #hidden: string[];
  readonly #hosts: HostGrant[];

  /** `hidden` names files and folders that no grant opens, such as a store kept outside `.esg`. */
  constructor(root: string, allow: Grants = {}, hidden: readonly string[] = []) {
    this.root = realPathOf(resolve(root));
    const real = (path: string): string => realPathOf(resolve(this.root, path));
    this.#read = checkList("read", allow.read).map(real);
    this.#write = checkList("write", allow.write).map(real);
    this.#hidden = hidden
      .map(real)
      .flatMap((path) => ["", "-wal", "-shm", "-journal", "-locks"].map((end) => path + end));
    this.#hosts = checkList("net", allow.net).map(parseHostGrant);
    this.variables = checkList("env", allow.env).map(checkVariable);
  }

  get grantsWriting(): boolean {
    return this.#write.length > 0;
  }

  get grantsHosts(): boolean {
    return this.#hosts.length > 0;
  }

  canRead(realPath: string): boolean {
    return this.#read.some((grant) => contains(grant, realPath)) && !this.isHidden(realPath);
  }

  canWrite(realPath: string): boolean {
    return this.#write.some((grant) => contains(grant, realPath)) && !this.isHidden(realPath);
  }

  /** A granted folder that is not there yet needs its parents. */
  canMakeFolder(realPath: string): boolean {
    return (
      this.canWrite(realPath) || (this.#write.some((grant) => contains(realPath, grant)) && !this.isHidden(realPath))
    );
  }

  /** Whether a granted path lies beneath it. */
  leadsToGrant(realPath: string): boolean {
    return [...this.#read, ...this.#write].some((grant) => contains(realPath, grant)) && !this.isHidden(realPath);
  }

  isHidden(realPath: string): boolean {
    return /[\\/]\.esg([\\/]|$)|\.esg-tmp$/i.test(realPath) || this.#hidden.some((path) => contains(path, realPath));
  }

  canFetch(url: URL): boolean {
    return this.#hosts.some((grant) => matchesHost(grant, url));
  }
}

export function matchesHost({ protocol, hostname, port }: HostGrant, url: URL): boolean {
  return (
    (protocol ?? url.protocol) === url.protocol &&
    (port === undefined || port === (url.port || (url.protocol === "https:" ? "443" : "80"))) &&
    (hostname === "*" ||
      hostname === url.hostname ||
      (hostname.startsWith("*.") && url.hostname.endsWith(hostname.slice(1))))
  );
}

export function contains(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

/** Resolves the links in as much of the path as exists. */
function realPathOf(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return dirname(path) === path ? path : join(realPathOf(dirname(path)), basename(path));
  }
}

function checkList(name: string, list: readonly string[] = []): readonly string[] {
  if (Array.isArray(list) && list.every((item) => typeof item === "string" && item !== "")) return list;
  const example = name === "net" ? "api.example.com" : name === "env" ? "REGION" : "data";
  throw new EsgError("bad-grant", `allow.${name} must be a list of non-empty strings, such as ["${example}"].`);
}

function checkVariable(grant: string): string {
  if (/^[^\s=,*\0]+$/.test(grant.trim())) return grant.trim();
  // What follows "=" may be a secret.
  const shown = JSON.stringify(grant.replace(/=.*/s, "=…"));
  throw new EsgError(
    "bad-grant",
    `${shown} is not the name of an environment variable. Grant each by its whole name, and set its value in the environment.`,
  );
}

function parseHostGrant(grant: string): HostGrant {
  const host = parseHost(grant.trim());
  if (host) return host;
  throw new EsgError(
    "bad-grant",
    `${JSON.stringify(grant)} is not a host. Grant one such as api.example.com, localhost:8080, *.example.com or https://example.com, with no path.`,
  );
}

export function parseHost(text: string): HostGrant | undefined {
  const hasProtocol = text.includes("://");
  const url = URL.parse(hasProtocol ? text : `http://${text}`);
  if (!url || !/^https?:$/.test(url.protocol) || url.href !== `${url.origin}/` || url.hostname.includes(","))
    return undefined;
  // URL drops a default port, which a grant means literally.
  const port = url.port || /:(\d+)\/?$/.exec(text)?.[1];
  if (!hasProtocol) return { hostname: url.hostname, port };
  return { protocol: url.protocol, hostname: url.hostname, port: port ?? (url.protocol === "https:" ? "443" : "80") };
}
