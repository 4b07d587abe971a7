/**
 * The segments that one version of a segment links to, in the order in which they were added. Later versions share the
 * list of earlier ones, so a segment that gains a link in every step does not cost a copy for each.
 */
export class SegmentLinks implements Iterable<string> {
  static readonly NONE = new SegmentLinks([], new Map(), 0);
  readonly #list: string[];
  readonly #positions: Map<string, number>;
  readonly length: number;

  private constructor(list: string[], positions: Map<string, number>, length: number) {
    this.#list = list;
    this.#positions = positions;
    this.length = length;
  }

  /** These links, followed by those of `added` that are new. */
  with(added: readonly string[]): SegmentLinks {
    let [list, positions, length] = [this.#list, this.#positions, this.length];
    for (const link of added) {
      if ((positions.get(link) ?? length) < length) continue;
      // The list goes on in another way for a version that has been undone, or it is the one that all segments start from.
      if (length === 0 || (length < list.length && list[length] !== link)) {
        list = list.slice(0, length);
        positions = new Map(list.map((id, at) => [id, at]));
      }
      positions.set(link, length);
      list[length++] = link;
    }
    return length === this.length ? this : new SegmentLinks(list, positions, length);
  }

  slice(start: number): string[] {
    return this.#list.slice(start, this.length);
  }

  *[Symbol.iterator](): Iterator<string> {
    for (let at = 0; at < this.length; at++) yield this.#list[at] as string;
  }
}
