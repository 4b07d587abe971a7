/** The program's state, as the host knows it: names bound to values, and values held in versioned segments. */
import { SegmentLinks } from "./links.ts";

export const WRITABLE = 1;
export const ENUMERABLE = 2;
export const CONFIGURABLE = 4;
/** The value is an object that holds `get` and `set`. */
export const ACCESSOR = 8;
/** The property is a step's own `var` or function, which modules do not see. */
export const DECLARED = 16;
export const ORDINARY = WRITABLE | ENUMERABLE | CONFIGURABLE;

/**
 * What a name is bound to, as text, so that equal bindings are equal strings:
 * `FLAGS=JSON` for a small primitive, `FLAGS@INDEX@SEGMENT` for an object, or `DELETED`.
 */
export type Binding = string;
/** Hides a built-in that a step deleted. */
export const DELETED: Binding = "-";

export const flagsOf = (binding: Binding): number => Number.parseInt(binding, 10);

export function addressOf(binding: Binding | undefined): { segment: string; index: number } | undefined {
  const match = /^\d+@(\d+)@(.*)$/s.exec(binding ?? "");
  return match ? { index: Number(match[1]), segment: match[2] as string } : undefined;
}

/** A name has two layers: `let`, `const` and `class` under the name itself, and the global object's property under this key. */
export const propertyKey = (name: string): string => `.${name}`;
/** What modules see on the global object is kept under this key: the property, as it would be without any `var` or function. */
export const sharedKey = (name: string): string => `@shared:${name}`;
export const nameOfKey = (key: string): string => key.replace(/^(?:\.|@shared:)/, "");
/** Modules and the console's counters are kept under names that step code cannot write. */
export const isHidden = (name: string): boolean => name.startsWith("@");

/**
 * How a step looked at a name, which is all that it then depends on:
 * the variable's `value`; its `kind`; its kind for an `assign`, where absent and ordinary are alike;
 * the global object's `property`, or that `property-kind`; the property as it is `shared` with modules; or the list of all its `keys`.
 */
export type ReadKind = "value" | "kind" | "assign" | "property" | "property-kind" | "shared" | "keys";

/** The segment that holds the language's own objects. Every step reaches it. */
export const BUILTINS = "builtins";

/** What one step did to one segment. The segment's content is the sum of its changes. */
export interface SegmentChange {
  readonly segment: string;
  /** Names the segment's whole content after this change. */
  readonly hash: string;
  /** The hash of the version that it changed. */
  readonly parent?: string;
  /** The step made the segment. */
  readonly born?: true;
  /** The other segments that the change refers to. An opaque one may refer to any that its step reached. */
  readonly links: readonly string[];
  /** Small content is kept here, and the rest in blobs. */
  readonly text?: readonly string[];
  readonly blobs?: readonly string[];
  readonly bytes?: string;
  /** The blobs of its long strings, each as JSON. */
  readonly strings?: readonly string[];
  readonly size: number;
  /** What in the segment cannot be stored. It then has no content, and is rebuilt by running its steps. */
  readonly opaque?: string;
}

/** A segment as it stands after some step. */
export interface Version {
  readonly change: SegmentChange;
  readonly parent: Version | undefined;
  readonly depth: number;
  /** Those of all its changes, as members are never removed. */
  readonly links: SegmentLinks;
  /** The position, among the applied results, of the one that made this version. */
  readonly madeAt: number;
}

export const PRISTINE_BUILTINS: Version = {
  change: { segment: BUILTINS, hash: "", links: [], size: 0 },
  parent: undefined,
  depth: 0,
  links: SegmentLinks.NONE,
  madeAt: -1,
};

export const blobsOfChange = ({ blobs = [], strings = [], bytes }: SegmentChange): string[] => [
  ...blobs,
  ...strings,
  ...(bytes ? [bytes] : []),
];
