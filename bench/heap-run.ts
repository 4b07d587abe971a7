/** Fills a sandbox's heap, and prints how the step ended and how far the sandbox process grew. Linux only. */
import { Workspace } from "esg";
import { timed } from "./measure.ts";
import { descendants, megabytesOf } from "./memory.ts";

await using workspace = await Workspace.open({ limits: { memoryMb: Number(process.argv[2]), timeoutMs: 20_000 } });
await workspace.exec("0");
const before = new Map(descendants().map((pid) => [pid, megabytesOf(pid, "VmRSS")]));
let megabytes = 0;
const sample = (): void => {
  for (const [pid, held] of before) megabytes = Math.max(megabytes, megabytesOf(pid, "VmHWM") - held);
};
// The process may be killed with the step, so its peak is read while it lives.
const sampling = setInterval(sample, 2);
const [time, { error }] = await timed(() =>
  workspace.exec("const kept = []; for (;;) kept.push({ cells: new Array(1000).fill(kept.length) })"),
);
clearInterval(sampling);
sample();
console.log(JSON.stringify({ time, megabytes, code: error?.code }));
