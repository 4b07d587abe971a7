/** What imports have seen of the disk. Each path is looked at once, so a run sees one state of it. */
import { type Stats, statSync } from "node:fs";

/** A file that changed this recently could change again and keep its times. */
const CLOCK_GRAIN_MS = 2_000;

function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** npm gives every file the same modification time, so the time of the last change of status is needed too. */
export const stampOf = (stats: Stats | undefined): string =>
  stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}` : "";

/** Only a package's folders are ever listed, so what happens inside any other is of no account. */
const signatureOf = (path: string, stats: Stats | undefined): string =>
  stats?.isDirectory() && !path.includes("node_modules") ? String(stats.ino) : stampOf(stats);

export class SeenDisk {
  /** The files whose change, or arrival, would change an answer. */
  readonly watched = new Set<string>();
  readonly #since = Date.now();
  readonly #stats = new Map<string, Stats | undefined>();

  stat(path: string): Stats | undefined {
    if (!this.#stats.has(path)) this.#stats.set(path, statOf(path));
    return this.#stats.get(path);
  }

  /** Differs once the path has changed in a way that matters. Undefined where that cannot be promised. */
  signature(path: string): string | undefined {
    const stats = this.stat(path);
    return stats?.isFile() && stats.ctimeMs > this.#since - CLOCK_GRAIN_MS ? undefined : signatureOf(path, stats);
  }

  /** Whether all that has been seen still holds. */
  isCurrent(): boolean {
    return this.#stats.keys().every((path) => this.signature(path) === signatureOf(path, statOf(path)));
  }
}
