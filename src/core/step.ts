export interface Step {
  /** The name that people use: from the marker, or `step_N`. */
  readonly id: string;
  /** The code, with "\n" line ends and without its marker or trailing blank lines. */
  readonly source: string;
  /** The step's identity, which follows it through edits, renames and moves. Its results are stored under this. */
  readonly key: string;
}
