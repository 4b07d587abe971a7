/**
 * The commands that a cell can hold in place of code, such as `%steps`.
 *
 * Invariant: a command that is left in a notebook repeats no call when the notebook is run again.
 * Guarded by test/frontends/jupyter/calls.test.ts.
 */
import { EsgError, messageOf } from "../../core/errors.ts";
import { hashOf } from "../../core/hash.ts";
import type { LedgerCall, Settlement } from "../../core/ledger.ts";
import { formatLedger } from "../../render/calls.ts";
import { printableLine } from "../../render/text.ts";
import { Batch } from "../../store/store.ts";
import { isHeld, WORDING } from "./calls.ts";
import type { CellExecution } from "./execution.ts";

/** What a command asks of the run that follows it. */
export interface CommandPlan {
  remove?: string;
  replay?: string;
  /** Makes the calls that were held as possible repeats: that step's, or with true those of the cell that last waited. */
  again?: string | true;
  refresh?: boolean;
  /** Gives the text that is shown once the notebook is up to date. */
  report?(): Promise<string>;
}

interface CellCommand {
  usage: string;
  /** What may follow the name. Its groups are the arguments. */
  takes: RegExp;
  /** Whether Run All runs it. */
  isHarmless?: boolean;
  /** Whether it can lead to a call being made a second time. */
  canRepeat?(args: string[], execution: CellExecution): boolean | Promise<boolean>;
  /** Returns a plan for the run that follows, or else the text to show, in which case nothing is run. */
  run(args: string[], execution: CellExecution): CommandPlan | Promise<string>;
}

const USED = "jupyter-commands";
const always = (): boolean => true;

const COMMANDS: Record<string, CellCommand> = {
  steps: {
    usage: "%steps",
    takes: /^$/,
    isHarmless: true,
    run: (_, execution) => ({ report: () => listSteps(execution) }),
  },
  calls: {
    usage: "%calls [all]",
    takes: /^(all)?$/,
    isHarmless: true,
    run: async ([all], { workspace }) =>
      formatLedger(await workspace.calls(), { wording: WORDING, limit: all ? Infinity : undefined }),
  },
  approve: {
    usage: "%approve ID…",
    takes: /^(.+)$/,
    canRepeat: always,
    async run([ids = ""], execution) {
      const lines: string[] = [];
      for (const id of ids.split(/\s+/)) {
        lines.push(confirm("Approved", await execution.workspace.approve(id), execution));
      }
      return lines.join("\n");
    },
  },
  deny: {
    usage: "%deny ID [REASON]",
    takes: /^(\S+)(?:\s+(.+))?$/,
    run: async ([id = "", reason], execution) =>
      confirm("Denied", await execution.workspace.deny(id, reason), execution),
  },
  settle: {
    usage: "%settle ID done [JSON], or %settle ID not-done",
    takes: /^(\S+)\s+(?:(?:--)?not-done|(?:--)?(done)(?:\s+(.+))?)$/s,
    canRepeat: ([, done]) => !done,
    async run([id = "", done, json], execution) {
      const settlement: Settlement = done ? { done: true, result: parseResult(json) } : { done: false };
      const call = await execution.workspace.settle(id, settlement);
      return confirm(done ? "Settled as done" : "Settled as not done", call, execution);
    },
  },
  again: {
    usage: "%again [STEP]",
    takes: /^(.+)?$/,
    canRepeat: always,
    run: ([id], { cells }) => ({ again: id === undefined ? true : cells.program.step(id).id }),
  },
  replay: {
    usage: "%replay STEP",
    takes: /^(.+)$/,
    canRepeat: async ([id], { workspace }) =>
      (await workspace.calls()).some((call) => call.stepId === id && call.effect === "action"),
    run: ([id = ""], { cells }) => ({ replay: cells.program.step(id).id }),
  },
  refresh: { usage: "%refresh", takes: /^$/, isHarmless: true, run: () => ({ refresh: true }) },
  remove: {
    usage: "%remove STEP",
    takes: /^(.+)$/,
    run: ([id = ""], { cells }) => ({ remove: cells.program.step(id).id }),
  },
};

/** Gives a plan for the runner, or else the command's whole answer. `previous` is the code that was run just before. */
export async function runCommand(
  execution: CellExecution,
  previous: string | undefined,
): Promise<CommandPlan | string> {
  const { request, workspace } = execution;
  const text = request.code.trim();
  const [, name = "", rest = ""] = /^%(\w+)[ \t]*(.*)$/s.exec(text) ?? [];
  const command = Object.hasOwn(COMMANDS, name) ? COMMANDS[name] : undefined;
  if (!command) {
    const names = Object.keys(COMMANDS).map((each) => `%${each}`);
    throw new EsgError("unknown-command", `The commands are ${names.join(", ")}. Each needs a cell to itself.`);
  }
  const args = command.takes.exec(rest)?.slice(1);
  if (!args) throw new EsgError("bad-usage", `Write it as ${command.usage}, in a cell of its own.`);
  if (!command.isHarmless && request.batch.length > 1)
    return `Skipped: %${name} takes effect only when it is run alone.`;
  if (!(await command.canRepeat?.(args, execution))) return command.run(args, execution);

  // VS Code's Run All cannot be told from cells that are run by hand, but it never sends one cell twice.
  const key = hashOf(text);
  if ((await workspace.internal.readDocument(USED, key)) !== undefined && previous?.trim() !== text) {
    return "Skipped: this command has been used before, and may repeat a call. If you mean that, run it once more now.";
  }
  const answer = await command.run(args, execution);
  await workspace.internal.writeDocuments(new Batch().put(USED, key, ""));
  return answer;
}

function confirm(verdict: string, { description, stepId }: LedgerCall, { cells }: CellExecution): string {
  const cell = cells.ofStep(stepId) ? cells.label(stepId) : "its code";
  return printableLine(`${verdict}: ${description}. Run ${cell} again.`);
}

function parseResult(json: string | undefined): unknown {
  try {
    return json === undefined ? undefined : JSON.parse(json);
  } catch (error) {
    throw new EsgError("bad-usage", `The result must be JSON, such as {"id": 7} or "ok": ${messageOf(error)}.`);
  }
}

async function listSteps({ workspace, cells }: CellExecution): Promise<string> {
  const { steps } = await workspace.internal.trace();
  const lines = steps.map(({ id, state, report }, at) => {
    const shown = state === "failed" && report && isHeld(report) ? "waiting" : state;
    return `${String(at + 1).padStart(3)}  ${shown.padEnd(7)}  ${cells.label(id)}`;
  });
  return lines.join("\n") || "No cell has been run yet.";
}
