/** The commands that list calls and decide on held ones. After a decision, what waited for it runs again. */

import { EsgError } from "../../core/errors.ts";
import type { LedgerCall } from "../../core/ledger.ts";
import { formatHeldCalls, isWaiting } from "../../render/calls.ts";
import { approveCalls, describeSettlement, formatDecided, listCalls, parseSettlement } from "../common/deciding.ts";
import type { Arguments } from "./arguments.ts";
import type { Repl } from "./repl.ts";
import { REPL_WORDING } from "./wording.ts";

const usage = (example: string): EsgError => new EsgError("bad-usage", `Write ${example}. .calls lists the ids.`);

/** The command line's spelling, such as `--all`, is taken too. */
const withoutDashes = (word: string | undefined): string | undefined => word?.replace(/^--/, "");

export async function calls(repl: Repl, args: Arguments): Promise<void> {
  const word = withoutDashes(args.word());
  args.end();
  const listed = await listCalls(repl.workspace, word === "all" ? { all: true } : { id: word }, REPL_WORDING);
  repl.say(listed.text, listed.calls);
}

export async function approve(repl: Repl, args: Arguments): Promise<void> {
  if (args.rest === "") throw usage(".approve ID, or .approve all");
  const ids = withoutDashes(args.rest) === "all" ? "all" : args.rest.split(/\s+/);
  await goOn(repl, "Approved", await approveCalls(repl.workspace, ids));
}

export async function deny(repl: Repl, args: Arguments): Promise<void> {
  const id = args.word();
  if (id === undefined) throw usage(".deny ID [REASON]");
  await goOn(repl, "Denied", [await repl.workspace.deny(id, args.rest || undefined)]);
}

export async function settle(repl: Repl, args: Arguments): Promise<void> {
  const id = args.word();
  const outcome = withoutDashes(args.word());
  if (id === undefined || (outcome !== "done" && outcome !== "not-done")) {
    throw usage(".settle ID done [JSON], or .settle ID not-done");
  }
  if (outcome === "not-done") args.end();
  const settlement = parseSettlement(outcome === "done", args.rest || undefined);
  await goOn(repl, describeSettlement(settlement), [await repl.workspace.settle(id, settlement)]);
}

/** Sends the latest held entry again, or else runs the program, and makes the calls that look like repeats. */
export async function again(repl: Repl, args: Arguments): Promise<void> {
  args.end();
  const entry = repl.held.at(-1);
  if (entry) await repl.resend(entry, { again: true });
  else await repl.run({ again: true });
}

export function refresh(repl: Repl, args: Arguments): Promise<void> {
  args.end();
  return repl.run({ refresh: true });
}

async function goOn(repl: Repl, verb: string, decided: LedgerCall[]): Promise<void> {
  repl.say(formatDecided(verb, decided), decided);
  const waiting = (await repl.workspace.calls()).filter(isWaiting);
  const ids = new Set(decided.map(({ id }) => id));
  const entries = repl.held.filter(({ callIds }) => callIds.some((id) => ids.has(id)));
  const ofEntries = new Set(repl.held.flatMap(({ callIds }) => callIds));
  const steps = new Set(decided.filter(({ id }) => !ofEntries.has(id)).map(({ stepId }) => stepId));

  // Running before all of a step's calls are decided would only stop it at the same place.
  const undecided = waiting.filter(({ id, stepId }) => !ofEntries.has(id) && steps.has(stepId));
  if (steps.size > 0 && undecided.length === 0) await repl.run();
  for (const entry of entries) {
    const own = waiting.filter(({ id }) => entry.callIds.includes(id));
    if (own.length === 0 && !repl.signal.aborted) await repl.resend(entry);
    undecided.push(...own);
  }
  if (undecided.length > 0 && !repl.flags.json) repl.say(formatHeldCalls(undecided, REPL_WORDING));
}
