/** Stacks that show only the user's frames, and thrown values as data. */
import type { ErrorCause, StepError } from "../../../core/report.ts";
import { scrub } from "../../code.ts";
import { ask, isObject, listOf, realm } from "../bridge.ts";
import { clip, peek, preview } from "./preview.ts";

const MESSAGE_CHARS = 10_000;
const CAUSE_CHARS = 1_000;
const MAX_CAUSES = 5;
const SUPPRESSED_DEPTH = 8;
const places = new Map<string, string | undefined>();

const textOf = (value: unknown, otherwise: string): string => (typeof value === "string" ? value : otherwise);

export function formatStack(error: object, sites: ArrayLike<NodeJS.CallSite>): string {
  const frames = listOf(sites).map((site) => ({
    site,
    at: [site.getScriptNameOrSourceURL() ?? "", site.getPosition()] as [string, number],
  }));
  const unknown = frames.map(({ at }) => at).filter((at) => !places.has(String(at)));
  if (unknown.length > 0)
    for (const [index, place] of ask({ type: "locate", frames: unknown }).entries())
      places.set(String(unknown[index]), place);

  const [name, message] = [textOf(peek(error, "name"), "Error"), scrub(textOf(peek(error, "message"), ""))];
  let stack = message ? `${name}: ${message}` : name;
  for (const { site, at } of frames) {
    const place = places.get(String(at));
    if (!place) continue;
    // Only the function's own name is the same whether or not it was restored.
    const label = (site.getFunctionName() ?? "").replace(/^.*\.|^(?:eval|m)$/, "");
    stack += label ? `\n    at ${site.isConstructor() ? "new " : ""}${label} (${place})` : `\n    at ${place}`;
  }
  return stack;
}

/** Whether the innermost code that is not esg's own is a module's. The stack is not read if that would run step code. */
export function isCalledByModule(): boolean {
  if (peek(realm.native.Error, "prepareStackTrace") !== realm.originals.formatStack) return false;
  const frame = /\n {4}at .*/.exec(new realm.native.Error().stack ?? "")?.[0];
  return frame !== undefined && !/<esg:|<anonymous>/.test(frame);
}

export function scrubError(error: unknown, depth = 0): void {
  if (!Error.isError(error)) return;
  const message = Reflect.getOwnPropertyDescriptor(error, "message")?.value;
  if (typeof message === "string" && message.includes("$esg")) Reflect.set(error, "message", scrub(message));
  // When a `using` block and its disposal both fail, V8 catches the two errors itself.
  if (depth < SUPPRESSED_DEPTH && peek(error, "name") === "SuppressedError")
    for (const key of ["error", "suppressed"]) scrubError(peek(error, key), depth + 1);
}

/** It may run the step's getters, so it is called within the time limit and before the rollback. */
export function describeError(thrown: unknown): StepError {
  const read = (key: string): unknown => readField(thrown, key);
  const name = clip(textOf(read("name"), "Error"), 200);
  const message = clip(
    scrub(textOf(read("message"), typeof thrown === "string" ? thrown : `Uncaught ${preview(thrown)}`)),
    MESSAGE_CHARS,
  );
  const frames = textOf(read("stack"), "").match(/\n {4}at .*/g) ?? [];
  const error: StepError = { name, message, stack: clip(`${name}: ${message}${frames.join("")}`, 2 * MESSAGE_CHARS) };
  const code = read("code");
  if (typeof code === "string")
    error.code = /^(?:ERR_)?MODULE_NOT_FOUND$/.test(code) ? "module-not-found" : clip(code, 200);
  if (isObject(thrown) && name.startsWith("AssertionError") && "actual" in thrown)
    Object.assign(error, { actual: preview(read("actual")), expected: preview(read("expected")) });
  const cause = describeCause([thrown]);
  if (cause) error.cause = cause;
  return error;
}

/** The cause of the last error in `chain`. Causes may form a cycle. */
function describeCause(chain: unknown[]): ErrorCause | undefined {
  const value = readField(chain.at(-1), "cause");
  if (value === undefined || chain.includes(value) || chain.length > MAX_CAUSES) return undefined;
  const [name, message, code] = ["name", "message", "code"].map((key) => readField(value, key));
  if (typeof name !== "string" || typeof message !== "string") return { message: preview(value) };
  const described: ErrorCause = { name: clip(name, 200), message: clip(scrub(message), CAUSE_CHARS) };
  if (typeof code === "string") described.code = clip(code, 200);
  const cause = describeCause([...chain, value]);
  if (cause) described.cause = cause;
  return described;
}

function readField(value: unknown, key: string): unknown {
  try {
    return isObject(value) ? (value as Record<string, unknown>)[key] : undefined;
  } catch {
    return undefined;
  }
}
