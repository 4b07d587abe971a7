/** Answers, ahead of time, what the sandbox is likely to ask about the words in a step's source. */
import { addressOf, type Version } from "../../core/state.ts";
import type { StartRequest } from "../protocol.ts";
import { allowanceFor, type ExecutionRequest } from "./execution.ts";
import type { LiveHeap } from "./live-heap.ts";

/** Past this many, a name is cheaper to ask for than to send ahead. */
const MAX_HINTS = 200;
const WORD = /(?<![\w$]|[^.]\.)[A-Za-z_$][\w$]*/g;

type RegionVersions = ReadonlyMap<string, Version>;

/** One for each sandbox. Its kernel keeps the last step's lists, so a large region's is sent only as far as it has grown. */
export class Hints {
  readonly #heap: LiveHeap;
  /** The large regions that the last step was told of, and how many segments each had. */
  #sent = new Map<string, { versions: RegionVersions; count: number }>();
  /** The segments that the last step started from. A function may lead the next one there, with no word to show it. */
  lastRoots: readonly string[] = [];

  constructor(heap: LiveHeap) {
    this.#heap = heap;
  }

  /** The result must be sent. `isReset` says that the step starts in a new isolate. */
  take(
    { source, state, pace }: ExecutionRequest,
    isReset: boolean,
  ): Pick<StartRequest, "names" | "ready"> & { restoreMs: number } {
    const before = isReset ? undefined : this.#sent;
    this.#sent = new Map();
    if (pace?.isAhead) return { names: [], ready: [], restoreMs: 0 };
    const names = Array.from(wordsIn(source), (name): StartRequest["names"][number] => [name, state.describe(name)]);
    const named = new Set(names.flatMap(([, { lexical, property }]) => addressOf(lexical ?? property)?.segment ?? []));
    const ready: StartRequest["ready"] = [];
    let restoreMs = 0;
    for (const id of new Set([...named, ...this.lastRoots.slice(0, MAX_HINTS)])) {
      const region = state.largeRegion?.(id);
      if (!region && !named.has(id)) continue;
      const versions = region ? [...region.values()] : state.closure([id]);
      if (!versions.every((version) => this.#heap.holds(version))) {
        if (named.has(id)) restoreMs += allowanceFor(versions, this.#heap);
        continue;
      }
      const last = before?.get(id);
      const kept = last && last.versions === region ? last.count : 0;
      ready.push([id, versions.slice(kept).map(({ change }) => change.segment), kept]);
      if (region) this.#sent.set(id, { versions: region, count: region.size });
    }
    return { names, ready, restoreMs };
  }
}

function wordsIn(source: string): Set<string> {
  const words = new Set(["@console"]);
  for (const word of source.slice(0, 100 * MAX_HINTS).match(WORD) ?? []) if (words.add(word).size >= MAX_HINTS) break;
  return words;
}
