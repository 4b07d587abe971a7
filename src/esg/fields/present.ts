/** A record's inputs as they are now. It is a copy, since the timeline may move while stored values are being read. */
import { addressOf, BUILTINS, type Version } from "../../core/state.ts";
import type { StepRecord } from "../record.ts";
import type { Outline } from "../regions.ts";
import type { Timeline } from "../timeline.ts";
import { type ComparisonBudget, Unsure } from "./unsure.ts";

const SLOTS_PER_SEGMENT = 100;

export class PresentInputs {
  readonly tokens: readonly string[];
  readonly situation: string;
  readonly outline: Outline;
  /** All the segments that the step could reach. */
  readonly versions: ReadonlyMap<string, Version>;
  /** The segments of the record's regions, which are as it saw them. */
  readonly inRegions: readonly Version[];

  constructor({ reads, regions = [], changes }: StepRecord, timeline: Timeline, budget: ComparisonBudget) {
    if (regions.some(([root, digest]) => timeline.region(root).digest !== digest))
      throw new Unsure("a change in a region, whose older versions are not listed");
    for (const [root] of regions) budget.spend(timeline.region(root).versions.size * SLOTS_PER_SEGMENT);
    this.inRegions = regions.flatMap(([root]) => [...timeline.region(root).versions.values()]);
    this.tokens = reads.map((read) => timeline.token(read));
    const roots = [
      BUILTINS,
      ...this.tokens.flatMap((token) => addressOf(token.slice(1))?.segment ?? []),
      ...changes.flatMap(({ born, segment }) => (born ? [] : segment)),
    ];
    const reached = timeline.closure(roots);
    if (reached.some(({ change }) => change.opaque))
      throw new Unsure("an opaque value, which a step counts as changing");
    this.versions = new Map(reached.map((version) => [version.change.segment, version]));
    this.situation = timeline.situation(reads);
    this.outline = timeline.outline(roots);
  }

  /** These segments, and all that they lead to. */
  closure(segments: Iterable<string>): Set<string> {
    const reached = new Set(segments);
    for (const segment of reached) for (const link of this.versions.get(segment)?.links ?? []) reached.add(link);
    return reached;
  }
}
