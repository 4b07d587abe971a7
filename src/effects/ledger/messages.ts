/** Why a call waits, in words for any front end. Each adds the next step in its own terms. */
import { inspect } from "node:util";
import type { CallRecord } from "../call-record.ts";
import { decodeValue } from "../values.ts";
import { type FetchResponse, openAnswer } from "../wire.ts";
import type { HoldReason } from "./holds.ts";

const MAX_TEXT = 200;
const MAX_DETAILS = 100_000;

export function shorten(text: string): string {
  return text.length > MAX_TEXT ? `${text.slice(0, MAX_TEXT).toWellFormed()}…` : text;
}

/** Undefined if the description already shows all of the arguments. */
export function detailsOf(args: unknown, description: string): string | undefined {
  const limits = { depth: null, maxArrayLength: null, maxStringLength: null };
  const whole = inspect(args, { ...limits, breakLength: Infinity, compact: true });
  if (args === undefined || description.includes(whole)) return undefined;
  const left = whole.length - MAX_DETAILS;
  return left > 0 ? `${whole.slice(0, MAX_DETAILS).toWellFormed()}… (${left} more characters)` : whole;
}

/** `answer` is that of the cause, and `failedStep` the id of the step above that failed. */
export function describeHold(
  call: string,
  { kind, cause }: HoldReason,
  { answer, failedStep }: { answer?: string; failedStep?: string },
): string {
  const made =
    cause?.state === "done" ? "was made" : cause?.state === "new" ? "is issued with it" : "may have been made";
  const earlier = `${cause?.description}, which ${made} in ${cause?.stepId}`;
  const result = answer === undefined || !cause ? "" : ` It gave ${describeAnswer(cause, answer)}.`;
  switch (kind) {
    case "failure":
      return describeFailureHold(call, failedStep);
    case "approval":
      return `${call} needs a person's approval.`;
    case "unknown":
      return `${call} was started before, and its outcome is unknown. Check whether it happened.`;
    case "key":
      return `${call} has the same key as ${earlier}, but other arguments.`;
    case "dropped":
      return `${call} may be an earlier call reworded: the program has not come to ${earlier}, and the tool is marked "once".`;
    case "twin":
      return `${call} is a call that ${cause?.stepId} already makes.${result}`;
    case "alike":
      return `${call} differs only in times, random ids, credentials or the program's folder from ${earlier}.${result}`;
    case "reread":
      return `${call} may repeat ${earlier}: a read that led to that call was asked again, and may show its effect.`;
    case "token":
      return `${call} holds a random value that has already gone out in ${earlier}.`;
    case "retry":
      return `${call} may be another attempt at the identical call before it, rather than a second call.${result}`;
    case "overtaken":
      return `${call} was made before, but an edit then put another call in its place. It may need to be made again.`;
  }
}

export function describeFailureHold(what: string, failedStep: string | undefined): string {
  return failedStep === undefined
    ? `${what} waits until its own step is run.`
    : `${what} waits, as Node would have stopped at ${failedStep}. It goes on once that step succeeds or is removed.`;
}

export function describeDenial({ description, denial }: CallRecord): string {
  return `${description} was denied${denial ? `: ${denial}` : "."}`;
}

function describeAnswer({ tool }: CallRecord, answer: string): string {
  if (answer.startsWith("E")) return "an error";
  const opened = openAnswer(answer);
  if (tool !== undefined) return shorten(inspect(decodeValue(opened as string), { breakLength: Infinity, depth: 4 }));
  const { status, body } = opened as FetchResponse;
  return shorten(`${status} ${inspect(Buffer.from(body.slice(0, 4 * MAX_TEXT), "base64").toString())}`);
}
