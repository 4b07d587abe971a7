/**
 * Stand-ins for the two prototypes of what `Intl.Segmenter` gives. All built-ins must be known when an isolate starts,
 * and V8's own can be reached only by segmenting a text, which makes ICU load tables for as long as the whole start takes.
 * No step ever sees V8's. Guarded by test/executor/segmenter.test.ts.
 */
import type { AnyFunction } from "../realm-api.ts";
import { apply, construct, define, defineProperty, getPrototypeOf, setPrototypeOf, wrap } from "./natives.ts";

export function replaceSegmentPrototypes(): Record<"segments" | "segmentIterator", object> {
  const iterator: typeof Symbol.iterator = Symbol.iterator;
  const { Segmenter } = Intl;
  const segment: AnyFunction = Segmenter.prototype.segment;
  let found: Record<"containing" | "iterate" | "next", AnyFunction> | undefined;
  const originals = (): NonNullable<typeof found> => {
    if (found) return found;
    const sample = apply(segment, construct(Segmenter, []), [""]) as Intl.Segments;
    found = { containing: sample.containing, iterate: sample[iterator], next: sample[iterator]().next };
    return found;
  };
  const under = (prototype: object, object: unknown): unknown => setPrototypeOf(object as object, prototype) && object;

  const segments = {};
  const segmentIterator: object = Object.create(getPrototypeOf(getPrototypeOf([].values())));
  const methods = {
    containing(index: unknown): unknown {
      return apply(originals().containing, this, [index]);
    },
    [iterator](): unknown {
      return under(segmentIterator, apply(originals().iterate, this, []));
    },
    next(): unknown {
      return apply(originals().next, this, []);
    },
  };
  define(segments, "containing", methods.containing);
  define(segments, iterator, methods[iterator]);
  define(segmentIterator, "next", methods.next);
  defineProperty(segmentIterator, Symbol.toStringTag, { value: "Segmenter String Iterator", configurable: true });
  wrap(Segmenter.prototype, "segment", (original, self, args) => under(segments, apply(original, self, args)));
  return { segments, segmentIterator };
}
