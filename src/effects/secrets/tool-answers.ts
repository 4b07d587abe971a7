/** Tools run on the host, where they may come by a secret's value and put it in a result or an error. */
import { hashOf } from "../../core/hash.ts";
import type { CallOutcome, OutsideCall, RefusedCall } from "../outside-call.ts";
import type { SecretVault } from "./secrets.ts";

export function withRedactedAnswers(secrets: SecretVault, call: OutsideCall | RefusedCall): OutsideCall | RefusedCall {
  if (secrets.isEmpty) return call;
  if ("refusal" in call) return { ...call, refusal: redactAnswer(secrets, call.refusal) };
  const redact = (outcome: CallOutcome): CallOutcome => {
    const answer = redactAnswer(secrets, outcome.answer);
    return { ...outcome, answer, content: outcome.content && hashOf(answer) };
  };
  const { perform, check } = call;
  return {
    ...call,
    perform: (context, sentKey) => perform(context, sentKey).then(redact),
    check: check && ((context) => check(context).then((found) => ("answer" in found ? redact(found) : found))),
  };
}

/** A tool's answer is a letter and JSON. Only its strings and keys are changed, so that it stays JSON. */
function redactAnswer(secrets: SecretVault, answer: string): string {
  const data: unknown = JSON.parse(answer.slice(1), (_key, value: unknown) => {
    if (typeof value === "string") return secrets.redact(value);
    if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [secrets.redact(key), item]));
  });
  return answer[0] + JSON.stringify(data);
}
