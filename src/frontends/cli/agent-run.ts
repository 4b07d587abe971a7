/** What `esg agent` does. */
import { accessSync, constants, existsSync, lstatSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { listCheckpoints, listConversations, readCheckpoint } from "../../agent/checkpoints.ts";
import { AgentHarness } from "../../agent/harness.ts";
import { requireHeader } from "../../agent/log.ts";
import { CONVERSATION_ID, checkPrompt } from "../../agent/options.ts";
import { EsgError } from "../../core/errors.ts";
import { createModel } from "../../llm/create.ts";
import { createProgramFile } from "../../program/program-file.ts";
import { printableLine } from "../../render/text.ts";
import { askOnTerminal } from "../common/asking.ts";
import { interruptSignal } from "../common/interrupt.ts";
import { type Opened, openExisting, openWorkspace } from "../common/open.ts";
import { note, printJson } from "../common/output.ts";
import { recallLastFile, remember, workspaceKey } from "../common/remembered.ts";
import { keepInFile } from "./agent-file-sync.ts";
import { createPrinter, printCheckpoint, printCheckpoints, printConversations, printResult } from "./agent-views.ts";
import type { AgentFlags } from "./commands/agent.ts";

const DEFAULT_FILE = "agent-steps.js";

const idOf = (flag: string | true | undefined): string | undefined => (flag === true ? undefined : flag);

export async function agentCommand(task: string | undefined, flags: AgentFlags): Promise<void> {
  if (flags.list || flags.checkpoints !== undefined || flags.turn !== undefined) {
    if (task !== undefined) throw new EsgError("bad-usage", "--list, --checkpoints and --turn take no task.");
    return browse(flags);
  }
  const resume = flags.resume !== undefined;
  if (task === undefined && !resume) {
    throw new EsgError("bad-usage", 'Give a task, as in esg agent "Total orders.csv by month", or use --resume.');
  }
  if (task !== undefined) checkPrompt(task);
  if (typeof flags.resume === "string" && !CONVERSATION_ID.test(flags.resume)) {
    throw new EsgError(
      "bad-usage",
      '--resume takes the id of a conversation. Put a task first: esg agent "TASK" --resume',
    );
  }
  // Before any file is made, so that a missing key leaves nothing behind.
  const model = resume && flags.model === undefined ? undefined : createModel(flags.model);
  await using opened = resume ? await openStored(flags) : await openForTask(flags);
  const { workspace, target, file, label } = opened;
  if (file) {
    checkWritable(file.path);
    remember(file.path, target.settings, workspaceKey(target.options.store, target.options.name));
  }

  const id = resume ? (await requireHeader(workspace, idOf(flags.resume))).summary.id : crypto.randomUUID();
  const transcriptFile = flags.transcript
    ? resolve(flags.transcript)
    : transcriptPath(target.options.root as string, id);
  const { effort, price, instructions, maxTurns, maxTokens, stallTurns, contextTokens } = flags;
  const limits = {
    maxTurns,
    maxTokens,
    stallTurns,
    contextTokens,
    maxCostUsd: flags.maxCost,
    maxDurationMs: flags.maxDuration,
  };
  const options = { workspace, id, transcriptFile, model, effort, price, instructions, ...limits };
  const signal = interruptSignal();
  const approve = flags.json ? undefined : askOnTerminal(signal);
  const harness = new AgentHarness({ ...options, approve, ...keepInFile(opened) });
  const transcriptLabel = relative(process.cwd(), transcriptFile);
  note(printableLine(`Working on ${label ?? "the stored program"}. The transcript is in ${transcriptLabel}`));

  const result = await harness.run(task, {
    signal,
    onEvent: flags.json ? undefined : createPrinter(),
  });
  if (flags.json) printJson({ ...result, file: file?.path, transcriptFile });
  else printResult(result, label, opened.wording());
  process.exitCode = result.status === "done" ? 0 : result.status === "held" ? 3 : 1;
}

async function browse(flags: AgentFlags): Promise<void> {
  await using opened = await openStored(flags);
  const { workspace } = opened;
  const show = <T>(found: T, print: (found: T) => void): void => (flags.json ? printJson(found) : print(found));
  const id = idOf(flags.checkpoints);
  if (flags.list) show(await listConversations(workspace), printConversations);
  else if (flags.turn === undefined) show(await listCheckpoints(workspace, id), printCheckpoints);
  else show(await readCheckpoint(workspace, id, flags.turn), printCheckpoint);
}

function openStored(flags: AgentFlags): Promise<Opened> {
  const isUnknown = flags.file === undefined && recallLastFile() === undefined && existsSync(DEFAULT_FILE);
  return openExisting(isUnknown ? { ...flags, file: DEFAULT_FILE } : flags);
}

async function openForTask(flags: AgentFlags): Promise<Opened> {
  const last = flags.file === undefined ? recallLastFile() : undefined;
  const file = flags.file ?? (last !== undefined && existsSync(last) ? last : DEFAULT_FILE);
  if (!existsSync(file)) await createProgramFile(file, "");
  return openWorkspace({ ...flags, file });
}

function checkWritable(path: string): void {
  try {
    accessSync(path, constants.W_OK);
  } catch {
    throw new EsgError(
      "unwritable-file",
      `${path} is read-only, and the agent must write it. Name another with --file.`,
    );
  }
}

function transcriptPath(root: string, id: string): string {
  // The id may come from a downloaded store, and a downloaded folder may hold links.
  const path = join(root, ".esg", "transcripts", `${encodeURIComponent(id)}.jsonl`);
  const link = [path, dirname(path), join(root, ".esg")].find((each) =>
    lstatSync(each, { throwIfNoEntry: false })?.isSymbolicLink(),
  );
  if (link) throw new EsgError("bad-transcript-file", `${link} is a link. Name a file with --transcript.`);
  return path;
}
