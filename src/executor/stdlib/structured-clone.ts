/** Written here because a clone made by the host would lose the identity of what it shares, and must be copied twice. */
import { host } from "./native.ts";

type Fill = () => void;

function refuse(value: unknown): never {
  const shown =
    typeof value === "object"
      ? `#<${value?.constructor?.name}>`
      : typeof value === "function"
        ? String(value)
        : host.inspect(value);
  throw new DOMException(`${shown} could not be cloned.`, "DataCloneError");
}

class Cloner {
  readonly #copies = new Map<object, object>();
  /** Objects are filled in turn, not by recursion, so a long list cannot overflow the stack. */
  readonly #unfilled: Fill[] = [];

  cloneAll(value: unknown): unknown {
    const copy = this.#clone(value);
    for (const fill of this.#unfilled) fill();
    return copy;
  }

  #clone(value: unknown): unknown {
    if (typeof value === "function" || typeof value === "symbol") refuse(value);
    if (typeof value !== "object" || value === null) return value;
    let copy = this.#copies.get(value);
    if (!copy) {
      copy =
        (Object.getPrototypeOf(value) !== Object.prototype && this.#cloneBuiltin(value)) || this.#cloneFields(value);
      this.#copies.set(value, copy);
    }
    return copy;
  }

  #cloneFields(value: object): object {
    const copy = (Array.isArray(value) ? new Array(value.length) : {}) as Record<string, unknown>;
    this.#unfilled.push(() => {
      for (const key of Object.keys(value)) {
        const field = this.#clone(value[key as keyof object]);
        if (key !== "__proto__") copy[key] = field;
        else Object.defineProperty(copy, key, { value: field, writable: true, enumerable: true, configurable: true });
      }
    });
    return copy;
  }

  #cloneBuiltin(value: object): object | undefined {
    if (Array.isArray(value)) return undefined;
    if (value instanceof Date) return new Date(value.getTime());
    if (value instanceof RegExp) return new RegExp(value.source, value.flags);
    if (value instanceof ArrayBuffer) return cloneBuffer(value);
    if (value instanceof Error) return this.#cloneError(value);
    if (ArrayBuffer.isView(value)) {
      const View = globalThis[(value as Uint8Array)[Symbol.toStringTag]];
      const length = value instanceof DataView ? value.byteLength : (value as Uint8Array).length;
      return new View(this.#clone(value.buffer) as ArrayBuffer, value.byteOffset, length);
    }
    if (value instanceof Map) {
      const copy = new Map();
      this.#unfilled.push(() => {
        for (const [key, entry] of value) copy.set(this.#clone(key), this.#clone(entry));
      });
      return copy;
    }
    if (value instanceof Set) {
      const copy = new Set();
      this.#unfilled.push(() => {
        for (const member of value) copy.add(this.#clone(member));
      });
      return copy;
    }
    if ([Number, String, Boolean, BigInt].some((Box) => value instanceof Box)) return Object(value.valueOf());
    const tag = Object.prototype.toString.call(value).slice(8, -1);
    if (/^(Promise|Weak(Map|Set|Ref)|Symbol|URL(SearchParams)?|(Async)?Generator|.* Iterator|Intl\..*)$/.test(tag))
      refuse(value);
    return undefined;
  }

  #cloneError(error: Error): Error {
    const Kind = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError].find(
      ({ name }) => name === error.name,
    );
    const isDom = Object.prototype.toString.call(error) === "[object DOMException]";
    const message = Object.hasOwn(error, "message") ? error.message : undefined;
    const options = Object.hasOwn(error, "cause") ? { cause: undefined } : undefined;
    const copy = isDom ? new DOMException(error.message, error.name) : new (Kind ?? Error)(message, options);
    copy.stack = error.stack;
    if (options && !isDom) this.#unfilled.push(() => Object.assign(copy, { cause: this.#clone(error.cause) }));
    return copy;
  }
}

function cloneBuffer(buffer: ArrayBuffer): ArrayBuffer {
  if (buffer.detached) throw new DOMException("An ArrayBuffer is detached and could not be cloned", "DataCloneError");
  const copy = new ArrayBuffer(
    buffer.byteLength,
    buffer.resizable ? { maxByteLength: buffer.maxByteLength } : undefined,
  );
  new Uint8Array(copy).set(new Uint8Array(buffer));
  return copy;
}

export function structuredClone(value: unknown, options?: { transfer?: Iterable<unknown> }): unknown {
  const transferred = [...(options?.transfer ?? [])];
  if (!transferred.every((buffer) => buffer instanceof ArrayBuffer)) {
    throw new DOMException("Found invalid object in transferList.", "DataCloneError");
  }
  const copy = new Cloner().cloneAll(value);
  for (const buffer of transferred) buffer.transfer(0);
  return copy;
}
