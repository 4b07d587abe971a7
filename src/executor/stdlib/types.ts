/** `util.types`. The sandbox has one realm, so `instanceof` and an object's tag tell what Node asks the engine. */
import { host } from "./native.ts";

type Test = (value: unknown) => boolean;

const tagOf = (value: unknown): string => Object.prototype.toString.call(value).slice(8, -1);
const instanceOf =
  (Kind: CallableFunction | NewableFunction): Test =>
  (value) =>
    value instanceof Kind;
const tagged =
  (...tags: string[]): Test =>
  (value) =>
    Object(value) === value && tags.includes(tagOf(value));

const VIEWS = [
  "Int8",
  "Uint8",
  "Uint8Clamped",
  "Int16",
  "Uint16",
  "Int32",
  "Uint32",
  "Float16",
  "Float32",
  "Float64",
  "BigInt64",
  "BigUint64",
];

const types: Record<string, Test> = {
  ...Object.fromEntries(VIEWS.map((view) => [`is${view}Array`, tagged(`${view}Array`)])),
  isAnyArrayBuffer: tagged("ArrayBuffer", "SharedArrayBuffer"),
  isArgumentsObject: tagged("Arguments"),
  isArrayBuffer: instanceOf(ArrayBuffer),
  isArrayBufferView: (value) => ArrayBuffer.isView(value),
  isAsyncFunction: tagged("AsyncFunction", "AsyncGeneratorFunction"),
  isBigIntObject: tagged("BigInt"),
  isBooleanObject: tagged("Boolean"),
  isBoxedPrimitive: tagged("Number", "String", "Boolean", "BigInt", "Symbol"),
  isCryptoKey: tagged("CryptoKey"),
  isDataView: instanceOf(DataView),
  isDate: instanceOf(Date),
  isExternal: () => false,
  isGeneratorFunction: tagged("GeneratorFunction", "AsyncGeneratorFunction"),
  isGeneratorObject: tagged("Generator", "AsyncGenerator"),
  isKeyObject: tagged("KeyObject"),
  isMap: instanceOf(Map),
  isMapIterator: tagged("Map Iterator"),
  isModuleNamespaceObject: tagged("Module"),
  isNativeError: instanceOf(Error),
  isNumberObject: tagged("Number"),
  isPromise: instanceOf(Promise),
  isProxy: (value) => host.isProxy(value),
  isRegExp: instanceOf(RegExp),
  isSet: instanceOf(Set),
  isSetIterator: tagged("Set Iterator"),
  isSharedArrayBuffer: tagged("SharedArrayBuffer"),
  isStringObject: tagged("String"),
  isSymbolObject: tagged("Symbol"),
  isTypedArray: (value) => ArrayBuffer.isView(value) && !(value instanceof DataView),
  isWeakMap: instanceOf(WeakMap),
  isWeakSet: instanceOf(WeakSet),
};

export default types;
