/** The thread in which module-compiler.ts compiles. It parses code, and never runs it. */
import { parentPort } from "node:worker_threads";
import { messageOf } from "../../core/errors.ts";
import { Compiler } from "../compiler/compiler.ts";
import type { ModuleJob, ModuleUnits } from "../protocol.ts";

export interface ThreadAnswer {
  units: ModuleUnits;
  /** For a module's text: its `SlicedModule` as JSON. */
  sliced?: string;
}

function compile(job: ModuleJob): ThreadAnswer {
  const compiler = new Compiler();
  try {
    if ("codes" in job) return { units: job.codes.map((code) => compiler.restored(code)) };
    const { unit, sliced } = compiler.module(job.body, job.module);
    return { units: [unit], sliced: JSON.stringify(sliced) };
  } catch (error) {
    return { units: { error: messageOf(error) } };
  }
}

parentPort?.on("message", (job: ModuleJob) => parentPort?.postMessage(compile(job)));
