/**
 * Which promises step code has awaited or given a callback. Printing a promise takes a callback too, after which V8
 * no longer reports its rejection as unhandled, so the kernel must tell for itself.
 */
import { apply, native } from "./natives.ts";

const isAbove = native.Object.prototype.isPrototypeOf;
const { isExtensible } = native.Object;
const { prototype } = native.Promise;

class Returning {
  constructor(object: object) {
    // biome-ignore lint/correctness/noConstructorReturn: this is how a subclass puts its private field on another object
    return object;
  }
}

/** A private field is invisible to step code, and costs an `await` much less than an entry in a `WeakSet`. */
class Handled extends Returning {
  readonly #isHandled = true;
  static has(promise: object): boolean {
    return #isHandled in promise;
  }
}

export const isHandled: (promise: object) => boolean = Handled.has;

export function noteHandled(value: unknown): void {
  if (apply(isAbove, prototype, [value]) && !isHandled(value as object) && isExtensible(value))
    new Handled(value as object);
}
