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

/** Asking for this has no answer. It notes on the tape that the step listens for the "exit" event. */
export const EXIT_LISTENER = "exit-listener";

/** The payload of `{ kind: "exit" }`, as JSON: `process.exit` ends the program, and setting `process.exitCode` does not. */
export interface ExitRequest {
  code: number;
  ends: boolean;
}
