/** The commands of `esg submit` that list a workspace's calls and decide on them, by way of a worker. */
import { type Command, Option } from "commander";
import type { LedgerRequest } from "../../../cluster/requests.ts";
import { EsgError } from "../../../core/errors.ts";
import { note, print, printJson } from "../../common/output.ts";
import { addQueueOptions, type QueueFlags, queueOf } from "../queue-options.ts";

interface Flags extends QueueFlags {
  name: string;
  detach?: boolean;
  all?: boolean;
  done?: string | true;
  notDone?: boolean;
}

const ID = "a call's id, or the start of it";
const DETACH = ["--detach", "do not wait for the jobs that go on"] as const;
const WAITING_NOTE_MS = 5_000;

export function registerLedgerCommands(parent: Command): void {
  const add = (name: string, description: string): Command =>
    addQueueOptions(parent.command(name)).description(description).requiredOption("--name <name>", "the workspace");

  add("calls", "list a workspace's calls, and those that wait")
    .option("--all", "list every call, not only the newest and those that need attention")
    .action((flags: Flags) => consult({ type: "calls", name: flags.name }, flags, ""));
  add("approve", "let held calls be made, and have their jobs go on")
    .argument("[id...]", ID)
    .option("--all", "every call that waits for a decision")
    .option(...DETACH)
    .action((ids: string[], flags: Flags) => {
      if (ids.length > 0 === Boolean(flags.all)) {
        throw new EsgError("bad-usage", 'Give the ids of calls, or else --all. "esg submit calls" lists them.');
      }
      return consult({ type: "approve", name: flags.name, calls: flags.all ? "all" : ids }, flags, "Approved");
    });
  add("deny", "refuse a held call, and have its job go on")
    .argument("<id>", ID)
    .argument("[reason...]", "for the error's message")
    .option(...DETACH)
    .action((call: string, words: string[], flags: Flags) =>
      consult({ type: "deny", name: flags.name, call, reason: words.join(" ") || undefined }, flags, "Denied"),
    );
  add("settle", "say what became of a call, and have its job go on")
    .argument("<id>", ID)
    .option("--done [json]", "it was carried out, with this result")
    .addOption(new Option("--not-done", "it was not, so it is made").conflicts("done"))
    .option(...DETACH)
    .action(async (call: string, flags: Flags) => {
      const { name, done, notDone } = flags;
      if (done === undefined && !notDone) throw new EsgError("bad-usage", "Give --done [JSON], or --not-done.");
      const { describeSettlement, parseSettlement } = await import("../../common/deciding.ts");
      const settlement = parseSettlement(!notDone, done === true ? undefined : done);
      await consult({ type: "settle", name, call, ...settlement }, flags, describeSettlement(settlement));
    });
}

async function consult(request: LedgerRequest, flags: Flags, verb: string): Promise<void> {
  const { followJob, queueWording } = await import("../job-view.ts");
  await using client = await (await import("../../../cluster/client.ts")).JobClient.connect(queueOf(flags));
  const job = await client.submit(request);
  const waiting = setTimeout(
    () => note("It is waiting for a worker, or for a job of this workspace."),
    WAITING_NOTE_MS,
  );
  const report = await job.result().finally(() => clearTimeout(waiting));
  if (flags.json) return printJson(request.type === "calls" ? report.calls : report);
  if (request.type === "calls") {
    const { formatLedger } = await import("../../../render/calls.ts");
    const limit = flags.all ? Infinity : undefined;
    return print(formatLedger(report.calls, { wording: queueWording(flags.name, flags), limit }));
  }
  print((await import("../../common/deciding.ts")).formatDecided(verb, report.calls));
  if (report.calls.length > 0 && report.resumed.length === 0) note("No job waits for this. Submit one to go on.");
  for (const id of report.resumed) {
    note(`The job ${id} goes on.`);
    if (!flags.detach) await followJob(client.job(id), flags);
  }
}
