/** What scripts and packages expect of `process`. What it tells of the host is asked for when it is read. */
import { EXIT_LISTENER } from "../../core/facts.ts";
import { fact } from "./facts.ts";
import { host, invalidType } from "./native.ts";
import { argv, env } from "./process-inputs.ts";
import { SmallEmitter, StandardOutput, stdin } from "./process-streams.ts";

function hrtime([seconds, nanoseconds]: [number, number] = [0, 0]): [number, number] {
  const elapsed = host.stopwatch() - seconds * 1000 - nanoseconds / 1e6;
  return [Math.floor(elapsed / 1000), Math.round((elapsed % 1000) * 1e6)];
}

function unavailable(name: string, instead: string): () => never {
  return () => {
    const message = `process.${name} is not available in a step. ${instead}`;
    throw Object.assign(new Error(message), { code: "module-unavailable" });
  };
}

function statusOf(code: unknown): number | undefined {
  if (code === undefined || code === null) return undefined;
  if (typeof code === "boolean" || code === "" || !Number.isInteger(Number(code)))
    throw invalidType("code", "of type number", code);
  return Number(code);
}

const NOT_REPEATABLE = "Its result could not be replayed. Use performance.now() for times, or a tool.";

let exitCode: number | undefined;
let isExiting = false;

const members = {
  title: "node",
  env,
  argv,
  argv0: "node",
  execArgv: [],
  execPath: "node",
  /** The same in every run, so that names made from it are too. */
  pid: 1,
  ppid: 0,
  release: { name: "node" },
  features: { require_module: true, typescript: "strip" },
  config: { variables: {} },
  stdin,
  stdout: new StandardOutput(1),
  stderr: new StandardOutput(2),
  get platform(): string {
    return fact("platform");
  },
  get arch(): string {
    return fact("arch");
  },
  get version(): string {
    return `v${fact("versions").node}`;
  },
  get versions(): object {
    return fact("versions");
  },
  get exitCode(): number | undefined {
    return exitCode;
  },
  set exitCode(code: unknown) {
    exitCode = statusOf(code);
    host.exit(exitCode ?? 0, false);
  },
  exit(code?: unknown): void {
    exitCode = statusOf(code) ?? exitCode;
    if (!isExiting) {
      isExiting = true;
      process.emit("exit", exitCode ?? 0);
    }
    host.exit(exitCode ?? 0, true);
  },
  on(this: SmallEmitter, ...args: Parameters<SmallEmitter["on"]>): SmallEmitter {
    if (args[0] === "exit") host.callSync("fact", EXIT_LISTENER);
    return SmallEmitter.prototype.on.apply(this, args);
  },
  cwd: (): string => fact("cwd"),
  chdir: unavailable("chdir", "Join the folder to each path instead."),
  kill: unavailable("kill", "Use process.exit, or a tool."),
  dlopen: unavailable("dlopen", "Native code can run in a tool (--tools)."),
  loadEnvFile(path = ".env"): void {
    const values: object = require("node:util").parseEnv(require("node:fs").readFileSync(path, "utf8"));
    for (const [name, value] of Object.entries(values)) env[name] ??= value;
  },
  memoryUsage: unavailable("memoryUsage", NOT_REPEATABLE),
  cpuUsage: unavailable("cpuUsage", NOT_REPEATABLE),
  umask: (): number => 0o022,
  uptime: (): number => host.stopwatch() / 1000,
  hrtime: Object.assign(hrtime, { bigint: (): bigint => BigInt(host.stopwatch()) * 1_000_000n }),
  nextTick(callback: (...args: unknown[]) => void, ...args: unknown[]): void {
    queueMicrotask(() => callback(...args));
  },
  emitWarning(warning: unknown): void {
    host.write(`${warning instanceof Error ? warning : `Warning: ${warning}`}\n`, "stderr");
  },
  getBuiltinModule: (id: string): unknown => (require("node:module").isBuiltin(id) ? require(id) : undefined),
};

export const process: SmallEmitter = Object.defineProperties(new SmallEmitter(), {
  ...Object.getOwnPropertyDescriptors(members),
  [Symbol.toStringTag]: { value: "process", writable: true, configurable: true },
});
