/**
 * Keeps the program and its history in the store. History is a list of spans: a whole program, and the edits made to it.
 *
 * Invariant: every kept revision can be rebuilt with its steps' keys, which hold their results and seeds.
 * Guarded by test/engine/revisions.test.ts.
 */
import { EsgError } from "../core/errors.ts";
import type { Step } from "../core/step.ts";
import { Program } from "../program/program.ts";
import { Batch, type Store } from "../store/store.ts";
import { applyEdit, findEdit, type ProgramEdit, summarize } from "./history-edits.ts";

/** How a program came from the one before it. */
export type RevisionChange =
  | { type: "load" }
  | { type: "set"; id: string; after?: string | null }
  | { type: "remove"; id: string }
  | { type: "markdown"; prose: string; after?: string | null }
  /** Any other change, such as a repair or an undo. `undoesTo` is where an undo goes next, if not to the revision before. */
  | { type: "replace"; note: string; undoesTo?: number };

export interface Revision {
  /** From 1. Revision 0 is the empty program. */
  revision: number;
  /** In milliseconds since the epoch. */
  time: number;
  summary: string;
}

interface StoredRevision extends Revision {
  undoesTo?: number;
  /** Absent where a span starts. */
  edit?: ProgramEdit;
}

/** The revision at which a span starts, and the characters in its program. */
type RevisionSpan = readonly [start: number, size: number];

const HEAD = "program";
const PROGRAMS = "program-texts";
const ENTRIES = "program-revisions";
export const HISTORY_COLLECTIONS: readonly string[] = [HEAD, PROGRAMS, ENTRIES];

const KEPT = 1_000;
const KEPT_BY_PRUNE = 100;
/** Large programs keep fewer revisions, but never fewer than `KEPT_ALWAYS`. */
const KEPT_CHARS = 32_000_000;
const KEPT_ALWAYS = 10;
/**
 * A new span starts when the edits outweigh the program. Each edit counts this much on top of its text, because opening
 * the store has to apply it.
 */
const EDIT_WEIGHT = 1_000;
const LEAST_SPAN_WEIGHT = 64_000;

const numbered = (revision: number): string => String(revision).padStart(12, "0");
const keyOf = (start: number, revision: number): string => `${numbered(start)}/${numbered(revision)}`;

export class Revisions {
  readonly #store: Store;
  #program = Program.empty;
  #spans: readonly RevisionSpan[] = [];
  #current = 0;
  /** The total weight of the edits in the last span. */
  #weight = 0;

  static async open(store: Store): Promise<Revisions> {
    const revisions = new Revisions(store);
    const head = await store.read(HEAD, ["spans"]);
    revisions.#spans = JSON.parse(head.get("spans") ?? "[]");
    const [start] = revisions.#spans.at(-1) ?? [];
    if (start !== undefined) {
      const { program, entries } = await revisions.#rebuild(start, Infinity);
      revisions.#program = program;
      revisions.#current = entries.at(-1)?.revision ?? start;
      for (const { edit } of entries) if (edit) revisions.#weight += weightOf(edit);
    }
    return revisions;
  }

  private constructor(store: Store) {
    this.#store = store;
  }

  get program(): Program {
    return this.#program;
  }

  /** The number of the newest revision. */
  get current(): number {
    return this.#current;
  }

  /** Makes `program` the current one, in one transaction with `batch`. */
  async commit(program: Program, change: RevisionChange, batch: Batch = new Batch()): Promise<void> {
    const old = this.#program;
    if (isSame(old, program)) {
      if (!batch.empty) await this.#store.commit(batch);
      return;
    }
    const revision = this.#current + 1;
    const last = this.#spans.at(-1);
    const fits = last && this.#weight < Math.max(last[1], LEAST_SPAN_WEIGHT);
    const edit = fits ? findEdit(old, program, change) : undefined;
    // Undoing the first load would only empty the file.
    const undoesTo = change.type === "replace" ? change.undoesTo : change.type === "load" && !last ? -1 : undefined;
    const entry: StoredRevision = {
      revision,
      time: Date.now(),
      summary: summarize(old, program, change),
      undoesTo,
      edit,
    };
    let spans = this.#spans;
    if (!edit) {
      const json = JSON.stringify(program);
      batch.put(PROGRAMS, numbered(revision), json);
      spans = trim([...spans, [revision, json.length]], revision, KEPT, batch);
    }
    batch.put(ENTRIES, keyOf(edit && last ? last[0] : revision, revision), JSON.stringify(entry));
    await this.#store.commit(batch);
    this.#program = program;
    this.#spans = spans;
    this.#current = revision;
    this.#weight = edit ? this.#weight + weightOf(edit) : 0;
  }

  /** Drops what is past the retention limit, and returns the keys of the steps that may come back. */
  async prune(batch: Batch): Promise<Set<string>> {
    this.#spans = trim(this.#spans, this.#current, KEPT_BY_PRUNE, batch);
    const { keys, retired } = this.#program.toJSON();
    const kept = new Set([...keys, ...retired.map(({ key }) => key)]);
    for (const [start] of this.#spans) {
      for (const key of (await this.#programAt(start)).keys) kept.add(key);
      for (const { edit } of await this.#entries(start)) if (edit?.type === "set") kept.add(edit.key);
    }
    return kept;
  }

  /** Newest first. */
  async list(limit = Infinity): Promise<Revision[]> {
    const found: Revision[] = [];
    for (const [start] of this.#spans.toReversed()) {
      if (found.length >= limit) break;
      for (const { revision, time, summary } of (await this.#entries(start)).reverse()) {
        found.push({ revision, time, summary });
      }
    }
    return found.slice(0, limit);
  }

  /** A revision's program, and the revision that undoing it leads to: -1 if there is none. */
  async at(revision: number): Promise<{ program: Program; undoesTo: number }> {
    const oldest = this.#spans[0]?.[0] ?? 1;
    if (revision === 0 && oldest === 1) return { program: Program.empty, undoesTo: -1 };
    const [start] = this.#spans.findLast(([first]) => first <= revision) ?? [];
    if (start === undefined || revision > this.#current) {
      const fate = revision < oldest ? `Revision ${revision} is no longer kept` : `There is no revision ${revision}`;
      const range = this.#current > 0 ? `revisions ${oldest} to ${this.#current}` : "no revisions yet";
      throw new EsgError("unknown-revision", `${fate}. "esg log" lists ${range}.`);
    }
    const { program, entries } = await this.#rebuild(start, revision);
    return { program, undoesTo: entries.at(-1)?.undoesTo ?? revision - 1 };
  }

  async #rebuild(start: number, last: number): Promise<{ program: Program; entries: StoredRevision[] }> {
    const [json, all] = await Promise.all([this.#programAt(start), this.#entries(start)]);
    const entries = all.filter(({ revision }) => revision <= last);
    let program = Program.fromJSON(json);
    for (const { edit } of entries) if (edit) program = applyEdit(program, edit);
    return { program, entries };
  }

  async #programAt(start: number): Promise<ReturnType<Program["toJSON"]>> {
    const [json] = (await this.#store.read(PROGRAMS, [numbered(start)])).values();
    if (json !== undefined) return JSON.parse(json);
    throw new EsgError("store-damaged", `The store has lost revision ${start} of the program. Restore a backup.`);
  }

  async #entries(start: number): Promise<StoredRevision[]> {
    return [...(await this.#store.list(ENTRIES, `${numbered(start)}/`)).values()].map((text) => JSON.parse(text));
  }
}

function weightOf(edit: ProgramEdit): number {
  return EDIT_WEIGHT + (edit.type === "set" ? edit.source.length : edit.type === "markdown" ? edit.prose.length : 0);
}

/** The steps are compared first, since the text of an edited program is costly to build. */
function isSame(a: Program, b: Program): boolean {
  if (a === b) return true;
  if (a.steps.length !== b.steps.length || a.split !== b.split) return false;
  const isKept = (step: Step, at: number): boolean =>
    step === b.steps[at] || (step.key === b.steps[at]?.key && step.source === b.steps[at].source);
  return a.steps.every(isKept) && a.text === b.text;
}

/** Drops the oldest spans that are not needed to keep `kept` revisions, and stores the list of the others. */
function trim(spans: readonly RevisionSpan[], current: number, kept: number, batch: Batch): readonly RevisionSpan[] {
  let chars = spans.reduce((sum, [, size]) => sum + size, 0);
  let dropped = 0;
  for (const [start, size] of spans) {
    const next = spans[dropped + 1]?.[0];
    if (next === undefined || current - next + 1 < (chars > KEPT_CHARS ? KEPT_ALWAYS : kept)) break;
    batch.delete(PROGRAMS, numbered(start));
    for (let revision = start; revision < next; revision++) batch.delete(ENTRIES, keyOf(start, revision));
    chars -= size;
    dropped++;
  }
  const left = spans.slice(dropped);
  if (left.length > 0) batch.put(HEAD, "spans", JSON.stringify(left));
  return left;
}
