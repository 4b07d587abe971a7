/** The names that have a code from before the standard stopped giving them out. */
const CODES: Readonly<Record<string, number>> = {
  IndexSizeError: 1,
  HierarchyRequestError: 3,
  WrongDocumentError: 4,
  InvalidCharacterError: 5,
  NoModificationAllowedError: 7,
  NotFoundError: 8,
  NotSupportedError: 9,
  InUseAttributeError: 10,
  InvalidStateError: 11,
  SyntaxError: 12,
  InvalidModificationError: 13,
  NamespaceError: 14,
  InvalidAccessError: 15,
  TypeMismatchError: 17,
  SecurityError: 18,
  NetworkError: 19,
  AbortError: 20,
  URLMismatchError: 21,
  QuotaExceededError: 22,
  TimeoutError: 23,
  InvalidNodeTypeError: 24,
  DataCloneError: 25,
};

export class DOMException extends Error {
  constructor(message: unknown = "", options: string | { name?: string; cause?: unknown } = "Error") {
    super(`${message}`, typeof options === "object" ? options : undefined);
    const name = `${typeof options === "object" ? (options.name ?? "Error") : options}`;
    Object.defineProperty(this, "name", { value: name, writable: true, configurable: true });
    if (typeof this.stack === "string") this.stack = this.stack.replace(/^Error/, () => name);
  }

  get code(): number {
    return Object.hasOwn(CODES, this.name) ? (CODES[this.name] as number) : 0;
  }

  get [Symbol.toStringTag](): string {
    return "DOMException";
  }
}
