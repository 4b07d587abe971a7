/** The state of one session, and how it shows what runs. */

import type { Approver } from "../../core/ledger.ts";
import type { RunEvent, RunReport, StepError, StepReport } from "../../core/report.ts";
import type { Shown } from "../../engine/types.ts";
import type { Program } from "../../program/program.ts";
import type { ProgramFile } from "../../program/program-file.ts";
import { codeFrame } from "../../render/code-frame.ts";
import { paint } from "../../render/paint.ts";
import { indent, printable, printableLine } from "../../render/text.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { approverFrom } from "../common/asking.ts";
import { head } from "../common/inspect-views.ts";
import type { Opened } from "../common/open.ts";
import { print, printJson, write } from "../common/output.ts";
import { ProgressLine } from "../common/progress.ts";
import {
  exitStatusOf,
  formatCalls,
  formatError,
  formatStep,
  formatSummary,
  idWidth,
  isWaitingStep,
  printWarnings,
} from "../common/run-report.ts";
import type { ReplInput } from "./input.ts";
import type { ReplFlags } from "./main.ts";
import type { ReplPrompt } from "./screen.ts";
import { REPL_WORDING as wording } from "./wording.ts";

const numberOf = (id: string): string => printableLine(id.replace(/^step_(?=\d+$)/, ""));

/** An entry that stopped at a held call, and so is not in the program. */
export interface HeldEntry {
  source: string;
  /** Set if the entry named its step. */
  name: string | undefined;
  callIds: string[];
}

interface ReplRunOptions {
  replay?: string;
  /** Shows the steps that were reused too, which are otherwise only counted. */
  all?: boolean;
  again?: boolean;
  refresh?: boolean;
}

export class Repl {
  readonly opened: Opened;
  readonly workspace: Workspace;
  readonly input: ReplInput;
  readonly flags: ReplFlags;
  /** The step just after which entries are evaluated, while stepping. */
  at: string | undefined;
  /** The latest entry, if it failed and so is not in the program. */
  dropped: { id: string; source: string; blocked: boolean } | undefined;
  /** Oldest first. Each is sent again once its calls are decided, whatever was entered meanwhile. */
  held: HeldEntry[] = [];
  /** Where `.save` writes: the file that was last loaded or saved. */
  file: ProgramFile | undefined;
  /** Aborts at Ctrl-C. */
  signal: AbortSignal = new AbortController().signal;
  failed = false;
  ended = false;
  /** The program's latest run stopped at a held call. */
  #waits = false;

  constructor(opened: Opened, input: ReplInput, flags: ReplFlags) {
    this.opened = opened;
    this.workspace = opened.workspace;
    this.file = opened.file;
    this.input = input;
    this.flags = flags;
  }

  async prompt(): Promise<ReplPrompt> {
    const program = await this.opened.program();
    if (this.at !== undefined && program.indexOf(this.at) < 0) this.at = undefined;
    if (this.at !== undefined) return { text: `At [${printableLine(this.at, 40)}]: `, style: "blue" };
    return { text: `In [${numberOf(program.nextId())}]: `, style: "green" };
  }

  interruptibly(task: () => Promise<void>): Promise<void> {
    const controller = new AbortController();
    this.signal = controller.signal;
    this.input.onInterrupt = () => controller.abort();
    return task();
  }

  /** Prints `text`, or with --json, `data`. */
  say(text: string, data: unknown = { message: text }): void {
    if (this.flags.json) printJson(data);
    else print(text);
  }

  /** Whether an entry or a step of the program is still held. */
  get isWaiting(): boolean {
    return this.#waits || this.held.length > 0;
  }

  /** Runs an entry as a new step, printing its output as it comes. */
  async exec(source: string, given?: string, { again }: { again?: boolean } = {}): Promise<boolean> {
    const { signal, flags } = this;
    const id = given ?? (await this.opened.program()).nextId();
    const progress = new ProgressLine();
    let printed = "";
    const onEvent = (event: RunEvent): void => {
      if (event.id === id && event.type === "output") {
        progress.stop();
        write(printable(event.text));
        printed = event.text || printed;
        return;
      }
      progress.follow(event);
      // Earlier steps run too if a file that they read has changed.
      if (event.id !== id && event.type === "step-end" && event.report.ran)
        print(formatStep(event.report, { wording }));
    };
    const ask = this.#approver(progress);
    const approve: Approver | undefined =
      ask &&
      ((call) => {
        if (/[^\n]$/.test(printed)) print();
        printed &&= "\n";
        return ask(call);
      });
    const options = { id, signal, again, approve, force: flags.force, onEvent: flags.json ? undefined : onEvent };
    const report = await this.workspace.exec(source, options).finally(() => progress.stop());
    const ok = report.status === "ok";
    this.dropped = ok ? undefined : { id, source, blocked: report.status === "blocked" };
    const waits = isWaitingStep(report);
    this.failed ||= !ok && !waits && !(report.status === "blocked" && this.#waits);
    this.#noteEntry(report, source, given);
    if (flags.json) printJson(report);
    else {
      if (/[^\n]$/.test(printed)) print();
      this.#printResult({ ...report, stdout: printed ? "" : report.stdout }, `Out[${numberOf(id)}]: `);
      const calls = formatCalls(report, wording);
      if (calls) print(calls);
      const advice = this.#waits ? ".calls shows what waits." : "Mend that step with .edit or .fix.";
      if (report.status === "blocked") print(paint("yellow", printableLine(`Not run: ${report.reason}. ${advice}`)));
      else if (report.error && !waits) await this.#printFailure(report, report.error, source);
      printWarnings(report.warnings ?? []);
    }
    return ok;
  }

  /** Sends a held entry again, as the program's next step. */
  async resend({ source, name }: HeldEntry, options?: { again?: boolean }): Promise<void> {
    const isFree = name !== undefined && (await this.opened.program()).indexOf(name) < 0;
    await this.exec(source, isFree ? name : undefined, options);
  }

  /** Evaluates code just after a step, and leaves no trace. */
  async peek(source: string, at: string): Promise<void> {
    const shown = await this.workspace.show(source, { at, signal: this.signal });
    this.failed ||= shown.error !== undefined;
    if (this.flags.json) return printJson(shown);
    this.#printResult(shown, "Out: ");
    if (shown.error) print(formatError(shown.error));
  }

  /** Brings the program up to date. */
  async run({ replay, all, again, refresh }: ReplRunOptions = {}): Promise<void> {
    const { signal, flags, workspace } = this;
    const program = await this.opened.program();
    const context = { program, label: this.#labelFor(program), wording };
    const width = idWidth(program.steps);
    const progress = new ProgressLine();
    const onEvent = (event: RunEvent): void => {
      progress.follow(event);
      if (event.type !== "step-end") return;
      const { ran, status, value } = event.report;
      if (all || ran || status !== "ok")
        print(formatStep({ ...event.report, value: value && head(value) }, context, width));
    };
    const approve = this.#approver(progress);
    const listeners = flags.json ? {} : { onEvent, onAhead: progress.showAhead };
    const options = { signal, approve, force: flags.force, ...listeners };
    const running =
      replay === undefined ? workspace.run({ ...options, again, refresh }) : workspace.replay(replay, options);
    const report = await running.finally(() => progress.stop());
    this.failed ||= exitStatusOf(report) === 1;
    this.#waits = exitStatusOf(report) === 3;
    this.say(formatSummary(report), report);
    if (!flags.json) printWarnings(report.warnings);
  }

  /** A finished run, less the steps that were reused. */
  async formatRun(report: RunReport): Promise<string> {
    const context = { program: await this.opened.program(), wording };
    const news = report.steps.filter(({ ran, status }) => ran || status !== "ok");
    return [...news.map((step) => formatStep(step, context, idWidth(news))), formatSummary(report)].join("\n");
  }

  #approver(progress: ProgressLine): Approver | undefined {
    const { input, flags } = this;
    return input.interactive && !flags.json ? approverFrom((question) => input.answer(question), progress) : undefined;
  }

  /** An entry replaces a held one that has the same code, or one of the same calls. */
  #noteEntry(report: StepReport, source: string, given: string | undefined): void {
    const calls = report.calls ?? [];
    const ids = new Set(calls.map(({ id }) => id));
    this.held = this.held.filter((entry) => entry.source !== source && !entry.callIds.some((id) => ids.has(id)));
    if (!isWaitingStep(report)) return;
    const callIds = calls.filter(({ how }) => how === "held").map(({ id }) => id);
    this.held.push({ source, name: /^step_\d+$/.test(given ?? "") ? undefined : given, callIds });
  }

  /** Returns the file's name for line numbers, but only while the program still matches the file. */
  #labelFor(program: Program): string | undefined {
    return this.opened.file?.text === program.text ? this.opened.label : undefined;
  }

  #printResult({ stdout, value }: Shown, label: string): void {
    if (stdout !== "") print(printable(stdout).replace(/\n$/, ""));
    if (value === undefined) return;
    print(paint("red", value.includes("\n") ? `${label.trimEnd()}\n` : label) + printable(value));
  }

  async #printFailure({ id }: StepReport, error: StepError, source: string): Promise<void> {
    print(formatError(error));
    const program = await this.opened.program();
    const frame =
      (source.includes("\n") || error.name === "SyntaxError") &&
      !program.split &&
      codeFrame(program.set(id, source), id, error);
    if (frame) print(indent(frame));
    // Where the error came from another step's function, the stack says which.
    const frames = error.stack.split("\n").filter((line) => /^\s+at /.test(line));
    if (frames.length > 1) print(paint("dim", printable(frames.join("\n"))));
  }
}
