/** Listing calls and deciding on them, as the command line and the REPL both do. */
import { EsgError, messageOf } from "../../core/errors.ts";
import type { LedgerCall, Settlement } from "../../core/ledger.ts";
import { type CallWording, formatHeldCalls, formatLedger, isWaiting } from "../../render/calls.ts";
import { count, indent, printable, printableLine } from "../../render/text.ts";
import type { Workspace } from "../../workspace/workspace.ts";

const MAX_LISTED = 10;

const canBeApproved = (call: LedgerCall): boolean => isWaiting(call) && call.hold?.code !== "after-failure";

/** With `id`, only the calls whose id starts so, with the description that the table would cut. */
export async function listCalls(
  workspace: Workspace,
  { id, all }: { id?: string; all?: boolean },
  wording: CallWording,
): Promise<{ calls: LedgerCall[]; text: string }> {
  const calls = (await workspace.calls()).filter((call) => call.id.startsWith(id ?? ""));
  if (id !== undefined && calls.length === 0) {
    throw new EsgError("unknown-call", `There is no call ${JSON.stringify(id)}. To list them: ${wording.list}`);
  }
  const table = formatLedger(calls, { wording, limit: all ? Infinity : undefined });
  const [only] = id !== undefined && calls.length === 1 ? calls : [];
  if (only) return { calls, text: `${printable(only.description)}${formatDetails(only)}\n\n${table}` };
  const shortened = calls.filter((call) => call.details && isWaiting(call));
  const shown = all ? shortened : shortened.slice(0, MAX_LISTED);
  const details = shown.map((call) => `\n\n${printableLine(`The arguments of ${call.id}:`)}${formatDetails(call)}`);
  if (shown.length < shortened.length) details.push(`\n\nFor the arguments of the other calls: ${wording.list}`);
  return { calls, text: table + details.join("") };
}

/** A person must be able to see all that they agree to. */
const formatDetails = ({ details }: LedgerCall): string => (details ? `\n${indent(printable(details))}` : "");

export async function approveCalls(workspace: Workspace, ids: readonly string[] | "all"): Promise<LedgerCall[]> {
  const calls = await workspace.calls();
  const approvable = calls.filter(canBeApproved);
  const chosen = new Set<string>(ids === "all" ? approvable.map(({ id }) => id) : []);
  const others: string[] = [];
  for (const given of ids === "all" ? [] : ids) {
    const [match, second] = calls.filter(({ id }) => id.startsWith(given));
    if (match && !second && (canBeApproved(match) || match.approved)) chosen.add(match.id);
    else others.push(given);
  }
  const approved: LedgerCall[] = [];
  const earlier = new Map(calls.filter((call) => call.approved).map((call) => [call.id, call]));
  // Those that the workspace will refuse go first, so that a typo among several ids approves none.
  for (const id of [...others, ...chosen]) approved.push(earlier.get(id) ?? (await workspace.approve(id)));
  return approved;
}

/** `result` is the text that a user gave for what the call returned, if any. */
export function parseSettlement(done: boolean, result?: string): Settlement {
  if (!done || result === undefined) return { done };
  try {
    return { done, result: JSON.parse(result) };
  } catch (error) {
    throw new EsgError("bad-usage", `The result must be JSON, with double quotes around text: ${messageOf(error)}.`);
  }
}

export const describeSettlement = ({ done }: Settlement): string => (done ? "Settled as done" : "Settled as not done");

/** "Approved 3fa2: tools.pay(5)", for each. */
export function formatDecided(verb: string, calls: readonly LedgerCall[]): string {
  if (calls.length === 0) return "No call waits for approval.";
  const lines = calls.slice(0, MAX_LISTED).map(({ id, description }) => printableLine(`${verb} ${id}: ${description}`));
  if (calls.length > MAX_LISTED) lines.push(`${verb} ${count(calls.length - MAX_LISTED, "more call")}.`);
  return lines.join("\n");
}

/** The calls that still wait for a decision. Empty if none does. */
export async function formatUndecided(workspace: Workspace, wording: CallWording): Promise<string> {
  return formatHeldCalls((await workspace.calls()).filter(canBeApproved), wording);
}
