/** The thread in which module-compiler.ts compiles. It parses code, and never runs it. */
import { parentPort } from "node:worker_threads";
import { messageOf } from "../../core/errors.ts";
import { Compiler } from "../compiler/compiler.ts";
import type { ModuleJob, ModuleUnits } from "../protocol.ts";

function compile(job: ModuleJob): ModuleUnits {
  const compiler = new Compiler();
  try {
    return "body" in job ? [compiler.module(job.body, job.module)] : job.codes.map((code) => compiler.restored(code));
  } catch (error) {
    return { error: messageOf(error) };
  }
}

parentPort?.on("message", (job: ModuleJob) => parentPort?.postMessage(compile(job)));
