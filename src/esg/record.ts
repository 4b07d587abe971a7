/** A record is one execution of a step: all that it depended on, and all that it did. */

import type { UnseenReads } from "../core/fields.ts";
import { hashOf } from "../core/hash.ts";
import type { StepError, StepStatus } from "../core/report.ts";
import type { Binding, ReadKind, SegmentChange } from "../core/state.ts";
import type { Cause } from "../core/trace.ts";
import type { Tape } from "../effects/types.ts";
import type { Outline } from "./regions.ts";

export type Read = readonly [name: string, view: ReadKind];

export interface StepRecord extends Outline {
  /** The hash of the source, a slash, and a hash of what tells this execution from the others of that source. */
  readonly id: string;
  readonly environment: string;
  readonly status: StepStatus;

  readonly reads: readonly Read[];
  /** For each entry of `reads`, the token that identifies what it saw. See `Timeline.token`. */
  readonly tokens: readonly string[];
  readonly unseenReads?: UnseenReads;
  /** One hash for the tokens and what they lead to, by which the record is looked up. */
  readonly situation: string;
  /**
   * Set for a step that was stopped, whose reads are unknown. It hashes all earlier results and the limits, and the
   * record is reused only if that hash is the same.
   */
  readonly after?: string;
  /** The limit on output, if the output was long enough for that to matter. */
  readonly outputChars?: number;
  readonly tape?: Tape;

  /** Null removes a binding. */
  readonly names: readonly (readonly [key: string, binding: Binding | null])[];
  readonly changes: readonly SegmentChange[];
  /** Both streams as text, cut at the limit on output. */
  readonly stdout: string;
  /**
   * The bytes that it wrote, unless they are just `stdout` on standard output. `lengths` divides them between
   * standard output and standard error, in turn.
   */
  readonly raw?: { readonly blob: string; readonly lengths: readonly number[] } | "too-long";
  readonly value?: string;
  readonly writes: readonly { name: string; preview: string }[];
  readonly error?: StepError;
  /** The offset of the `throw` that failed it. */
  readonly thrownAt?: number;
  /** The name that it was blocked on. */
  readonly needed?: string;
  /** Its callbacks went on working after its last statement. */
  readonly hasLateWork?: true;
  /** Where each of its functions starts. `moved` says that these are offsets in the source with its types stripped. */
  readonly sites: Readonly<Record<string, number>>;
  readonly moved?: boolean;

  readonly durationMs: number;
  /** The time spent on the step's own code and calls, without that for restoring and storing values. */
  readonly ownMs?: number;
  /** Why the step ran. Here `cause.step` is a step's key, because ids can change. */
  readonly cause: Cause;
}

export const codeOfRecord = (id: string): string => id.slice(0, id.indexOf("/"));

export type ChangeContent = Pick<SegmentChange, "text" | "blobs" | "bytes" | "strings" | "size">;

export const digestOf = ({ text, blobs, bytes, strings, size }: ChangeContent): string =>
  hashOf(JSON.stringify({ text, blobs, bytes, strings, size }));

export const hashOfChange = (parent: string | undefined, digest: string, links: readonly string[]): string =>
  hashOf(JSON.stringify([parent, digest, links]));
