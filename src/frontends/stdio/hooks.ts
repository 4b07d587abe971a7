/** The hooks that a client registers in `initialize`, and their calls. */
import { z } from "zod";
import { messageOf } from "../../core/errors.ts";
import type { ClientRequests } from "./requests.ts";
import { cannotObey, namesOf } from "./restrictions.ts";

const EVENTS = ["PreToolUse", "PostToolUse", "PostToolUseFailure"] as const;
const DEFAULT_TIMEOUT_SECONDS = 600;

const matcherSchema = z.object({
  matcher: z.string().nullish(),
  hookCallbackIds: z.array(z.string()),
  timeout: z.number().positive().max(2_000_000).nullish(),
  onFailure: z.enum(["continue", "block"]).nullish(),
});

export const hooksSchema = z.record(z.string(), z.array(matcherSchema));

const outputSchema = z.object({
  continue: z.boolean().optional(),
  stopReason: z.string().optional(),
  decision: z.enum(["approve", "block"]).optional(),
  reason: z.string().optional(),
  hookSpecificOutput: z
    .object({
      permissionDecision: z.enum(["allow", "deny", "ask", "defer"]).optional(),
      permissionDecisionReason: z.string().optional(),
      updatedInput: z.record(z.string(), z.unknown()).optional(),
      updatedToolOutput: z.unknown().optional(),
      additionalContext: z.string().optional(),
    })
    .optional(),
});

export type HookOutput = z.infer<typeof outputSchema>;

export interface ToolHookInput {
  hook_event_name: (typeof EVENTS)[number];
  tool_name: string;
  tool_use_id: string | undefined;
  [field: string]: unknown;
}

export interface ClientHook {
  event: string;
  pattern: RegExp;
  id: string;
  timeoutMs: number;
  blocksOnFailure: boolean;
}

/** Throws for an event that esg does not raise, since the hook may be there to forbid something. */
export function readHooks(given: z.infer<typeof hooksSchema>): ClientHook[] {
  return Object.entries(given).flatMap(([event, matchers]) =>
    matchers.flatMap(({ matcher, hookCallbackIds, timeout, onFailure }) => {
      if (!EVENTS.some((known) => known === event)) {
        throw cannotObey(`a ${event} hook`, `It calls only these: ${EVENTS.join(", ")}.`);
      }
      const timeoutMs = Math.ceil((timeout ?? DEFAULT_TIMEOUT_SECONDS) * 1000);
      const shared = { event, pattern: patternOf(matcher), timeoutMs, blocksOnFailure: onFailure === "block" };
      return hookCallbackIds.map((id) => ({ ...shared, id }));
    }),
  );
}

/** A list of names is matched exactly, and anything else as a regular expression. */
function patternOf(matcher: string | null | undefined): RegExp {
  if (!matcher || matcher === "*") return /^/;
  if (/^[\w\s|,-]+$/.test(matcher)) return new RegExp(`^(?:${matcher.trim().replace(/\s*[|,]\s*/g, "|")})$`);
  try {
    return new RegExp(matcher);
  } catch (error) {
    throw cannotObey(`the hook matcher ${JSON.stringify(matcher)}`, `${messageOf(error)}.`);
  }
}

/** Calls the hooks that match, all at once. One that gives no answer blocks. */
export function callHooks(
  hooks: readonly ClientHook[],
  input: ToolHookInput,
  { requests, signal, note }: { requests: ClientRequests; signal: AbortSignal | undefined; note(text: string): void },
): Promise<HookOutput[]> {
  const { hook_event_name: event, tool_name: tool, tool_use_id } = input;
  const matching = hooks.filter(
    (hook) => hook.event === event && namesOf(tool).some((name) => hook.pattern.test(name)),
  );
  return Promise.all(
    matching.map(async ({ id, timeoutMs, blocksOnFailure }): Promise<HookOutput> => {
      const limit = AbortSignal.any([AbortSignal.timeout(timeoutMs), ...(signal ? [signal] : [])]);
      try {
        const request = { subtype: "hook_callback", callback_id: id, input, tool_use_id };
        return outputSchema.parse((await requests.ask(request, limit)) ?? {});
      } catch (error) {
        const reason = `A ${event} hook failed: ${messageOf(error)}`;
        if (blocksOnFailure || limit.aborted || requests.ended) return { decision: "block", reason };
        note(reason);
        return {};
      }
    }),
  );
}
