/** Keeps some sandboxes open, and prints the memory that each adds and how many then give the right answer. Linux only. */
import { setTimeout } from "node:timers/promises";
import { heldMegabytes } from "./memory.ts";

/** Opens one that holds `n`, and returns a function that asks for it back. */
type Open = (n: number) => Promise<() => Promise<unknown>>;

const [system, given] = process.argv.slice(2);
const count = Number(given);

async function esg(): Promise<Open> {
  const { Workspace } = await import("esg");
  return async (n) => {
    const workspace = await Workspace.open();
    await workspace.exec(`const held = { n: ${n} }`);
    return async () => {
      await using closing = workspace;
      return (await closing.exec("held.n")).value;
    };
  };
}

/** A sandbox of `run` ends with its code, so the code waits in a host function to keep it open. */
async function vercel(): Promise<Open> {
  const { run, setMaxWorkers } = await import("run");
  setMaxWorkers(count);
  return async (n) => {
    const [waiting, asked] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
    const wait = (): Promise<void> => {
      waiting.resolve();
      return asked.promise;
    };
    const result = run({
      source: `const held = { n: ${n} }; await host.wait(); return held.n`,
      hostFunctions: { host: { wait } },
    });
    await Promise.race([waiting.promise, result]);
    return async () => {
      asked.resolve();
      return (await result).value;
    };
  };
}

const open = await (system === "esg" ? esg() : vercel());
const before = heldMegabytes();
const asks = [];
for (let n = 0; n < count; n++) asks.push(await open(n));
await setTimeout(1000);
const megabytes = (heldMegabytes() - before) / count;
let right = 0;
for (const [n, ask] of asks.entries()) if (Number(await ask()) === n) right++;
console.log(JSON.stringify({ megabytes, right }));
