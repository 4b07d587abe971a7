/** Asks a person at a terminal about the calls that esg holds. */
import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";
import type { ApprovalRequest, Approver } from "../../core/ledger.ts";
import { paintError } from "../../render/paint.ts";
import { indent, printable, printableLine } from "../../render/text.ts";
import { note } from "./output.ts";
import type { ProgressLine } from "./progress.ts";

/** Shows the prompt, and gives the line that is typed after it. Undefined at Ctrl-D or Ctrl-C. */
export type ReadAnswer = (prompt: string) => Promise<string | undefined>;

/** Long enough for the terminal to hand over the lines that were typed ahead. */
const TYPED_AHEAD_MS = 50;
const MAX_ARGUMENT_CHARS = 4_000;
const WHOLE = { depth: null, maxArrayLength: null, maxStringLength: null };
const ANSWERS = new Map([
  ["y", true],
  ["yes", true],
  ["n", false],
  ["no", false],
  ["l", undefined],
  ["later", undefined],
  ["", undefined],
]);

/** An approver for one run, or undefined if nobody is there to ask. */
export function askOnTerminal(signal: AbortSignal, progress?: ProgressLine): Approver | undefined {
  if (!process.stderr.isTTY || !process.stdin.isTTY) return undefined;
  return approverFrom((prompt) => readAnswer(prompt, signal), progress);
}

/** Once the input has ended, the run's other calls are left held without a question. */
export function approverFrom(read: ReadAnswer, progress?: ProgressLine): Approver {
  let hasEnded = false;
  const ask: Approver = async (call) => {
    note(describeRequest(call));
    const question = call.code === "needs-approval" ? "Make this call?" : "Make this call anyway?";
    for (;;) {
      const answer = (await read(`${question} [yes/no/Later] `))?.trim().toLowerCase();
      hasEnded = answer === undefined;
      if (answer === undefined || ANSWERS.has(answer)) return ANSWERS.get(answer ?? "");
    }
  };
  return (call) => (hasEnded ? undefined : progress ? progress.pause(async () => ask(call)) : ask(call));
}

export const readAnswer = async (prompt: string, signal: AbortSignal): Promise<string | undefined> => {
  if (process.stdin.readableEnded) return undefined;
  // Loaded only here, because most runs ask nothing.
  const { createInterface } = process.getBuiltinModule("node:readline/promises");
  // Without a terminal of its own, readline leaves Ctrl-C to the process.
  using reader = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
  const ended = new Promise<undefined>((resolve) => reader.once("close", () => resolve(undefined)));
  // What was typed ahead is no answer to a question that nobody had seen.
  const asked = sleep(TYPED_AHEAD_MS).then(() => reader.question(prompt, { signal }));
  const answer = await Promise.race([ended, asked.catch(() => undefined)]);
  if (answer === undefined) note("");
  return answer;
};

function describeRequest({ stepId, description, message, args }: ApprovalRequest): string {
  const lines = [`${paintError("yellow", "?")} ${printableLine(`${stepId} would call ${description}`)}`];
  // The description shortens long arguments, and a person must see what they agree to.
  const isWhole = description.includes(inspect(args, { ...WHOLE, breakLength: Infinity, compact: true }));
  if (args !== undefined && !isWhole) {
    const text = inspect(args, WHOLE);
    const rest = text.length - MAX_ARGUMENT_CHARS;
    lines.push(printable(text.slice(0, MAX_ARGUMENT_CHARS)) + (rest > 0 ? `… and ${rest} more characters` : ""));
  }
  lines.push(printableLine(message));
  return lines.map((line, at) => (at === 0 ? line : indent(line))).join("\n");
}
