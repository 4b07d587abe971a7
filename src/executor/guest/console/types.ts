/**
 * Node's util.types, for the objects of another context, where `instanceof` says nothing.
 *
 * A built-in method that refuses other receivers is the proof of a type. A refusal costs an exception,
 * so it is asked for only where the prototype chain suggests the type, or has been cut.
 */

const { getPrototypeOf, getOwnPropertyDescriptor } = Object;

function constructorOf(prototype: object): { name: unknown } | undefined {
  const found: unknown = getOwnPropertyDescriptor(prototype, "constructor")?.value;
  return typeof found === "function" ? found : undefined;
}

function isNative(value: unknown): boolean {
  return Function.prototype.toString.call(value).endsWith("{ [native code] }");
}

export function isBuiltIn(value: unknown, name: string): boolean {
  return typeof value === "function" && value.name === name && isNative(value);
}

/** Whether `prototype` is that of the built-in class `name`, in any context. */
export function isPrototypeOfBuiltIn(prototype: object, name: string): boolean {
  return isBuiltIn(constructorOf(prototype), name);
}

function inherits(value: object, matches: (prototype: object) => boolean): boolean {
  for (let prototype = getPrototypeOf(value); prototype !== null; prototype = getPrototypeOf(prototype)) {
    if (matches(prototype)) return true;
  }
  return false;
}

function mayBe(value: object, name: string): boolean {
  let last: unknown;
  const suggested = inherits(value, (prototype) => {
    last = constructorOf(prototype)?.name;
    return last === name;
  });
  return suggested || last !== "Object";
}

function provenBy(type: { name: string; prototype: object }, member: string): (value: object) => boolean {
  const descriptor = getOwnPropertyDescriptor(type.prototype, member);
  const proof = descriptor?.get ?? descriptor?.value;
  return (value) => {
    if (!mayBe(value, type.name)) return false;
    try {
      proof.call(value);
      return true;
    } catch {
      return false;
    }
  };
}

function ownTag(value: object | null): unknown {
  return value && getOwnPropertyDescriptor(value, Symbol.toStringTag)?.value;
}

/** A bound function has its target's prototype, but is an ordinary function. */
function isFunctionOf(value: object, ...tags: unknown[]): boolean {
  return inherits(value, (prototype) => tags.includes(ownTag(prototype))) && !isNative(value);
}

const typedArrayName = getOwnPropertyDescriptor(getPrototypeOf(Uint8Array.prototype), Symbol.toStringTag)?.get;
const isArrayBuffer = provenBy(ArrayBuffer, "byteLength");
const isSharedArrayBuffer = provenBy(SharedArrayBuffer, "byteLength");
const boxed = {
  isNumberObject: provenBy(Number, "valueOf"),
  isStringObject: provenBy(String, "valueOf"),
  isBooleanObject: provenBy(Boolean, "valueOf"),
  isBigIntObject: provenBy(BigInt, "valueOf"),
  isSymbolObject: provenBy(Symbol, "valueOf"),
};

export const types = {
  ...boxed,
  isBoxedPrimitive: (value: object): boolean => Object.values(boxed).some((is) => is(value)),
  isMap: provenBy(Map, "size"),
  isSet: provenBy(Set, "size"),
  isWeakMap: provenBy(WeakMap, "has"),
  isWeakSet: provenBy(WeakSet, "has"),
  isDate: provenBy(Date, "getTime"),
  isRegExp: provenBy(RegExp, "source"),
  isDataView: provenBy(DataView, "buffer"),
  isArrayBuffer,
  isAnyArrayBuffer: (value: object): boolean => isArrayBuffer(value) || isSharedArrayBuffer(value),
  isTypedArray: (value: object): boolean => typedArrayName?.call(value) !== undefined,
  isNativeError: Error.isError,
  isError: (value: unknown): boolean =>
    Error.isError(value) ||
    (Object(value) === value && inherits(value as object, (prototype) => isPrototypeOfBuiltIn(prototype, "Error"))),
  // These have no method that leaves them as they were.
  isPromise: (value: object): boolean => inherits(value, (prototype) => isPrototypeOfBuiltIn(prototype, "Promise")),
  isMapIterator: (value: object): boolean => ownTag(getPrototypeOf(value)) === "Map Iterator",
  isSetIterator: (value: object): boolean => ownTag(getPrototypeOf(value)) === "Set Iterator",
  isAsyncFunction: (value: object): boolean => isFunctionOf(value, "AsyncFunction", "AsyncGeneratorFunction"),
  isGeneratorFunction: (value: object): boolean => isFunctionOf(value, "GeneratorFunction", "AsyncGeneratorFunction"),
  isArgumentsObject: (value: object): boolean =>
    !(Symbol.toStringTag in value) && Object.prototype.toString.call(value) === "[object Arguments]",
  isModuleNamespaceObject: (value: object): boolean => getPrototypeOf(value) === null && ownTag(value) === "Module",
  isExternal: (): boolean => false,
};
