export interface Step {
  /** The name that people use: from the marker, or `step_N`. */
  readonly id: string;
  /** The code, with "\n" line ends and without its marker or trailing blank lines. */
  readonly source: string;
  /** The step's identity, which follows it through edits, renames and moves. Its results are stored under this. */
  readonly key: string;
  /** It is part of a split script, where Node would start the next statement without waiting for this one's callbacks. */
  readonly isStatement?: true;
}
