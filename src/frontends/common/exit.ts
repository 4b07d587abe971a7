/** What must be closed before the process ends. */
import { constants } from "node:os";

const resources: AsyncDisposable[] = [];

export function closeAtExit(resource: AsyncDisposable): void {
  resources.push(resource);
}

export async function closeResources(): Promise<void> {
  await Promise.allSettled(resources.splice(0).map((resource) => resource[Symbol.asyncDispose]()));
}

let exitsOnSignals = false;

/** A signal that no command handles would end the process without the "exit" event, at which child processes are ended. */
export function exitOnUnhandledSignals(): void {
  if (exitsOnSignals) return;
  exitsOnSignals = true;
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.prependListener(name, () => {
      if (process.listenerCount(name) === 1) process.exit(128 + constants.signals[name]);
    });
  }
}
