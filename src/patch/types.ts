/** A proposed change to a program. Its edits are applied in order. */
export interface Patch {
  /** What it does, in one line. */
  description: string;
  edits: PatchEdit[];
}

/** `after` is the step to follow, or null to go first. */
export type PatchEdit =
  | { type: "set"; stepId: string; source: string }
  | { type: "move"; stepId: string; after: string | null }
  | { type: "insert"; stepId: string; source: string; after: string | null };
