/** The state of one session, and how it shows what runs. */
import { codeFrame } from "../cli/code-frame.ts";
import type { Opened } from "../cli/open.ts";
import { print, printJson, write } from "../cli/output.ts";
import { Progress } from "../cli/progress.ts";
import { formatError, formatStep, formatSummary, idWidth, printWarnings } from "../cli/report.ts";
import { indent, paint, printable, printableLine } from "../cli/text.ts";
import type { ProgramFile } from "../files/program-file.ts";
import { head } from "../inspect/views.ts";
import type { RunEvent, RunReport, StepError, StepReport } from "../model/report.ts";
import type { Program } from "../program/program.ts";
import type { Shown } from "../workspace/types.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Input } from "./input.ts";
import type { ReplFlags } from "./main.ts";
import type { Prompt } from "./screen.ts";

const numberOf = (id: string): string => printableLine(id.replace(/^step_(?=\d+$)/, ""));

export class Repl {
  readonly opened: Opened;
  readonly workspace: Workspace;
  readonly input: Input;
  readonly flags: ReplFlags;
  /** The step just after which entries are evaluated, while stepping. */
  at: string | undefined;
  /** The latest entry, if it failed and so is not in the program. */
  dropped: { id: string; source: string; blocked: boolean } | undefined;
  /** Where `.save` writes: the file that was last loaded or saved. */
  file: ProgramFile | undefined;
  /** Aborts at Ctrl-C. */
  signal: AbortSignal = new AbortController().signal;
  failed = false;
  ended = false;

  constructor(opened: Opened, input: Input, flags: ReplFlags) {
    this.opened = opened;
    this.workspace = opened.workspace;
    this.file = opened.file;
    this.input = input;
    this.flags = flags;
  }

  async prompt(): Promise<Prompt> {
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

  /** Runs an entry as a new step, printing its output as it comes. */
  async exec(source: string, given?: string): Promise<boolean> {
    const { signal, flags } = this;
    const id = given ?? (await this.opened.program()).nextId();
    const progress = new Progress();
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
      if (event.id !== id && event.type === "step-end" && event.report.ran) print(formatStep(event.report));
    };
    const options = { id, signal, force: flags.force, onEvent: flags.json ? undefined : onEvent };
    const report = await this.workspace.exec(source, options).finally(() => progress.stop());
    const ok = report.status === "ok";
    this.dropped = ok ? undefined : { id, source, blocked: report.status === "blocked" };
    this.failed ||= !ok;
    if (flags.json) printJson(report);
    else {
      if (/[^\n]$/.test(printed)) print();
      this.#printResult({ ...report, stdout: printed ? "" : report.stdout }, `Out[${numberOf(id)}]: `);
      if (report.status === "blocked")
        print(paint("yellow", printableLine(`Not run: ${report.reason}. Mend that step with .edit or .fix.`)));
      else if (report.error) await this.#printFailure(report, report.error, source);
      printWarnings(report.warnings ?? []);
    }
    return ok;
  }

  /** Evaluates code just after a step, and leaves no trace. */
  async peek(source: string, at: string): Promise<void> {
    const shown = await this.workspace.show(source, { at, signal: this.signal });
    this.failed ||= shown.error !== undefined;
    if (this.flags.json) return printJson(shown);
    this.#printResult(shown, "Out: ");
    if (shown.error) print(formatError(shown.error));
  }

  /** Brings the program up to date. Without `all`, steps that were reused are only counted. */
  async run({ replay, all }: { replay?: string; all?: boolean } = {}): Promise<void> {
    const { signal, flags, workspace } = this;
    const program = await this.opened.program();
    const context = { program, label: this.#labelFor(program) };
    const width = idWidth(program.steps);
    const progress = new Progress();
    const onEvent = (event: RunEvent): void => {
      progress.follow(event);
      if (event.type !== "step-end") return;
      const { ran, status, value } = event.report;
      if (all || ran || status !== "ok")
        print(formatStep({ ...event.report, value: value && head(value) }, context, width));
    };
    const options = { signal, force: flags.force, onEvent: flags.json ? undefined : onEvent };
    const running = replay === undefined ? workspace.run(options) : workspace.replay(replay, options);
    const report = await running.finally(() => progress.stop());
    this.failed ||= !report.ok;
    this.say(formatSummary(report), report);
    if (!flags.json) printWarnings(report.warnings);
  }

  /** A finished run, less the steps that were reused. */
  async formatRun(report: RunReport): Promise<string> {
    const context = { program: await this.opened.program() };
    const news = report.steps.filter(({ ran, status }) => ran || status !== "ok");
    return [...news.map((step) => formatStep(step, context, idWidth(news))), formatSummary(report)].join("\n");
  }

  /** Line numbers are those of the file only while the program is. */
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
