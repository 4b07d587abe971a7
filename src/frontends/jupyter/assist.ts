/** Answers to what an editor asks while someone types. Jupyter counts positions in code points. */

import { findLastReadable } from "../../workspace/inspect/complete.ts";
import { findPath } from "../../workspace/inspect/path.ts";
import type { Workspace } from "../../workspace/workspace.ts";

const TIMEOUT_MS = 5_000;
const MAX_TEXT_CHARS = 10_000;

const toUnits = (code: string, points: unknown): number =>
  typeof points === "number" ? [...code].slice(0, Math.max(0, points)).join("").length : code.length;
const toPoints = (code: string, units: number): number => [...code.slice(0, units)].length;

export async function completeAt(workspace: Workspace, code: string, cursor: unknown): Promise<object> {
  const { start, end, matches } = await workspace.internal.complete(code, toUnits(code, cursor));
  return { matches, cursor_start: toPoints(code, start), cursor_end: toPoints(code, end), metadata: {} };
}

/** Describes the name or property at the cursor, or the function whose call has just been opened. */
export async function inspectAt(workspace: Workspace, code: string, cursor: unknown): Promise<object> {
  const nothing = { found: false, data: {}, metadata: {} };
  const at = toUnits(code, cursor);
  const restOfWord = /^[\p{ID_Continue}$]*/u.exec(code.slice(at))?.[0] ?? "";
  const typed = findPath((code.slice(0, at) + restOfWord).replace(/\($/, ""));
  if (!typed?.prefix || typed.quote) return nothing;
  const [root = "", ...keys] = [...typed.path, typed.prefix];

  const expression = root + keys.map((key) => `[${JSON.stringify(key)}]`).join("");
  const source = `((value) => typeof value === "function" ? (console.log(String(value)), value) : value)(${expression})`;
  const trace = await workspace.internal.trace();
  const variable = trace.variables().find(({ name }) => name === root);
  const stepId = variable?.blockedBy === undefined ? undefined : findLastReadable(trace, root);
  const { value, stdout, error } = await workspace.internal.peek(source, { at: stepId, timeoutMs: TIMEOUT_MS });
  if (error || (value === undefined && (!variable || keys.length > 0))) return nothing;

  const lines = [(stdout.trimEnd() || value || "undefined").slice(0, MAX_TEXT_CHARS)];
  if (variable?.madeBy !== undefined) {
    const changed = variable.changedBy.length > 0 ? `, changed by ${variable.changedBy.join(", ")}` : "";
    const blocked = variable.blockedBy === undefined ? "" : `, as it was before ${variable.blockedBy} failed`;
    lines.unshift(`${variable.kind} ${root}: made by ${variable.madeBy}${changed}${blocked}`, "");
  }
  return { found: true, data: { "text/plain": lines.join("\n") }, metadata: {} };
}
