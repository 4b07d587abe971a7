import { constants } from "node:os";

let controller: AbortController | undefined;

/** Aborts at the first Ctrl-C or SIGTERM, so that the command can stop cleanly. A second one ends the process at once. */
export function interruptSignal(): AbortSignal {
  if (controller) return controller.signal;
  const current = new AbortController();
  controller = current;
  for (const name of ["SIGINT", "SIGTERM"] as const) {
    process.on(name, () => (current.signal.aborted ? process.exit(128 + constants.signals[name]) : current.abort()));
  }
  return current.signal;
}
