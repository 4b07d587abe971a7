/** A clean run in plain Node. A failed step is rolled back by running the others again without it. */
import { Readable, Transform } from "node:stream";
import { createContext, runInContext } from "node:vm";
import { getWrites } from "../../src/index.ts";

function newRealm({ input, price }) {
  const files = new Map([["in.txt", input]]);
  let stdout = "";
  let metBlock = false;
  const uncaught = Promise.withResolvers();
  const context = createContext({
    console: { log: (...values) => (stdout += `${values.map(String).join(" ")}\n`) },
    setTimeout: (callback) => new Promise(setImmediate).then(callback).catch(uncaught.reject),
    Readable,
    Transform,
    ReadableStream,
    tools: { double: async (n) => n * 2, price: async () => price },
    fs: {
      readFileSync: (path) => files.get(path),
      existsSync: (path) => files.has(path),
      writeFileSync: (path, text) => void files.set(path, text),
      appendFileSync: (path, text) => void files.set(path, (files.get(path) ?? "") + text),
    },
  });
  return {
    async run(step) {
      stdout = "";
      try {
        await Promise.race([runInContext(`(async () => {\n${step.plain}\n})()`, context), uncaught.promise]);
      } catch (error) {
        return { error: metBlock ? "blocked" : error.name };
      }
      return metBlock ? { error: "blocked" } : { stdout, output: files.get("out.txt") };
    },
    block(step) {
      for (const name of getWrites(step.esg)) {
        const get = () => {
          metBlock = true;
          throw new Error("blocked");
        };
        const set = (value) => Object.defineProperty(context, name, { value, writable: true, configurable: true });
        Object.defineProperty(context, name, { get, set, configurable: true });
      }
    },
  };
}

export async function runClean(steps, world) {
  const results = [];
  let realm = newRealm(world);
  for (const step of steps) {
    results.push(await realm.run(step));
    if (!results.at(-1).error) continue;
    realm = newRealm(world);
    for (const [at, { error }] of results.entries()) await (error ? realm.block(steps[at]) : realm.run(steps[at]));
  }
  return { results, output: results.findLast((result) => !result.error)?.output };
}
