/** All that a step may touch when it runs: what its text names, and what the functions in those values name in turn. */
import { addressOf, BUILTINS, type Version } from "../../core/state.ts";
import type { Step } from "../../core/step.ts";
import type { Outlook } from "../../effects/types.ts";
import type { Timeline } from "../../esg/timeline.ts";
import type { Store } from "../../store/store.ts";
import { type Ability, abilitiesOfGlobal, abilitiesOfModule, isProcessModule } from "./abilities.ts";
import { findStoredCode } from "./stored-code.ts";
import { type CodeSummary, type NameMention, summarizeStep } from "./summary.ts";

export interface StepReach {
  /** The names that it may use or bind, and those that it may bind. */
  readonly names: Set<string>;
  readonly binds: Set<string>;
  /** The segments that it may use, apart from those of the standard library, which nearly every step shares. */
  readonly segments: Set<string>;
  /** Those that it can be seen to change. With `mayMutate` it may change any of them. */
  readonly mutated: Set<string>;
  mayMutate: boolean;
  /** The names that it can be seen to change and that no step has bound: built-ins, or names yet to come. */
  readonly mutatedUnbound: Set<string>;
  isOpen: boolean;
  readonly abilities: Set<Ability>;
  /** It has a loop or calls a function, so it may take long. */
  mayBeSlow: boolean;
  loopDepth: number;
  /** All that a sandbox may have to load for it. */
  readonly versions: Version[];
}

const moduleOf = (segment: string): string | undefined => /^@module:(.*?)#[^#]*#\d+$/.exec(segment)?.[1];
const isLibrary = (segment: string): boolean => /^@module:(?:node|esg):/.test(segment);
/** Stands among the segments for `process.env` and `process.argv`, the values of the library that programs do change. */
const PROCESS_STATE = "@process";

export async function findReach(step: Step, timeline: Timeline, outlook: Outlook, store: Store): Promise<StepReach> {
  const reach: StepReach = {
    ...{ names: new Set(), binds: new Set(), segments: new Set(), mutated: new Set(), mutatedUnbound: new Set() },
    ...{ abilities: new Set(), versions: [], mayMutate: false, isOpen: false, mayBeSlow: false, loopDepth: 0 },
  };
  const codes = new Set([summarizeStep(step)]);
  /** The segments that steps made. A module's own functions are not looked at. */
  const values = new Set([BUILTINS]);
  const roots = new Set([BUILTINS]);
  const segmentOf = (name: string): string | undefined => addressOf(timeline.bound(name)?.binding)?.segment;
  const enable = (abilities: readonly Ability[]): void => {
    for (const ability of abilities) reach.abilities.add(ability);
    reach.mayMutate ||= abilities.includes("unknown");
    reach.mayBeSlow ||= abilities.includes("unknown");
  };
  const followSegment = (segment: string, mention?: NameMention): void => {
    const module = moduleOf(segment);
    if (module === undefined) values.add(segment);
    else enable(abilitiesOfModule(module, outlook, mention));
    if (module !== undefined && isProcessModule(module)) reach.segments.add(PROCESS_STATE);
    // An instance of a library's class, such as an emitter, has methods that change it.
    reach.mayMutate ||= module !== undefined && module !== "node:url" && !mention;
  };
  const followCode = (code: CodeSummary): void => {
    for (const name of code.binds) {
      reach.names.add(name);
      reach.binds.add(name);
    }
    for (const specifier of code.imports) enable(abilitiesOfModule(specifier, outlook));
    for (const mention of code.mentions) {
      const segment = segmentOf(mention.name);
      reach.names.add(mention.name);
      if (mention.name === "process") reach.segments.add(PROCESS_STATE);
      if (!timeline.bound(mention.name)) enable(abilitiesOfGlobal(mention, outlook));
      const isOwn = segment !== undefined || code.binds.has(mention.name);
      reach.mayBeSlow ||= isOwn && mention.call !== undefined && mention.path.length === 0;
      if (segment === undefined) continue;
      roots.add(segment);
      followSegment(segment, mention);
    }
    for (const name of code.mutated) {
      if (!timeline.bound(name)) reach.mutatedUnbound.add(name);
      for (const { change } of timeline.reach([name, "value"]))
        if (!isLibrary(change.segment)) reach.mutated.add(change.segment);
    }
    reach.mayMutate ||= code.mayMutate;
    reach.isOpen ||= code.isOpen;
    reach.mayBeSlow ||= code.loopDepth > 0;
    reach.loopDepth = Math.max(reach.loopDepth, code.loopDepth);
  };

  const followed = new Set<CodeSummary | string>();
  for (let count = -1; count < followed.size; ) {
    count = followed.size;
    for (const code of codes) if (followed.size < followed.add(code).size) followCode(code);
    for (const segment of values) {
      if (followed.size === followed.add(segment).size) continue;
      const last = timeline.version(segment);
      for (const link of last?.links ?? []) followSegment(link);
      // Nothing can be told of a value that cannot be stored.
      reach.isOpen ||= last?.change.opaque !== undefined;
      for (let version = last; version; version = version.parent) {
        const { functions, modules } = await findStoredCode(version.change, store);
        for (const code of functions) codes.add(code);
        for (const id of modules) enable(abilitiesOfModule(id, outlook));
      }
    }
  }
  for (const version of timeline.closure(roots)) {
    const { segment } = version.change;
    reach.versions.push(version);
    if (segment !== BUILTINS && !isLibrary(segment)) reach.segments.add(segment);
  }
  return reach;
}
