/**
 * Notices changes to files by polling. Unlike the system's events, that also sees a file that does not exist yet,
 * one that an editor replaces by renaming, and one on a network drive or in a container's mount.
 */
import { statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const POLL_MS = 100;
/** Polling takes at most about this share of the time, however many files there are. */
const POLL_SHARE = 0.05;
/** A file that is written to without a pause is taken as it is after this many polls. */
const MAX_SETTLE_POLLS = 20;

/** A mark for each path that differs after any change to it. */
export type FileStamps = ReadonlyMap<string, string>;

export function stampsOf(paths: Iterable<string>): FileStamps {
  return new Map([...paths].map((path) => [path, stampOf(path)]));
}

function stampOf(path: string): string {
  try {
    const found = statSync(path, { bigint: true, throwIfNoEntry: false });
    return found ? `${found.ino} ${found.size} ${found.mtimeNs} ${found.ctimeNs}` : "absent";
  } catch {
    return "unreachable";
  }
}

/** Waits until some paths differ from `known` and are still again, and gives them. Gives none once `signal` aborts. */
export async function nextChange(known: FileStamps, signal: AbortSignal): Promise<string[]> {
  const differing = (a: FileStamps, b: FileStamps): string[] =>
    [...a.keys()].filter((path) => a.get(path) !== b.get(path));
  let previous = known;
  let pause = POLL_MS;
  for (let unsettled = 0; ; ) {
    await sleep(pause, undefined, { signal }).catch(() => {});
    if (signal.aborted) return [];
    const started = performance.now();
    const current = stampsOf(known.keys());
    pause = Math.max(POLL_MS, (performance.now() - started) / POLL_SHARE);
    const changed = differing(known, current);
    const settled = differing(previous, current).length === 0;
    if (changed.length > 0 && (settled || ++unsettled >= MAX_SETTLE_POLLS)) return changed;
    previous = current;
  }
}
