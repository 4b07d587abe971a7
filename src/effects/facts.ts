/**
 * What a step can learn of its process: the folder, the program's file and arguments, the platform, and the granted
 * environment variables. Each answer is an input of the step that asks, and of no other.
 */
import { resolve, sep } from "node:path";
import { ENV_PREFIX, type Facts } from "../core/facts.ts";
import type { AccessPolicy } from "./grants.ts";
import type { SecretVault } from "./secrets/secrets.ts";

export interface ProgramSetting {
  /** The program's file, from the root. */
  file?: string;
  args?: readonly string[];
}

const LABELS: Record<keyof Facts, string> = {
  cwd: "the program's folder",
  file: "the program's path",
  args: "the arguments",
  variables: "the list of environment variables",
  platform: "the platform",
  arch: "the processor",
  versions: "the version of Node",
};

/** Steps see POSIX paths on every machine. Windows finds one without a drive on the current drive. */
const toPosix = (path: string): string => path.replace(/^[a-z]:/i, "").replaceAll(sep, "/");

export class ProcessFacts {
  readonly cwd: string;
  readonly #access: AccessPolicy;
  readonly #setting: ProgramSetting;
  readonly #secrets: SecretVault;

  constructor(access: AccessPolicy, setting: ProgramSetting, secrets: SecretVault) {
    this.cwd = toPosix(access.root);
    this.#access = access;
    this.#setting = setting;
    this.#secrets = secrets;
  }

  /** As JSON. A fact that does not exist, or that steps may not know, is null. */
  answer(name: string): string {
    return JSON.stringify(this.#valueOf(name) ?? null);
  }

  /** Whether the variable has a value that steps are not given. */
  isWithheld(variable: string): boolean {
    return Object.hasOwn(process.env, variable) && !this.#variables().has(variable);
  }

  /** The whole of `process.env` in a step. A secret stays a placeholder even if its variable is granted too. */
  #variables(): Map<string, string> {
    const names = this.#access.variables.filter((name) => Object.hasOwn(process.env, name));
    const granted = names.map((name) => [name, this.#secrets.redact(process.env[name] as string)] as const);
    return new Map([...granted, ...Object.entries(this.#secrets.placeholders())]);
  }

  #valueOf(name: string): unknown {
    if (name.startsWith(ENV_PREFIX)) return this.#variables().get(name.slice(ENV_PREFIX.length));
    const { file = "program.js", args = [] } = this.#setting;
    const { node, v8, modules, unicode } = process.versions;
    const facts: Facts = {
      cwd: this.cwd,
      file: toPosix(resolve(this.#access.root, file)),
      args,
      variables: [...this.#variables().keys()].sort(),
      platform: process.platform,
      arch: process.arch,
      versions: { node, v8, modules, unicode },
    };
    return Object.hasOwn(facts, name) ? facts[name as keyof Facts] : undefined;
  }
}

export function describeFact(name: string): string {
  return name.startsWith(ENV_PREFIX) ? `$${name.slice(ENV_PREFIX.length)}` : LABELS[name as keyof Facts];
}
