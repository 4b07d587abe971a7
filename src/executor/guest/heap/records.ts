/** Reads plain records, which share a shape where they have the same prototype and keys. */
import { lineages } from "./classify.ts";
import { hasSymbols } from "./keys.ts";
import { Shape, type Slots } from "./slots.ts";

const RECENT_SHAPES = 16;
type Properties = Record<PropertyKey, unknown>;

class RecordReader {
  /** The most recently used comes first. */
  #recent: Shape[] = [];
  #inheritsNothing = false;

  /** Called before each look at the heap. The shapes of plain objects are kept: rows that many steps add then share one, and are quicker to compare. */
  forgetShapes(): void {
    const { objectPrototype } = lineages;
    this.#recent = this.#recent.filter(({ prototype }) => prototype === objectPrototype);
    this.#inheritsNothing = Object.keys(objectPrototype).length === 0;
  }

  read(object: object, prototype: object | null, keys: PropertyKey[]): Slots {
    const slots = new Array<unknown>(keys.length + 1);
    slots[0] = this.#shapeOf(prototype, keys);
    for (let index = 0; index < keys.length; index++) slots[index + 1] = (object as Properties)[keys[index] as string];
    return slots;
  }

  /**
   * The quick way for an object of which nothing is noted, if it is a plain one with the same keys as the last record.
   * Of the hidden keys that the language gives such objects by itself, only these two are not symbols.
   */
  readLikeLast(object: object): Slots | undefined {
    const shape = this.#recent[0];
    if (
      !this.#inheritsNothing ||
      shape?.prototype !== lineages.objectPrototype ||
      Reflect.getPrototypeOf(object) !== lineages.objectPrototype
    )
      return undefined;
    const { keys } = shape;
    const slots = new Array<unknown>(keys.length + 1);
    let count = 0;
    for (const key in object) {
      if (key !== keys[count]) return undefined;
      slots[++count] = (object as Properties)[key];
    }
    if (count !== keys.length || count === 0 || Object.hasOwn(object, "constructor") || Object.hasOwn(object, "callee"))
      return undefined;
    slots[0] = shape;
    return hasSymbols(object) ? undefined : slots;
  }

  #shapeOf(prototype: object | null, keys: PropertyKey[]): Shape {
    const recent = this.#recent;
    for (let index = 0; index < recent.length; index++) {
      const shape = recent[index] as Shape;
      if (!shape.matches(prototype, keys)) continue;
      [recent[0], recent[index]] = [shape, recent[0] as Shape];
      return shape;
    }
    const shape = new Shape(prototype, keys as string[]);
    if (recent.unshift(shape) > RECENT_SHAPES) recent.pop();
    return shape;
  }
}

export const records = new RecordReader();
