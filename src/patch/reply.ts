/** Finds the patch in a model's reply. */
import jsTokens from "js-tokens";
import { analyze } from "../analyzer/analyze.ts";
import { findMarkers } from "../program/markers.ts";
import { hasCode, toSource } from "../program/text.ts";
import type { Patch, PatchEdit } from "./types.ts";

const MAX_REPLY_CHARS = 1_000_000;
const MAX_DESCRIPTION_CHARS = 200;
/** Each possible end of a block costs a parse. */
const MAX_ENDS_TRIED = 20;
const OPENING = /^([ \t]*)(`{3,}|~{3,})[ \t]*([^\s`]*)[^`]*$/;
const CODE_LANGUAGE = /^(?:[cm]?[jt]sx?|javascript|typescript|node)(?:\W|$)/i;

interface Block {
  language: string;
  code: string;
  closed: boolean;
}

type Sources = ReadonlyMap<string, string>;

/** A patch, or why there is none, worded for both the user and the model. `sources` is every step's code, by id. */
export function readReply(reply: string, stepId: string, sources: Sources): { patch: Patch } | { problem: string } {
  if (reply.length > MAX_REPLY_CHARS) return { problem: "the reply is over a million characters long" };
  // Local reasoning models put their drafts first.
  const text = toSource(reply).replace(/^\s*<think>[\s\S]*?(?:<\/think>|$)/, "");
  if (text.trim() === "") return { problem: "the reply was empty" };
  const { blocks, prose } = split(text);
  if (blocks.some((block) => !block.closed)) return { problem: "the reply was cut off inside its code block" };

  const tagged = blocks.filter((block) => CODE_LANGUAGE.test(block.language));
  const codes = (tagged.length > 0 ? tagged : blocks.filter((block) => !block.language)).map((block) => block.code);
  if (!codes.some(hasCode)) return { problem: "the reply has no fenced block of code" };

  const edits = chooseEdits(codes, stepId, sources);
  if (edits.length === 0) return { problem: "the reply changes no code" };
  const fallback = `Rewrite ${edits.map((edit) => edit.stepId).join(", ")}`;
  return { patch: { description: (prose[0] ?? fallback).slice(0, MAX_DESCRIPTION_CHARS).toWellFormed(), edits } };
}

function split(text: string): { blocks: Block[]; prose: string[] } {
  // Some models end the last line of code with the fence.
  const lines = text.replace(/(?<=[^`\s])(`{3,})$/, "\n$1").split("\n");
  const blocks: Block[] = [];
  const prose: string[] = [];
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] ?? "";
    const [, indent = "", fence, language = ""] = OPENING.exec(line) ?? [];
    if (!fence) {
      if (line.trim()) prose.push(line.trim());
      continue;
    }
    const body = lines.slice(at + 1).map((row) => (row.startsWith(indent) ? row.slice(indent.length) : row));
    const end = findEnd(body, fence);
    blocks.push({ language, code: body.slice(0, end).join("\n"), closed: end < body.length });
    at += end + 1;
  }
  return { blocks, prose };
}

/** A fence inside a comment or string of the code does not end the block. */
function findEnd(body: string[], fence: string): number {
  const closing = new RegExp(`^\\s*${fence}+\\s*$`);
  const ends = body.flatMap((row, at) => (closing.test(row) ? [at] : [])).slice(0, MAX_ENDS_TRIED);
  const [first = body.length] = ends;
  const codeTo = (end: number): string => body.slice(0, end).join("\n");
  const last = [...jsTokens(codeTo(first))].at(-1);
  if (!last || !("closed" in last) || last.closed) return first;
  return ends.find((end) => !analyze(codeTo(end)).syntaxError) ?? first;
}

const withoutLayout = (code: string): string =>
  Array.from(jsTokens(code), ({ type, value }) => (/Comment|WhiteSpace|LineTerminator/.test(type) ? "" : value))
    .filter((value) => value !== "" && value !== ";")
    .join(" ");

function chooseEdits(codes: string[], stepId: string, sources: Sources): PatchEdit[] {
  const changes = (id: string, code: string): boolean =>
    !sources.has(id) || withoutLayout(code) !== withoutLayout(sources.get(id) ?? "");
  const marked = new Map<string, string>();
  const plain: string[] = [];
  for (const code of codes) {
    const cells = readCells(code, stepId);
    if (!cells) plain.push(code);
    // A step that is quoted as it was does not undo a change to it in another block.
    for (const [id, source] of cells ?? []) if (changes(id, source) || !marked.has(id)) marked.set(id, source);
  }

  const edits: PatchEdit[] = [];
  const ids = [...sources.keys()];
  const anchor = [...marked.keys()].find((id) => sources.has(id)) ?? stepId;
  let after = ids[ids.indexOf(anchor) - 1] ?? null;
  for (const [id, source] of marked) {
    if (!sources.has(id)) edits.push({ type: "insert", stepId: id, source, after });
    else if (changes(id, source)) edits.push({ type: "set", stepId: id, source });
    after = id;
  }
  if (edits.length > 0) return edits;

  const source = chooseBlock(
    plain.filter((code) => hasCode(code) && changes(stepId, code)),
    stepId,
    sources,
  );
  return source === undefined ? [] : [{ type: "set", stepId, source }];
}

/** Undefined if the code has no marker. Code above the first marker is the failing step's. */
function readCells(code: string, stepId: string): [id: string, source: string][] | undefined {
  const markers = findMarkers(code);
  if (markers.length === 0) return undefined;
  const opening = code.slice(0, markers[0]?.start);
  const cells = markers.flatMap(({ title, end, isProse }, at): [string, string][] =>
    isProse ? [] : [[title || stepId, toSource(code.slice(end, markers[at + 1]?.start))]],
  );
  return hasCode(opening) ? [[stepId, toSource(opening)], ...cells] : cells;
}

/** Other blocks quote the program or show a use. The fix is new code that writes what the step wrote; else the last block. */
function chooseBlock(codes: string[], stepId: string, sources: Sources): string | undefined {
  if (codes.length <= 1) return codes[0];
  const program = [...sources.values()].map(withoutLayout);
  const written = analyze(sources.get(stepId) ?? "").writes;
  const isNew = (code: string): boolean => {
    const bare = withoutLayout(code);
    return !program.some((step) => step.includes(bare));
  };
  const fresh = codes.filter(isNew);
  return fresh.findLast((code) => written.isSubsetOf(analyze(code).writes)) ?? fresh.at(-1) ?? codes.at(-1);
}
