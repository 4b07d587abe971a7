import type { Call } from "../model/calls.ts";
import type { Step } from "../model/step.ts";
import type { Prepared } from "./action.ts";
import { prepareFetch } from "./fetch.ts";
import type { Files } from "./files/files.ts";
import type { Access } from "./grants.ts";
import type { Entry, Journal } from "./journal.ts";
import { type CheckedTool, prepareToolCall } from "./tools.ts";
import type { ModuleSource } from "./types.ts";
import { jsonAnswer } from "./wire.ts";

/** What every pass of one workspace shares. */
export interface World {
  readonly journal: Journal;
  readonly access: Access;
  readonly tools: ReadonlyMap<string, CheckedTool>;
  readonly modules: ModuleSource;
  readonly files: Files;
  /** How many tool calls and requests one step may make. */
  readonly callLimit: number;
  /** Awaited before a `once` call is made. */
  readonly beforeOnce?: (step: Step) => Promise<void>;
}

export async function prepare(world: World, call: Call): Promise<Prepared> {
  return call.kind === "tool" ? prepareToolCall(world.tools, call.payload) : prepareFetch(world.access, call.payload);
}

export function toolNamesAnswer(world: World): string {
  return jsonAnswer([...world.tools.keys()].sort());
}

/** How the tools or grants differ from those that `entry` was made under, if that matters to it. */
export function findGrantChange(world: World, entry: Entry): string | undefined {
  if (entry.tool !== undefined) {
    const tool = world.tools.get(entry.tool);
    if (!tool) return `tools.${entry.tool} is no longer given`;
    if (tool.effect !== entry.effect || tool.resource !== entry.resource) return `tools.${entry.tool} was redefined`;
  }
  const lost = entry.origins?.find((origin) => !world.access.canFetch(new URL(origin)));
  if (lost) return `${lost} is no longer granted`;
  const refused = entry.refusedOrigin;
  return refused && world.access.canFetch(new URL(refused)) ? `${refused} is now granted` : undefined;
}
