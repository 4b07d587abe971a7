import { type Cipheriv, createCipheriv } from "node:crypto";

/** One step's random bytes: as strong as its secret seed, and the same whenever it runs again. */
export class RandomStreams {
  readonly #seed: string;
  readonly #streams = new Map<string, Cipheriv>();

  constructor(seed: string) {
    this.#seed = seed;
  }

  get used(): boolean {
    return this.#streams.size > 0;
  }

  /** `Math.random` has a stream of its own, since its state can be worked out from its results. */
  hex(stream: "math" | "crypto", count: number): string {
    let cipher = this.#streams.get(stream);
    if (!cipher) {
      const start = Buffer.alloc(16).fill(stream === "math" ? 1 : 2, 0, 1);
      cipher = createCipheriv("aes-256-ctr", Buffer.from(this.#seed, "hex"), start);
      this.#streams.set(stream, cipher);
    }
    return cipher.update(Buffer.alloc(count)).toString("hex");
  }
}
