/** Classifies an error from its name, message and stack alone. */
import { isHold } from "../core/ledger.ts";
import type { StepError } from "../core/report.ts";
import type { FailureKind, SourcePosition } from "./types.ts";

const KIND_BY_CODE = new Map<string | undefined, FailureKind>([
  ["timeout", "timeout"],
  ["memory", "memory"],
  ["not-granted", "refused-grant"],
  ["call-limit", "refused-grant"],
  ["denied", "denied"],
  ["tool-error", "tool-error"],
  ["tool-input", "tool-error"],
  ["module-not-found", "missing-module"],
  ["module-unavailable", "missing-module"],
  ["ERR_ASSERTION", "assertion"],
]);

export function kindOf(error: StepError, position: SourcePosition | undefined): FailureKind {
  const { name, message, code } = error;
  if (isHold(code)) return "held";
  const known = KIND_BY_CODE.get(code);
  if (known) return known;
  if (name.startsWith("AssertionError") || message.startsWith("Assertion failed")) return "assertion";
  if (name === "SyntaxError" && /^The module .* has no export/.test(message)) return "missing-module";
  const isOfData = /JSON|BigInt/.test(message) || /\b(?:RegExp|eval|Function|SyntaxError)\(/.test(position?.code ?? "");
  if (name === "SyntaxError" && !isOfData) return "syntax";
  if (unknownNameOf(error) !== undefined) return "unknown-name";
  if (name !== "TypeError") return "other";
  if (message.startsWith("Assignment to constant variable")) return "const-assignment";
  if (/^Cannot (?:(?:read|set) properties of|destructure)/.test(message)) return "missing-property";
  return /is not a (?:function|constructor)/.test(message) ? "not-callable" : "other";
}

export function unknownNameOf({ name, message }: StepError): string | undefined {
  if (name !== "ReferenceError") return undefined;
  const match = /^(\S+) is not defined$|^Cannot access '(\S+)' before initialization$/.exec(message);
  return match?.[1] ?? match?.[2];
}

/** The property that was read from, or set on, `undefined` or `null`. */
export function accessedKeyOf({ message }: StepError): string | undefined {
  return /^Cannot \w+ properties of \w+ \((?:reading|setting) '(.*)'\)$/s.exec(message)?.[1];
}

export const LINE_BREAK = /\r\n|[\n\r\u2028\u2029]/g;
const MAX_FRAMES = 20;

/** A line of a stack: the step, perhaps after a function's name and "(", then the line and the column. */
export const framePattern = (): RegExp => /^ {4}at (.+):(\d+):(\d+)\)?$/gm;

export function positionAt(stepId: string, source: string, line: number, column: number): SourcePosition {
  return { stepId, line, column, code: oneLine(source.split(LINE_BREAK)[line - 1] ?? "", 200) };
}

/** The frames that are in steps, innermost first. */
export function framesOf(
  error: StepError,
  stepId: string,
  sourceOf: (id: string) => string | undefined,
): SourcePosition[] {
  const frames: SourcePosition[] = [];
  for (const [, site = "", line, column] of error.stack.matchAll(framePattern())) {
    const id = [site, site.slice(site.indexOf(" (") + 2)].find((each) => sourceOf(each) !== undefined);
    if (id !== undefined) frames.push(positionAt(id, sourceOf(id) ?? "", Number(line), Number(column)));
    if (frames.length === MAX_FRAMES) break;
  }
  // A stack has no frame for the step if it did not parse, or if the error crossed an `await`.
  if (error.line !== undefined && !frames.some((frame) => frame.stepId === stepId))
    frames.push(positionAt(stepId, sourceOf(stepId) ?? "", error.line, error.column ?? 1));
  return frames;
}

export function oneLine(text: string, width: number): string {
  const line = text.replace(/[\s\p{Cc}]+/gu, " ").trim();
  return line.length > width ? `${line.slice(0, width - 1).toWellFormed()}…` : line;
}
