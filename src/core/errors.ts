/**
 * Thrown when esg cannot do what was asked. The message says what happened and what to try.
 * Failing step code is a result, never one of these.
 */
export class EsgError extends Error {
  override readonly name: string = "EsgError";
  /** A stable kebab-case word for programs to match on, such as "unknown-step". */
  readonly code: string;

  constructor(code: string, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
