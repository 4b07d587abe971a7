/** Lists the fields that a step depends on, for people to read. Nothing is decided by this list. */
import { addressOf, isHidden } from "../../core/state.ts";
import type { Step } from "../../core/step.ts";
import type { StepRecord } from "../record.ts";
import type { Results } from "../results.ts";
import type { Timeline } from "../timeline.ts";
import { passesThrough } from "./comparison.ts";
import { InputMatch, type InputRoot } from "./match.ts";
import { keyText } from "./reason.ts";
import type { PathTree } from "./step-reads.ts";
import { StoredAddress } from "./stored-chunk.ts";
import { ownValueOf } from "./stored-object.ts";
import { ComparisonBudget, Unsure } from "./unsure.ts";

/** The fields of a collection's items are taken from this many of them. */
const SAMPLED_ITEMS = 20;
const MAX_DEPTH = 4;
/** With more fields than this, a name is given as a whole. */
const MAX_FIELDS = 12;
/** All the steps of a program together get as long as one step that took this time. */
const PROGRAM_MS = 10_000;

export class FieldLister {
  readonly #results: Results;
  readonly #budget = new ComparisonBudget(PROGRAM_MS);

  constructor(results: Results) {
    this.#results = results;
  }

  /** By name, such as "config.rate" or "rows[*].price". The record must hold at the end of the timeline. */
  async list(step: Step, record: StepRecord, timeline: Timeline): Promise<Map<string, string[]>> {
    const fields = new Map<string, string[]>();
    if (!record.tokens.some((token) => addressOf(token.slice(1))) || record.unseenReads === "variables") return fields;
    try {
      const match = new InputMatch(step, record, timeline, this.#results, this.#budget);
      const byName = await match.compareNamedFields(SAMPLED_ITEMS).then(
        () => true,
        (error) => (error instanceof Unsure ? false : Promise.reject(error)),
      );
      if (!byName) await match.compareEveryField();
      const changed = new Set(record.changes.flatMap(({ born, segment }) => (born ? [] : segment)));
      for (const root of match.roots) {
        if (root.read[1] !== "value" || isHidden(root.read[0])) continue;
        if (changed.size > 0 && timeline.reach(root.read).some(({ change }) => changed.has(change.segment))) continue;
        const found = await this.#listRoot(match, root, byName);
        if (found.length <= MAX_FIELDS && !found.includes(root.read[0])) fields.set(root.read[0], found);
      }
    } catch (error) {
      if (!(error instanceof Unsure)) throw error;
    }
    return fields;
  }

  async #listRoot(match: InputMatch, root: InputRoot, byName: boolean): Promise<string[]> {
    const { present: heap } = match.states;
    const [name] = root.read;
    const list = async (slot: unknown, text: string, depth: number, paths?: PathTree): Promise<string[]> => {
      const isPassed = !!paths && !paths.isTaken;
      if (!(slot instanceof StoredAddress) || !(isPassed || (byName && depth < MAX_DEPTH))) return [text];
      await heap.load(slot.segment);
      const object = heap.objectAt(slot);
      const found = new Set<string>();
      const add = async (key: string, part: unknown, below?: PathTree): Promise<void> => {
        for (const field of await list(part, text + key, depth + 1, below)) found.add(field);
      };
      const slotOf = (key: string): unknown => (ownValueOf(object, key) as { slot?: unknown }).slot;
      if (isPassed && passesThrough(object, paths, match.versions.areBuiltInsPatched)) {
        for (const [key, below] of paths.below) await add(keyText(key), slotOf(key), below);
      } else if (!byName) return [text];
      else if (object.kind === "object") {
        for (const key of object.keys as string[])
          if (match.reads.fields.has(key)) await add(keyText(key), slotOf(key));
      } else if (/^(?:dense|map|set)$/.test(object.kind)) {
        const items = object.inner.values().filter((item) => item instanceof StoredAddress);
        for (const item of items.take(SAMPLED_ITEMS)) await add("[*]", item);
        found.delete(`${text}[*]`);
      }
      return found.size > 0 ? [...found] : [text];
    };
    return match.reads.indexed.has(name) ? [name] : list(root.present, name, 0, match.pathsOf(root));
  }
}
