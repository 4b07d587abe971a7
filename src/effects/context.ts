import type { Call } from "../core/calls.ts";
import { type CallRecord, isAction } from "./call-record.ts";
import type { ProcessFacts } from "./facts.ts";
import type { RequestEffectFinder } from "./fetch/effects.ts";
import { prepareFetch } from "./fetch/request.ts";
import type { WorkspaceFiles } from "./files/files.ts";
import type { AccessPolicy } from "./grants.ts";
import type { Ledger } from "./ledger/ledger.ts";
import type { OutsideCall, RefusedCall } from "./outside-call.ts";
import type { SecretVault } from "./secrets/secrets.ts";
import { withRedactedAnswers } from "./secrets/tool-answers.ts";
import { prepareToolCall } from "./tools/call.ts";
import type { CheckedTool } from "./tools/definition.ts";
import type { ForkTurn, ModuleSource } from "./types.ts";
import { jsonAnswer } from "./wire.ts";

/** What every pass of one workspace shares. */
export interface EffectsContext {
  readonly ledger: Ledger;
  readonly access: AccessPolicy;
  readonly tools: ReadonlyMap<string, CheckedTool>;
  readonly effectOf: RequestEffectFinder;
  readonly secrets: SecretVault;
  readonly modules: ModuleSource;
  readonly facts: ProcessFacts;
  readonly files: WorkspaceFiles;
  /** How many tool calls and requests one step may make. */
  readonly callLimit: number;
  /** How long a tool's `check` may take. */
  readonly checkMs: number;
  /** Set in a fork. */
  readonly forkTurn?: ForkTurn;
}

export async function prepare(context: EffectsContext, { kind, payload }: Call): Promise<OutsideCall | RefusedCall> {
  if (kind === "tool") return withRedactedAnswers(context.secrets, await prepareToolCall(context.tools, payload));
  return prepareFetch(context.access, context.effectOf, context.secrets, payload);
}

export function toolNamesAnswer(context: EffectsContext): string {
  return jsonAnswer([...context.tools.keys()].sort());
}

export function findLostOrigin({ access }: EffectsContext, { origins }: CallRecord): string | undefined {
  return origins?.find((origin) => !access.canFetch(new URL(origin)));
}

/** How the grants differ from those that a request was made under, if that matters to it. */
export function findGrantChange(context: EffectsContext, record: CallRecord): string | undefined {
  const lost = findLostOrigin(context, record);
  if (lost) return `${lost} is no longer granted`;
  const { refusedOrigin: refused, effect, state } = record;
  // An action that was taken is not sent again to see where it redirects.
  if (!refused || (isAction(effect) && state === "done")) return undefined;
  return context.access.canFetch(new URL(refused)) ? `${refused} is now granted` : undefined;
}

/** How the tool or host is now declared otherwise than when the call was made, if it is. */
export function findRedefinition(context: EffectsContext, record: CallRecord): string | undefined {
  const { tool: name, target, effect } = record;
  if (name === undefined) {
    const [method = "", url = ""] = target.split(" ");
    return context.effectOf(method, new URL(url)) === effect ? undefined : `the effect of ${target} changed`;
  }
  const tool = context.tools.get(name);
  if (!tool) return `tools.${name} is no longer given`;
  const isSame = tool.effect === effect && tool.resource === record.resource && !tool.key === !record.key;
  if (!isSame) return `tools.${name} was redefined`;
  const isStale = (effect === "pure" || effect === "read") && !record.pinned && tool.version !== record.version;
  return isStale ? `the code of tools.${name} changed` : undefined;
}
