/** Text that is decided after the code that follows it has been walked. */
export interface Hole {
  text: string;
  /** The source offset that this text stands for. */
  readonly origin: number;
  /** Copied from the source, so offsets inside it map one to one. */
  readonly copied: boolean;
  /** Its offset in the compiled text, once that is finished. */
  at: number;
}

const WORD = /[\w$]/;

/** Writes the compiled text in one left-to-right pass over the source, and remembers where each piece came from. */
export class Emitter {
  readonly #source: string;
  readonly #pieces: Hole[] = [];
  #position = 0;

  constructor(source: string) {
    this.#source = source;
  }

  /** Copies the source up to `offset`, then adds `text`. */
  insert(offset: number, text = "", origin = offset): Hole {
    if (offset > this.#position) {
      this.#pieces.push({
        text: this.#source.slice(this.#position, offset),
        origin: this.#position,
        copied: true,
        at: 0,
      });
      this.#position = offset;
    }
    const hole = { text, origin, copied: false, at: 0 };
    this.#pieces.push(hole);
    return hole;
  }

  replace(start: number, end: number, text: string): void {
    this.insert(start, text);
    this.#position = end;
  }

  finish(): { script: string; map: OffsetMap } {
    this.insert(this.#source.length);
    const pieces = this.#pieces.filter((piece) => piece.text !== "");
    const map = new Int32Array(pieces.length * 3);
    let offset = 0;
    pieces.forEach((piece, index) => {
      // `return{…}` must not become `return$esg…`.
      if (!piece.copied && WORD.test(piece.text[0] ?? "") && WORD.test(pieces[index - 1]?.text.at(-1) ?? ""))
        piece.text = ` ${piece.text}`;
      map[index * 3] = offset;
      map[index * 3 + 1] = piece.origin;
      map[index * 3 + 2] = Number(piece.copied);
      offset += piece.text.length;
    });
    offset = 0;
    for (const piece of this.#pieces) {
      piece.at = offset;
      offset += piece.text.length;
    }
    return { script: pieces.map((piece) => piece.text).join(""), map };
  }
}

/** Triples of compiled offset, source offset and whether the piece was copied. */
export type OffsetMap = Int32Array;

export function findSourceOffset(map: OffsetMap, compiled: number): number {
  let at = map.length - 3;
  while (at > 0 && (map[at] as number) > compiled) at -= 3;
  const [start = 0, origin = 0, copied] = map.subarray(at, at + 3);
  return copied ? origin + compiled - start : origin;
}
