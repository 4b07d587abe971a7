import { type Command, Option } from "commander";
import type { Job } from "../../../cluster/client.ts";
import type { JobRequest } from "../../../cluster/requests.ts";
import { EsgError } from "../../../core/errors.ts";
import type { ModelPrice } from "../../../llm/prices.ts";
import { EFFORTS } from "../../../llm/settings.ts";
import { dollars } from "../../common/dollars.ts";
import { nonEmpty, wholeNumber } from "../../common/options.ts";
import { note, print, printJson } from "../../common/output.ts";
import { priceOption } from "../price.ts";
import { addQueueOptions, type QueueFlags, queueOf } from "../queue-options.ts";
import { registerLedgerCommands } from "./submit-calls.ts";

interface Flags extends QueueFlags {
  name?: string;
  file?: string;
  id?: string;
  detach?: boolean;
  force?: boolean;
  again?: boolean;
  refresh?: boolean;
  runId?: string;
  yes?: boolean;
  model?: string | false;
  samples?: boolean;
  maxAttempts?: number;
  maxDuration?: number;
  effort?: string;
  price?: ModelPrice;
  maxCost?: number;
  maxTokens?: number;
  maxTime?: number;
  maxTurns?: number;
  instructions?: string;
}

const FORCE = ["--force", 'make a "once" call, or one whose outcome is unknown, again'] as const;

export function register(program: Command): void {
  const parent = program.command("submit").description("give a job to the workers, or ask after one");
  const job = (type: string, description: string): Command =>
    addQueueOptions(parent.command(type))
      .description(description)
      .option("--name <name>", "the workspace (default: named after the file)")
      .option("--file <file>", "a program to send (default: the one that the workspace has)")
      .option("--id <id>", "the job's id; submitting the same id again adds nothing")
      .option("--detach", "print the job's id, and do not wait for it");
  const withModel = (command: Command): Command =>
    command
      .option("--model <name>", "the model (default: the worker's)")
      .addOption(new Option("--effort <level>", "how hard the model thinks").choices(EFFORTS))
      .option("--max-cost <usd>", "stop once this much is spent", dollars)
      .option("--max-tokens <count>", "stop once this many tokens are used, in and out", wholeNumber())
      .addOption(priceOption());
  const modelFields = ({ model, effort, price, maxCost, maxTokens, maxTime, maxDuration }: Flags): object => ({
    model,
    effort,
    price,
    maxTokens,
    maxCostUsd: maxCost,
    maxDurationMs: maxTime ?? maxDuration,
  });

  job("run", "bring a workspace's program up to date")
    .argument("[file]", "a program to send")
    .option(...FORCE)
    .option("--again", "make the calls that are held because they look like repeats")
    .option("--refresh", "ask every read again, and rerun what follows from the answers that changed")
    .option("--run-id <id>", "for a job that recurs: a new id acts anew, and the same id resumes", nonEmpty)
    .action((file: string | undefined, flags: Flags) => {
      const { force, again, refresh, runId } = flags;
      return submit({ ...flags, file: flags.file ?? file }, { type: "run", force, again, refresh, runId });
    });
  job("replay", "run a step again for real, then what this makes stale")
    .argument("<step>")
    .option(...FORCE)
    .action((step: string, flags: Flags) => submit(flags, { type: "replay", step, force: flags.force }));
  withModel(job("fix", "repair the stored program; no file is rewritten"))
    .argument("[step]")
    .option("-y, --yes", "let trials make outside writes")
    .option("--no-model", "use the rules alone")
    .option("--no-samples", "send no sample of a value and no error message")
    .option("--max-attempts <count>", "requests to the model for one failure", wholeNumber())
    .option("--max-time <ms>", "time for all requests and trials", wholeNumber())
    .action((step: string | undefined, flags: Flags) => {
      const { yes, samples, maxAttempts } = flags;
      return submit(flags, { type: "fix", step, yes, samples, maxAttempts, ...modelFields(flags) });
    });
  withModel(job("agent", "have an agent do a task in a workspace"))
    .argument("<task>")
    .option("--max-duration <ms>", "stop after this long", wholeNumber())
    .option("--max-turns <count>", "stop after this many turns", wholeNumber())
    .option("--instructions <text>", "added to the system prompt")
    .action((task: string, flags: Flags) => {
      const { maxTurns, instructions } = flags;
      return submit(flags, { type: "agent", task, maxTurns, instructions, ...modelFields(flags) });
    });
  registerLedgerCommands(parent);

  const about = (name: string, description: string, action: (job: Job, flags: QueueFlags) => Promise<void>): void => {
    addQueueOptions(parent.command(name))
      .description(description)
      .argument("<id>", "the job")
      .action(async (id: string, flags: QueueFlags) => {
        await using client = await (await import("../../../cluster/client.ts")).JobClient.connect(queueOf(flags));
        await action(client.job(id), flags);
      });
  };
  about("status", "say how a job stands, without waiting", async (job, flags) =>
    (await import("../job-view.ts")).printStatus(await job.status(), flags),
  );
  about("follow", "show a job's progress from its start, and wait for its result", async (job, flags) =>
    (await import("../job-view.ts")).followJob(job, flags),
  );
  about("resume", "have a held job go on, after a decision that was made outside the queue", async (job, flags) => {
    if (!(await job.resume()))
      throw new EsgError("not-held", `The job ${job.id} is not held. "esg submit status" says how it stands.`);
    await (await import("../job-view.ts")).followJob(job, flags);
  });
  about("cancel", "stop a job; its finished steps are kept", async (job, { json }) => {
    const cancelled = await job.cancel();
    if (json) printJson({ id: job.id, cancelled });
    else print(cancelled ? `The job ${job.id} is told to stop.` : `The job ${job.id} was over already.`);
  });
}

async function submit(flags: Flags, fields: object): Promise<void> {
  const { readProgramFile } = await import("../../../program/program-file.ts");
  const file = flags.file === undefined ? undefined : await readProgramFile(flags.file);
  // As "esg run" names a workspace in PostgreSQL.
  const name = flags.name ?? file?.path;
  if (name === undefined) throw new EsgError("bad-job", "Say which workspace the job is for, with --name or a file.");
  await using client = await (await import("../../../cluster/client.ts")).JobClient.connect(queueOf(flags));
  const job = await client.submit({ ...fields, name, program: file?.text } as JobRequest, { id: flags.id });
  if (flags.detach) return flags.json ? printJson({ id: job.id }) : print(job.id);
  note(`Job ${job.id} is submitted.`);
  await (await import("../job-view.ts")).followJob(job, flags);
}
