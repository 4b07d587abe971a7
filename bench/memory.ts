/** Reads the memory of this process and of all that it started. Linux only. */
import { readdirSync, readFileSync } from "node:fs";

/** A sandbox can end between two reads, and then counts as nothing. */
function orNothing<T>(read: () => T[]): T[] {
  try {
    return read();
  } catch {
    return [];
  }
}

/** Under bubblewrap, a sandbox's Node is not the host's own child. */
export function descendants(pid: number = process.pid): number[] {
  const children = orNothing(() =>
    readdirSync(`/proc/${pid}/task`).flatMap(
      (thread) => readFileSync(`/proc/${pid}/task/${thread}/children`, "utf8").match(/\d+/g) ?? [],
    ),
  );
  return children.map(Number).flatMap((child) => [child, ...descendants(child)]);
}

/** `VmRSS` is what the process holds now, and `VmHWM` the most that it has held. */
export function megabytesOf(pid: number, field: "VmRSS" | "VmHWM"): number {
  const line = orNothing(() => readFileSync(`/proc/${pid}/status`, "utf8").split("\n")).find((text) =>
    text.startsWith(field),
  );
  return Number(line?.match(/\d+/)?.[0] ?? 0) / 1024;
}

const total = (field: "VmRSS" | "VmHWM"): number =>
  [process.pid, ...descendants()].reduce((sum, pid) => sum + megabytesOf(pid, field), 0);

export const heldMegabytes = (): number => total("VmRSS");
export const peakMegabytes = (): number => total("VmHWM");
