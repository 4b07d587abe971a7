/** The answers to `{ kind: "fact", payload: name }`, as JSON. The name of an environment variable follows `ENV_PREFIX`. */
export interface Facts {
  cwd: string;
  /** The program's absolute path. */
  file: string;
  args: readonly string[];
  /** The names of the environment variables that are granted and set. */
  variables: readonly string[];
  platform: string;
  arch: string;
  versions: Record<string, string | undefined>;
}

export const ENV_PREFIX = "env:";

/** The payload of `{ kind: "exit" }`, as JSON: `process.exit` ends the program, and setting `process.exitCode` does not. */
export interface ExitRequest {
  code: number;
  ends: boolean;
}
