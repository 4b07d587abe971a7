/** How many sandbox processes a host keeps. These hold for all its workspaces, so they are set in the environment. */
import { availableParallelism } from "node:os";
import { EsgError } from "../../core/errors.ts";

export interface PoolLimits {
  /** Those that belong to a workspace, whether it is running or idle. */
  max: number;
  /** Those of workspaces that are doing nothing. */
  idle: number;
  /** Those that belong to none. With 0, no process serves a second workspace. */
  spare: number;
}

let usualMax = Math.max(16, 4 * availableParallelism());

/** For a host that has been told to do this many things at once. */
export function expectSandboxes(count: number): void {
  usualMax = Math.max(usualMax, count);
}

export function readPoolLimits(): PoolLimits {
  return {
    max: readCount("ESG_MAX_SANDBOXES", usualMax, 1),
    idle: readCount("ESG_IDLE_SANDBOXES", 8, 0),
    spare: readCount("ESG_SPARE_SANDBOXES", 4, 0),
  };
}

function readCount(name: string, usual: number, least: number): number {
  const text = process.env[name];
  if (!text) return usual;
  if (/^\d+$/.test(text) && Number(text) >= least) return Number(text);
  throw new EsgError("bad-option", `${name} must be a whole number, ${least} or more, not "${text}".`);
}
