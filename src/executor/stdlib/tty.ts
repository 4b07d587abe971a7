/** A step's output is recorded, so it is never a terminal. */
export function isatty(): boolean {
  return false;
}
