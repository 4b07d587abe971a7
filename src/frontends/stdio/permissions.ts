/** Puts the client's rules, hooks and answers between the model and its tools. */
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { showArguments } from "../../agent/tools/holds.ts";
import { type AgentTool, type CallContext, callTool, type ToolReply } from "../../agent/tools/tool.ts";
import { messageOf } from "../../core/errors.ts";
import type { ApprovalRequest } from "../../core/ledger.ts";
import { explain, type PermissionDenial } from "./frames.ts";
import { type ClientHook, callHooks, type HookOutput, type ToolHookInput } from "./hooks.ts";
import type { ClientRequests } from "./requests.ts";
import { cannotObey, isOffered, isRuleFor, type PermissionMode, type Restrictions } from "./restrictions.ts";

/** The name under which a step's held call is put to `can_use_tool`. No model has such a tool. */
const HELD_CALL = "held_call";

const updateSchema = z.object({
  type: z.string(),
  behavior: z.string().optional(),
  mode: z.string().optional(),
});

const answerSchema = z.discriminatedUnion("behavior", [
  z.object({
    behavior: z.literal("allow"),
    updatedInput: z.record(z.string(), z.unknown()).nullish(),
    updatedPermissions: z.array(updateSchema).nullish(),
  }),
  z.object({ behavior: z.literal("deny"), message: z.string().nullish(), interrupt: z.boolean().nullish() }),
]);

type Verdict = { input: unknown } | { refusal: string };

export interface PermissionsOptions {
  restrictions: Restrictions;
  requests: ClientRequests;
  sessionId(): string;
  /** Ends the running turn. */
  interrupt(): void;
  note(text: string): void;
}

export class Permissions {
  mode: PermissionMode;
  hooks: readonly ClientHook[] = [];
  readonly #options: PermissionsOptions;
  readonly #denials: PermissionDenial[] = [];
  /** Why the client denied held calls, to be told with the reply of the tool that came to them. */
  readonly #reasons: string[] = [];

  constructor(options: PermissionsOptions) {
    this.#options = options;
    this.mode = options.restrictions.mode;
  }

  /** The calls that were denied since this was last asked. */
  takeDenials(): PermissionDenial[] {
    return this.#denials.splice(0);
  }

  /** The tools that a model may be shown, each of which checks its calls. */
  guard(tools: readonly AgentTool[]): AgentTool[] {
    return tools
      .filter(({ name, readOnly }) => isOffered(name, this.#options.restrictions) && (readOnly || this.mode !== "plan"))
      .map((tool) => ({ ...tool, run: (input, context) => this.#call(tool, input, context) }));
  }

  /** Asks about a step's held call. No rule or mode answers for the client: without its word, the call stays held. */
  async approve(call: ApprovalRequest, signal: AbortSignal | undefined): Promise<boolean | undefined> {
    if (!this.#canAsk) return undefined;
    const input = asJson(call);
    const question = {
      title: `Make the call ${call.description}?`,
      decision_reason: call.message,
      default_to_no: true,
    };
    try {
      const answer = await this.#ask({ tool_name: HELD_CALL, tool_use_id: call.id, input, ...question }, signal);
      if (answer.behavior === "deny") {
        this.#denials.push({ tool_name: HELD_CALL, tool_use_id: call.id, tool_input: input });
        if (answer.message) this.#reasons.push(`${call.description} was denied: ${answer.message}`);
        return false;
      }
      if (!answer.updatedInput || isDeepStrictEqual(answer.updatedInput, input)) return true;
      this.#options.note(`The call ${call.id} stays held: updatedInput cannot change a step's call.`);
    } catch (error) {
      this.#options.note(`The call ${call.id} stays held: ${messageOf(error)}`);
    }
    return undefined;
  }

  get #canAsk(): boolean {
    return this.#options.restrictions.prompts === "client" && this.mode !== "dontAsk";
  }

  async #call(tool: AgentTool, given: unknown, context: CallContext): Promise<ToolReply> {
    const { callId, signal } = context;
    const raise = (event: ToolHookInput["hook_event_name"], fields: object): Promise<HookOutput[]> => {
      const session = { session_id: this.#options.sessionId(), transcript_path: "", cwd: process.cwd() };
      const call = { hook_event_name: event, tool_name: tool.name, tool_use_id: callId, permission_mode: this.mode };
      return callHooks(this.hooks, { ...session, ...call, ...fields }, { ...this.#options, signal });
    };
    const before = await raise("PreToolUse", { tool_input: given });
    const verdict = await this.#judge(tool, given, before, context);
    if ("refusal" in verdict) {
      this.#denials.push({ tool_name: tool.name, tool_use_id: callId ?? "", tool_input: given });
      this.#stopIfTold(before);
      return { text: `${tool.name} was not allowed, and nothing was done. ${verdict.refusal}`.trim(), isError: true };
    }

    const reply = await callTool(tool, verdict.input, context);
    const text = [reply.text, ...this.#reasons.splice(0)].join("\n");
    const after = await (reply.isError
      ? raise("PostToolUseFailure", { tool_input: verdict.input, error: text })
      : raise("PostToolUse", { tool_input: verdict.input, tool_response: text }));
    this.#stopIfTold(after);
    const output = lastOf(after, "updatedToolOutput") ?? text;
    const remarks = [...before, ...after].flatMap(({ decision, reason, hookSpecificOutput }) => [
      decision === "block" && reason,
      hookSpecificOutput?.additionalContext,
    ]);
    const shown = [typeof output === "string" ? output : JSON.stringify(output), ...remarks];
    return { ...reply, text: shown.filter(Boolean).join("\n") };
  }

  async #judge(tool: AgentTool, given: unknown, hooks: HookOutput[], context: CallContext): Promise<Verdict> {
    const { allowed, prompts, mayBypass } = this.#options.restrictions;
    // A specialist that was already at work when the mode changed has kept its list of tools.
    if (this.mode === "plan" && !tool.readOnly) return { refusal: "In plan mode, nothing may change." };
    const denial = hooks.find((output) => decisionOf(output) === "deny");
    if (denial) {
      return {
        refusal: denial.hookSpecificOutput?.permissionDecisionReason ?? denial.reason ?? denial.stopReason ?? "",
      };
    }
    const input = lastOf(hooks, "updatedInput") ?? given;
    const decisions = hooks.map(decisionOf);
    const needsNoAnswer =
      decisions.includes("allow") ||
      allowed.some((rule) => isRuleFor(rule, tool.name)) ||
      (this.mode === "bypassPermissions" && mayBypass) ||
      (prompts === undefined && this.mode !== "dontAsk");
    if (needsNoAnswer && !decisions.includes("ask")) return { input };
    if (!this.#canAsk) return { refusal: "It needs permission, and nobody can be asked." };
    try {
      const answer = await this.#ask({ tool_name: tool.name, tool_use_id: context.callId, input }, context.signal);
      return answer.behavior === "deny" ? { refusal: answer.message ?? "" } : { input: answer.updatedInput ?? input };
    } catch (error) {
      return { refusal: `Asking for permission failed: ${messageOf(error)}` };
    }
  }

  async #ask(question: object, signal: AbortSignal | undefined): Promise<z.infer<typeof answerSchema>> {
    const { requests, interrupt } = this.#options;
    const { data: answer, error } = answerSchema.safeParse(
      await requests.ask({ subtype: "can_use_tool", ...question }, signal),
    );
    if (error) throw new Error(`The answer is not valid. ${explain(error)}`);
    if (answer.behavior === "deny") {
      if (answer.interrupt) interrupt();
      return answer;
    }
    // Leaving out an update that widens only means that the client is asked again.
    const widens = ({ type, behavior, mode }: z.infer<typeof updateSchema>): boolean =>
      type === "addDirectories" || (type === "addRules" && behavior === "allow") || mode === "acceptEdits";
    if (!(answer.updatedPermissions ?? []).every(widens)) {
      interrupt();
      throw cannotObey("updatedPermissions", "Deny in canUseTool, or call setPermissionMode.");
    }
    // In the SDK, an empty object leaves the input as it is.
    return Object.keys(answer.updatedInput ?? {}).length > 0 ? answer : { behavior: "allow" };
  }

  #stopIfTold(outputs: readonly HookOutput[]): void {
    const stops = outputs.some(
      (each) => each.continue === false || each.hookSpecificOutput?.permissionDecision === "defer",
    );
    if (stops) this.#options.interrupt();
  }
}

function decisionOf({ continue: goesOn, decision, hookSpecificOutput }: HookOutput): string | undefined {
  const given = hookSpecificOutput?.permissionDecision;
  if (goesOn === false || decision === "block" || given === "defer") return "deny";
  return given ?? (decision === "approve" ? "allow" : undefined);
}

function lastOf(outputs: readonly HookOutput[], field: "updatedInput" | "updatedToolOutput"): unknown {
  return outputs.map(({ hookSpecificOutput }) => hookSpecificOutput?.[field]).findLast((value) => value !== undefined);
}

/** A step's arguments may hold what JSON cannot, such as a Map or a BigInt. Those are sent as text. */
function asJson({ args, ...call }: ApprovalRequest): object {
  if (args === undefined) return JSON.parse(JSON.stringify(call));
  let shown: unknown = showArguments(args);
  try {
    if (isDeepStrictEqual(JSON.parse(JSON.stringify(args)), args)) shown = args;
  } catch {
    // It holds a cycle or a BigInt.
  }
  return JSON.parse(JSON.stringify({ ...call, args: shown }));
}
