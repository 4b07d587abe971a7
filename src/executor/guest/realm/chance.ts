/** The clock and random numbers, which are recorded, so that a step can be given the same values again. */
import type { AnyFunction, KernelApi } from "../realm-api.ts";
import { apply, construct, define, native, realGlobal, replaceConstructor } from "./natives.ts";

export function installClock({ now: read }: KernelApi): void {
  const NativeDate = native.Date;
  const toText = NativeDate.prototype.toString;
  const wrapper = function (...args: unknown[]): unknown {
    if (!new.target) return apply(toText, new NativeDate(read()), []);
    if (new.target === wrapper && args.length === 1) return new NativeDate(args[0] as number);
    return construct(NativeDate, args.length === 0 ? [read()] : args, new.target);
  };
  replaceConstructor(realGlobal, NativeDate as unknown as AnyFunction, wrapper);
  const now = (): number => read();
  define(wrapper, "now", now);
}

/** xoshiro128**, kept in this realm so that V8 can inline it. Returns what makes it take the next step's seed. */
export function installRandom(kernel: KernelApi): () => void {
  const { imul } = Math;
  const { parseInt: parse } = native;
  const { slice } = String.prototype;
  const state = new Int32Array(5);
  const SEEDED = 4;
  const next = (): number => {
    const a = state[0] as number;
    const b = state[1] as number;
    const c = (state[2] as number) ^ a;
    const d = (state[3] as number) ^ b;
    const scaled = imul(b, 5);
    state[0] = a ^ d;
    state[1] = b ^ c;
    state[2] = c ^ (b << 9);
    state[3] = (d << 11) | (d >>> 21);
    return imul((scaled << 7) | (scaled >>> 25), 9);
  };
  const seed = (): void => {
    const hex = kernel.randomHex("math", 16);
    for (let word = 0; word < 4; word++) state[word] = parse(apply(slice, hex, [word * 8, word * 8 + 8]), 16);
    state[SEEDED] = 1;
  };
  const random = (): number => {
    if (state[SEEDED] === 0) seed();
    return ((next() >>> 5) * 2 ** 26 + (next() >>> 6)) / 2 ** 53;
  };
  define(Math, "random", random);
  return (): void => {
    state[SEEDED] = 0;
  };
}
