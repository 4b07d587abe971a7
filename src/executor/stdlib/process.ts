/** What scripts and packages expect of `process`, with nothing of the host in it. */
import { bytesOf, host } from "./native.ts";

function write(stream: "stdout" | "stderr", chunk: unknown, ...rest: unknown[]): boolean {
  const encoding = typeof rest[0] === "string" ? (rest[0] as BufferEncoding) : undefined;
  if (typeof chunk === "string" && !encoding) host.write(chunk, stream);
  else {
    const bytes = typeof chunk === "string" ? Buffer.from(chunk, encoding) : Buffer.from(bytesOf(chunk, "chunk"));
    host.write(bytes.toString("latin1"), stream, true);
  }
  const done = rest.at(-1);
  if (typeof done === "function") queueMicrotask(() => done());
  return true;
}

function hrtime([seconds, nanoseconds]: [number, number] = [0, 0]): [number, number] {
  const elapsed = host.stopwatch() - seconds * 1000 - nanoseconds / 1e6;
  return [Math.floor(elapsed / 1000), Math.round((elapsed % 1000) * 1e6)];
}

/** No process event ever happens in a step. */
function ignore(): object {
  return process;
}

export const process: object = {
  env: {},
  argv: ["esg", "step"],
  platform: "esg",
  // Without versions.node, packages take the path that needs none of Node's internals.
  version: "",
  versions: {},
  stdout: { write: write.bind(undefined, "stdout"), isTTY: false },
  stderr: { write: write.bind(undefined, "stderr"), isTTY: false },
  cwd: (): string => ".",
  hrtime: Object.assign(hrtime, { bigint: (): bigint => BigInt(host.stopwatch()) * 1_000_000n }),
  nextTick(callback: (...args: unknown[]) => void, ...args: unknown[]): void {
    queueMicrotask(() => callback(...args));
  },
  emitWarning(warning: unknown): void {
    host.write(`${warning instanceof Error ? warning : `Warning: ${warning}`}\n`, "stderr");
  },
  exit(code: unknown = 0): never {
    throw new Error(`process.exit(${code}) cannot end a program of steps. Let the step finish, or throw an error.`);
  },
  on: ignore,
  once: ignore,
  off: ignore,
  removeListener: ignore,
};
