/**
 * Calls whose arguments hold the program's folder, as from `path.resolve`.
 *
 * Invariant: moving the folder, or upgrading from a store in which the folder was ".", repeats no action.
 * Guarded by test/executor/stdlib/process.test.ts.
 */
import type { Call } from "../core/calls.ts";
import { type EffectsContext, prepare } from "./context.ts";
import { lists } from "./ledger/call-index.ts";
import type { OutsideCall } from "./outside-call.ts";

/** Makes the call resemble the same call from any other folder, so that it is held after a move. */
export async function allowForFolder(context: EffectsContext, call: Call, prepared: OutsideCall): Promise<OutsideCall> {
  const { cwd } = context.facts;
  if (cwd === "/") return prepared;
  const reworded = async (inside: string, itself: string): Promise<OutsideCall | undefined> => {
    const payload = replaceFolder(call, cwd, inside, itself);
    const other = payload === call.payload ? undefined : await prepare(context, { ...call, payload });
    return other && !("refusal" in other) ? other : undefined;
  };
  const anywhere = await reworded("/folder/", "/folder");
  if (!anywhere) return prepared;
  const former = await reworded("", ".");
  const isRecorded = former && context.ledger.index.list(lists.former(former.formerIdentity())).length > 0;
  return { ...prepared, likeness: anywhere.likeness, ...(isRecorded && { formerIdentity: former.formerIdentity }) };
}

function replaceFolder({ kind, payload }: Call, folder: string, inside: string, itself: string): string {
  const spellings = [JSON.stringify(folder).slice(1, -1), encodeURI(folder)].map(escapeRegExp).join("|");
  const plain = new RegExp(String.raw`(?:${spellings})(?:(/)|(?![\w.-]))`, "g");
  const encoded = new RegExp(String.raw`${escapeRegExp(encodeURIComponent(folder))}(?:(%2F)|(?![\w.-]))`, "g");
  const replace = (text: string): string =>
    text
      .replace(plain, (_, slash) => (slash ? inside : itself))
      .replace(encoded, (_, slash) => encodeURIComponent(slash ? inside : itself));
  if (kind !== "fetch") return replace(payload);
  return replace(payload).replace(/(?<="body":")[^"]+/, (base64) => {
    const body = Buffer.from(base64, "base64").toString();
    const changed = replace(body);
    return changed === body ? base64 : Buffer.from(changed).toString("base64");
  });
}

const escapeRegExp = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
