/** Answers the calls that a step stands still for and that change nothing: imports, facts, and reading files. */
import type { Call } from "../../core/calls.ts";
import { toolNamesAnswer } from "../context.ts";
import { answerFileCall, parseRequest } from "../files/calls.ts";
import { answerImport } from "../files/imports.ts";
import type { FileRequest } from "../files/request.ts";
import type { EffectsPass } from "../pass.ts";

const LOOKS = new Set("read exists access realpath stat name readlink inode modified mode list".split(" "));
const KINDS = new Set(["module-resolve", "module-load", "fact", "tool-names"]);

export const onlyLooks = (request: FileRequest | undefined): boolean => LOOKS.has(request?.op ?? "");

export const isLook = ({ kind, payload }: Call): boolean =>
  kind === "fs" ? onlyLooks(parseRequest(payload)) : KINDS.has(kind);

export async function answerLook({ context, files }: EffectsPass, call: Call): Promise<string> {
  if (call.kind === "fact") return context.facts.answer(call.payload);
  if (call.kind === "tool-names") return toolNamesAnswer(context);
  const view = await files.glance();
  if (call.kind === "fs") return (await answerFileCall(view, parseRequest(call.payload) as FileRequest)).answer;
  return (await answerImport(view, call)) ?? context.modules.answer(call);
}
