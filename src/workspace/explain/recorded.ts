/**
 * Embeds the recorded tool results, responses, clock readings and random numbers in a slice's script, so that it
 * computes the program's value without making any call.
 */
import { uneval } from "devalue";
import { EsgError } from "../../core/errors.ts";
import type { Tape } from "../../effects/types.ts";
import { decodeValue } from "../../effects/values.ts";
import { openAnswer } from "../../effects/wire.ts";
import { RandomStreams } from "../../executor/process/random.ts";
import type { Store } from "../../store/store.ts";

/**
 * Returns the argument for the script's `$replay`, or undefined if the step has no recorded input. The secret seed is
 * left out.
 */
export async function recordedAnswers(
  tape: Tape | undefined,
  store: Pick<Store, "readBlobs">,
): Promise<string | undefined> {
  const calls = tape?.calls.filter(({ kind }) => kind === "tool" || kind === "fetch") ?? [];
  const blobs = await store.readBlobs(calls.map(({ answer }) => answer));
  const answers = calls.map(({ kind, answer, latency }) => {
    const bytes = blobs.get(answer);
    if (!bytes)
      throw new EsgError("missing-blob", "A recorded answer is missing from the store. Run the program first.");
    const text = Buffer.from(bytes).toString();
    if (text.startsWith("E")) return `{ latency: ${latency}, error: ${uneval(JSON.parse(text.slice(1)))} }`;
    const value = kind === "tool" ? decodeValue(openAnswer(text) as string) : openAnswer(text);
    return `{ latency: ${latency}, value: ${toCode(value)} }`;
  });
  const seed = tape?.seed;
  const words = seed && new RandomStreams(() => ({ seed, draws: [] })).hex("math", 16).match(/.{8}/g);
  const fields = [
    words && `random: [${words.map((word) => `0x${word}`).join(", ")}]`,
    tape?.clock && `clock: [${tape.clock.join(", ")}]`,
    tape?.stopwatch && `stopwatch: [${tape.stopwatch.join(", ")}]`,
    answers.length > 0 && `answers: [\n  ${answers.join(",\n  ")},\n]`,
  ].filter(Boolean);
  return fields.length > 0 ? `{ ${fields.join(", ")} }` : undefined;
}

function toCode(value: unknown): string {
  return uneval(value, (each, js) => {
    if (Buffer.isBuffer(each)) return js`Buffer.from(${each.toString("base64")}, "base64")`;
    return each instanceof Error ? js`Object.assign(new Error(${each.message}), { name: ${each.name} })` : undefined;
  });
}

/** Its generator must be that of guest/realm/chance.ts. Guarded by test/workspace/explain/explain.test.ts. */
export const REPLAYING = `// Tools, fetch, the clock and Math.random give what they gave when the step ran. Nothing is sent anywhere.
const $replay = (() => {
  let [random, clock, stopwatch, answers, waiting, now] = [[], [], [], [], [], 0];
  const RealDate = Date;
  const read = (readings) => {
    if (readings[1] === 0 && readings.length > 2) readings.splice(0, 2);
    readings[1]--;
    return readings[0] ?? new RealDate().getTime();
  };
  Date.now = () => read(clock);
  performance.now = () => read(stopwatch);
  globalThis.Date = Date.prototype.constructor = new Proxy(RealDate, {
    apply: () => new RealDate(RealDate.now()).toString(),
    construct: (_, args, target) => Reflect.construct(RealDate, args.length > 0 ? args : [RealDate.now()], target),
  });
  const next = () => {
    const [a, b] = random;
    const [c, d, scaled] = [random[2] ^ a, random[3] ^ b, Math.imul(b, 5)];
    random = [a ^ d, b ^ c, c ^ (b << 9), (d << 11) | (d >>> 21)];
    return Math.imul((scaled << 7) | (scaled >>> 25), 9);
  };
  Math.random = () => ((next() >>> 5) * 2 ** 26 + (next() >>> 6)) / 2 ** 53;
  // Answers arrive in the recorded order. They take their recorded time only where a timer could tell.
  const deliver = () => {
    const first = waiting.sort((a, b) => a.due - b.due).shift();
    now = first.due;
    first.resolve();
  };
  const call = async () => {
    const { latency, value, error } = answers.shift();
    await new Promise((resolve) => {
      waiting.push({ due: now + latency, resolve });
      setTimeout(deliver, $timers ? latency / 1000 : 0);
    });
    if (!error) return value;
    const Kind = { TypeError, RangeError }[error.name] ?? Error;
    const thrown = Object.assign(new Kind(error.message), error.fields);
    throw thrown.name === error.name ? thrown : Object.assign(thrown, { name: error.name });
  };
  const toolsAt = (base) => new Proxy(base, { get: (_, name) => (name === "then" ? undefined : toolsAt(() => call())) });
  globalThis.tools = toolsAt({});
  globalThis.fetch = async () => {
    const { body, url, redirected, ...init } = await call();
    const response = new Response(body ? Buffer.from(body, "base64") : null, init);
    return Object.defineProperties(response, { url: { value: url }, redirected: { value: redirected } });
  };
  return (recorded) => void ({ random = [], clock = [], stopwatch = [], answers = [] } = recorded);
})();`;
