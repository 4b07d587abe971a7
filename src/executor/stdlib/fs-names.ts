/**
 * Where each open file now is. Every rename and removal reads this, so it is kept apart from the descriptors' positions:
 * reading or writing through a descriptor does not change it, and so makes no such step stale.
 * Guarded by test/effects/files/descriptors.test.ts.
 */
import { ask } from "./fs-calls.ts";

/** By descriptor. A file that has been removed or replaced has no entry. */
const names = new Map<number, string>();

/** With `link`, a link at the end of the path is named and not followed. */
const nameOf = (path: string, link?: boolean): string => ask({ op: "name", path, link }) as string;

const isWithin = (name: string, top: string): boolean =>
  top === "." ? !name.startsWith("../") : name === top || name.startsWith(`${top}/`);

export function track(fd: number, path: string): void {
  names.set(fd, nameOf(path));
}

export function untrack(fd: number): void {
  names.delete(fd);
}

export function currentPath(fd: number): string {
  const name = names.get(fd);
  if (name !== undefined) return name;
  // Not ENOENT, which code often catches and ignores.
  const message =
    "ESTALE: the file was removed or replaced while it was open, and esg keeps no file that has no name. " +
    "Finish with the file before you remove or replace it";
  throw Object.assign(new Error(message), { code: "ESTALE" });
}

/** Does `work`, which takes away what is at `path`, and with `from` moves that into its place. */
export function displace(path: string, work: () => void, from?: string): void {
  if (names.size === 0) {
    work();
    return;
  }
  const [target, source] = [nameOf(path, true), from === undefined ? undefined : nameOf(from, true)];
  work();
  for (const [fd, name] of names) {
    if (source !== undefined && isWithin(name, source)) names.set(fd, target + name.slice(source.length));
    else if (isWithin(name, target)) names.delete(fd);
  }
}
