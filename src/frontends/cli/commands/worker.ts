import { once } from "node:events";
import type { Command } from "commander";
import type { WorkerEvent } from "../../../cluster/worker.ts";
import { count, printableLine } from "../../../render/text.ts";
import { interruptSignal } from "../../common/interrupt.ts";
import { addCommonOptions, type CommonOptions, wholeNumber } from "../../common/options.ts";
import { note, print, printJson } from "../../common/output.ts";
import { addQueueOptions, type QueueFlags, queueOf } from "../queue-options.ts";

interface Flags extends CommonOptions, QueueFlags {
  concurrency: number;
  lease?: number;
  model?: string;
}

export function register(program: Command): void {
  const command = addQueueOptions(program.command("worker"), "print each event as a line of JSON")
    .description("take jobs from a queue in PostgreSQL, until stopped")
    .option("--concurrency <n>", "how many jobs at once", wholeNumber(1, 1_000), 1)
    .option(
      "--lease <ms>",
      "how long it may be silent before its jobs go to another (default: 15000)",
      wholeNumber(100),
    )
    .option("--model <name>", "for fix and agent jobs that name none (default: $ESG_MODEL)");
  addCommonOptions(command, { omit: ["file", "name", "force", "split", "store", "json"] }).action(
    async (flags: Flags) => {
      const stop = interruptSignal();
      const { store, queue } = queueOf(flags);
      const { root, tools, allow, netEffects, secrets, limits } = await (
        await import("../../common/target.ts")
      ).resolveOptions({ ...flags, store }, { recall: "nothing" });
      const { concurrency, lease: leaseMs, model } = flags;
      const onEvent = flags.json ? printJson : show;
      const { startWorker } = await import("../../../cluster/worker.ts");
      await using _worker = await startWorker({
        store,
        queue,
        root,
        tools,
        allow,
        netEffects,
        secrets,
        limits,
        requireConfinement: flags.requireConfinement,
        concurrency,
        leaseMs,
        model,
        onEvent,
      });
      note(`Ready for ${count(concurrency, "job")} at a time from the queue "${queue}".`);
      if (!stop.aborted) await once(stop, "abort");
      note("Finishing the jobs that are running. A second signal stops at once, and leaves them to another worker.");
    },
  );
}

function show(event: WorkerEvent): void {
  const time = new Date().toISOString();
  if (event.type === "warning") note(printableLine(`${time} warning: ${event.message}`));
  else {
    const { id, jobType, name, state, message } = event;
    print(printableLine(`${time} ${id} ${jobType} ${JSON.stringify(name)} ${state}${message ? `: ${message}` : ""}`));
  }
}
