/**
 * Starts Node behind the walls that hold code which has escaped the isolate.
 * Guarded by test/executor/confinement.test.ts and test/integration/confinement.test.ts.
 */
import { type ChildProcess, spawn } from "node:child_process";
import { parse } from "node:path";
import { bubblewrapArguments } from "./bubblewrap.ts";

export interface ConfinedCommand {
  /** The script, and its arguments. */
  args: readonly string[];
  /** The real paths of the only files and folders that it may read. It may write to none. */
  readable: readonly string[];
  env: Readonly<Record<string, string>>;
  /** The path of bubblewrap. Without it, Node's permission model is the only wall. */
  bubblewrap?: string;
  /** An open file, which the process gets as descriptor 5. */
  file?: number;
  /** The open snapshot of node-snapshot.ts, which it gets as descriptor 6. */
  snapshot?: number;
}

const living = new Set<ChildProcess>();

/** Descriptor 3 is Node's channel for messages, and 4 is a pipe that the process can wait on. */
export function spawnConfined({ args, readable, env, bubblewrap, file, snapshot }: ConfinedCommand): ChildProcess {
  const node = [
    snapshot === undefined ? "--no-node-snapshot" : "--snapshot-blob=/proc/self/fd/6",
    ...["--no-warnings", "--permission", "--allow-addons"],
    ...readable.map((path) => `--allow-fs-read=${path}`),
    ...args,
  ];
  const all = bubblewrap ? [...bubblewrapArguments(readable, env.TZ), process.execPath, ...node] : node;
  const child = spawn(bubblewrap ?? process.execPath, all, {
    // The same behind either wall, so that no result can depend on which is in force.
    cwd: parse(process.execPath).root,
    env,
    serialization: "advanced",
    stdio: ["ignore", "ignore", "pipe", "ipc", "pipe", file ?? "ignore", snapshot ?? "ignore"],
    // In a group of its own, so that Ctrl-C is the host's to handle, and without a terminal to type into.
    detached: true,
  });
  if (child.pid === undefined) return child;
  if (living.size === 0) process.on("exit", killAll);
  living.add(child);
  child.once("exit", () => {
    living.delete(child);
    if (living.size === 0) process.off("exit", killAll);
    // bubblewrap's children die with it, but not if it is killed while it is still setting them up.
    if (bubblewrap) killGroup(child.pid as number);
  });
  return child;
}

/** A process ends by itself when the host does, unless it is still starting or is stuck. */
function killAll(): void {
  for (const child of living) {
    killGroup(child.pid as number);
    child.kill("SIGKILL");
  }
}

function killGroup(leader: number): void {
  try {
    process.kill(-leader, "SIGKILL");
  } catch {
    // They have all ended.
  }
}
