/** esg's folders among the user's own. */
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";

/** The XDG specification has a relative path ignored. It would also point into the current folder. */
function chosenBy(variable: string): string | undefined {
  const path = process.env[variable];
  return path && isAbsolute(path) ? path : undefined;
}

export function stateFolder(): string {
  return join(chosenBy("XDG_STATE_HOME") ?? join(homedir(), ".local", "state"), "esg");
}

export function cacheFolder(): string {
  const usual = (): string => join(homedir(), process.platform === "darwin" ? "Library/Caches" : ".cache");
  return join(chosenBy("XDG_CACHE_HOME") ?? chosenBy("LOCALAPPDATA") ?? usual(), "esg");
}
