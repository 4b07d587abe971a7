import { type Cipheriv, createCipheriv } from "node:crypto";
import type { Draws, RandomUse } from "../../core/calls.ts";
import type { HostQuestions } from "../protocol.ts";

type Seeds = HostQuestions["seeds"][1];

const BLOCK = 16;

/** One step's random bytes: as strong as their secret seeds, and the same for the same seeds. */
export class RandomStreams {
  readonly #askSeeds: () => Seeds;
  #seeds: Seeds | undefined;
  #usedSeed = false;
  #drawn = 0;
  #next = 0;
  #cipher: Cipheriv | undefined;
  /** How many bytes the current stretch of `draws` still holds. */
  #left = 0;

  /** It asks once, and only if the step takes a value. The last stretch of the draws must be endless. */
  constructor(askSeeds: () => Seeds) {
    this.#askSeeds = askSeeds;
  }

  get use(): RandomUse {
    return { usedSeed: this.#usedSeed, drawn: this.#drawn };
  }

  /** `Math.random` has a stream of its own, since its state can be worked out from its results. */
  hex(stream: "math" | "crypto", count: number): string {
    this.#seeds ??= this.#askSeeds();
    if (stream === "math") {
      this.#usedSeed = true;
      return openStream(this.#seeds.seed, 1, 0).update(Buffer.alloc(count)).toString("hex");
    }
    let hex = "";
    for (let wanted = count; wanted > 0; ) {
      if (this.#left === 0) {
        const [seed, offset, length] = this.#seeds.draws[this.#next++] as Draws[number];
        this.#cipher = openStream(seed, 2, offset);
        this.#left = length;
      }
      const size = Math.min(wanted, this.#left);
      hex += (this.#cipher as Cipheriv).update(Buffer.alloc(size)).toString("hex");
      this.#left -= size;
      wanted -= size;
    }
    this.#drawn += count;
    return hex;
  }
}

function openStream(seed: string, stream: number, offset: number): Cipheriv {
  const counter = Buffer.alloc(BLOCK).fill(stream, 0, 1);
  counter.writeUIntBE(Math.floor(offset / BLOCK), BLOCK - 6, 6);
  const cipher = createCipheriv("aes-256-ctr", Buffer.from(seed, "hex"), counter);
  cipher.update(Buffer.alloc(offset % BLOCK));
  return cipher;
}
