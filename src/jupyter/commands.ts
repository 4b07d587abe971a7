/** The commands that a cell can hold in place of code, such as `%steps`. */
import { EsgError } from "../model/errors.ts";
import type { CellExecution } from "./execution.ts";

/** What a command asks of the run that follows it. */
export interface CommandPlan {
  remove?: string;
  replay?: string;
  /** Gives the text that is shown once the notebook is up to date. */
  report?(): Promise<string>;
}

type CommandHandler = (argument: string, execution: CellExecution) => CommandPlan | Promise<CommandPlan>;

const COMMANDS: Record<string, { usage: string; takes: RegExp; plan: CommandHandler }> = {
  steps: { usage: "%steps", takes: /^$/, plan: (_, execution) => ({ report: () => listSteps(execution) }) },
  replay: { usage: "%replay STEP", takes: /./, plan: (id, { cells }) => ({ replay: cells.program.step(id).id }) },
  remove: { usage: "%remove STEP", takes: /./, plan: (id, { cells }) => ({ remove: cells.program.step(id).id }) },
};

export async function planCommand(execution: CellExecution): Promise<CommandPlan> {
  const [, name = "", argument = ""] = /^%(\w+)[ \t]*(.*)$/.exec(execution.request.code.trim()) ?? [];
  const command = Object.hasOwn(COMMANDS, name) ? COMMANDS[name] : undefined;
  if (command?.takes.test(argument)) return command.plan(argument, execution);
  if (command) throw new EsgError("bad-usage", `Write it as: ${command.usage}`);
  const usages = Object.values(COMMANDS).map(({ usage }) => usage);
  throw new EsgError("unknown-command", `The commands are ${usages.join(", ")}. Each needs a cell to itself.`);
}

async function listSteps({ session, cells }: CellExecution): Promise<string> {
  const { steps } = await session.trace();
  const lines = steps.map(
    ({ id, state }, at) => `${String(at + 1).padStart(3)}  ${state.padEnd(7)}  ${cells.label(id)}`,
  );
  return lines.join("\n") || "No cell has been run yet.";
}
