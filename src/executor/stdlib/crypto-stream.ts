/** Hashes, ciphers and signers are streams too. Few programs use them so, and one becomes a stream only when it is. */

const STREAM_MEMBERS = [
  ..."on once off emit addListener prependListener removeListener listenerCount destroy".split(" "),
  ..."write end cork writable _writableState read pipe setEncoding resume toArray readable _readableState".split(" "),
  Symbol.asyncIterator,
];

/** What a subclass does with each chunk, and at the end. What either returns is passed on. */
export const TAKE = Symbol("take");
export const FINISH = Symbol("finish");

type Done = (error?: unknown, output?: unknown) => void;

function pass(work: () => unknown, done: Done): void {
  let output: unknown;
  try {
    output = work();
  } catch (error) {
    done(error);
    return;
  }
  done(null, ArrayBuffer.isView(output) ? output : undefined);
}

/** A subclass keeps its state in properties: the heap cannot store private fields once their object's prototype changes. */
export abstract class LazyTransform {
  abstract [TAKE](chunk: Buffer): unknown;
  abstract [FINISH](): unknown;
}

function becomeStream(self: LazyTransform): LazyTransform {
  const { Transform } = require("node:stream");
  const prototype = Object.create(Transform.prototype);
  for (let own = Object.getPrototypeOf(self); own !== LazyTransform.prototype; own = Object.getPrototypeOf(own)) {
    for (const key of Reflect.ownKeys(own))
      if (!Object.hasOwn(prototype, key))
        Object.defineProperty(prototype, key, Object.getOwnPropertyDescriptor(own, key) as PropertyDescriptor);
  }
  Transform.call(Object.setPrototypeOf(self, prototype), {
    transform: (chunk: Buffer, _encoding: string, done: Done): void => pass(() => self[TAKE](chunk), done),
    flush: (done: Done): void => pass(() => self[FINISH](), done),
  });
  return self;
}

for (const member of STREAM_MEMBERS) {
  Object.defineProperty(LazyTransform.prototype, member, {
    get(this: LazyTransform): unknown {
      // Whatever walks the prototypes themselves must not turn one of those into a stream.
      return Object.hasOwn(this, "constructor") ? undefined : Reflect.get(becomeStream(this), member);
    },
    configurable: true,
  });
}
