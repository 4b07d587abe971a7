/**
 * Asks the person at the client about held calls. The server library sends these questions as `elicitation/create`
 * requests to a 2025 client, and as an `input_required` result to a later one. Either way the tool is then called again.
 *
 * Invariant: an answer counts once, and only for a question that this server asked. Guarded by test/frontends/mcp/holds.test.ts.
 */
import { randomUUID } from "node:crypto";
import {
  type ClientCapabilities,
  type InputRequest,
  type InputRequiredResult,
  inputRequired,
  inputResponse,
} from "@modelcontextprotocol/server";
import { showArguments } from "../../agent/tools/holds.ts";
import type { ApprovalRequest, LedgerCall } from "../../core/ledger.ts";
import { printable, printableLine } from "../../render/text.ts";
import type { Workspace } from "../../workspace/workspace.ts";

/** The questions that clients have left unanswered are forgotten past this. Their calls stay held. */
const MAX_OPEN = 100;

/** A tool call that waits for answers. */
export interface Inquiry {
  workspace: string;
  calls: LedgerCall[];
  /** What the model is told if a call stays held. */
  text: string;
  /** How often this tool call has asked. */
  rounds: number;
}

export function offersForms(capabilities: ClientCapabilities | undefined): boolean {
  const { elicitation } = capabilities ?? {};
  // One that names no mode takes forms.
  return elicitation !== undefined && (elicitation.form !== undefined || elicitation.url === undefined);
}

export class Inquiries {
  readonly #open = new Map<string, Inquiry>();

  /** `requests` hold the calls' whole arguments. */
  ask(inquiry: Inquiry, requests: ReadonlyMap<string, ApprovalRequest>): InputRequiredResult {
    const requestState = randomUUID();
    this.#open.set(requestState, inquiry);
    if (this.#open.size > MAX_OPEN) this.#open.delete(this.#open.keys().next().value as string);
    const questions = inquiry.calls.map((call) => [call.id, questionAbout(call, requests.get(call.id)?.args)]);
    return inputRequired({ requestState, inputRequests: Object.fromEntries(questions) });
  }

  take(requestState: string): Inquiry {
    const inquiry = this.#open.get(requestState);
    if (!inquiry) throw new Error("That question is no longer open, and nothing was done. Call the tool again.");
    this.#open.delete(requestState);
    return inquiry;
  }
}

/** Each form has a required field, as some clients accept an empty form without showing it. */
function questionAbout({ description, stepId, state, hold }: LedgerCall, args: unknown): InputRequest {
  const whole = args === undefined ? "" : showArguments(args);
  const message = [
    printableLine(`Step ${stepId} waits at ${description}`),
    printableLine(hold?.message ?? ""),
    ...(description.includes(whole) ? [] : [`Arguments: ${printable(whole)}`]),
  ].join("\n\n");
  if (state !== "unknown") {
    const approve = { type: "boolean", title: "Make this call" } as const;
    return inputRequired.elicit({
      message,
      requestedSchema: { type: "object", properties: { approve }, required: ["approve"] },
    });
  }
  const outcome = {
    type: "string",
    title: "What became of the earlier attempt?",
    description: "Check with the service. If it was not done, it is made now.",
    enum: ["done", "not done"],
  } satisfies { type: "string"; [field: string]: unknown };
  const result = { type: "string", title: "If it was done: what it returned, as JSON or text" } as const;
  return inputRequired.elicit({
    message,
    requestedSchema: { type: "object", properties: { outcome, result }, required: ["outcome"] },
  });
}

/** Stores the person's decisions. False if they left a call undecided. */
export async function decide(
  workspace: Workspace,
  { calls }: Inquiry,
  responses: Record<string, unknown> | undefined,
): Promise<boolean> {
  let all = true;
  for (const { id, state } of calls) {
    const answer = inputResponse(responses, id);
    const action = answer.kind === "elicit" ? answer.action : "cancel";
    const { approve, outcome, result } = (answer.kind === "elicit" && action === "accept" && answer.content) || {};
    if (action === "decline" || approve === false) await workspace.deny(id, "The user refused it.");
    else if (state !== "unknown" && approve === true) await workspace.approve(id);
    else if (state === "unknown" && outcome === "not done") await workspace.settle(id, { done: false });
    else if (state === "unknown" && outcome === "done")
      await workspace.settle(id, { done: true, result: read(result) });
    else all = false;
  }
  return all;
}

function read(result: unknown): unknown {
  if (typeof result !== "string" || result.trim() === "") return undefined;
  try {
    return JSON.parse(result);
  } catch {
    return result;
  }
}
