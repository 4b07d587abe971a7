/** The root command, and how the process ends. */
import { Command, CommanderError, Help } from "commander";
import manifest from "../../../package.json" with { type: "json" };
import { EsgError, messageOf } from "../../core/errors.ts";
import { paintError } from "../../render/paint.ts";
import { printable, printableLine } from "../../render/text.ts";
import { redact } from "../../store/location.ts";
import { closeResources } from "./exit.ts";
import { flush, note, reserveStdout } from "./output.ts";

const GUIDE = `
A program is a JavaScript or TypeScript file in which "// %% id" starts a step.

Examples:
  esg run steps.js                     run it; the next time, only what changed runs
  esg run steps.js --allow-read data   let steps read the folder data
  esg status                           what would run, and why
  esg show "rows.length" --at load     look at a value
  esg calls                            what was done outside, and what waits
  esg fix                              repair a failing step

"esg help COMMAND" lists a command's options.
Exit status: 0 all well, 1 a step failed, 2 bad usage or input, 3 a call waits for a decision.`;

export function createProgram(): Command {
  return new Command("esg")
    .description(manifest.description)
    .version(manifest.version)
    .addHelpText("after", GUIDE)
    .configureHelp({ subcommandTerm: (command) => new Help().subcommandTerm(command).replace(" [options]", "") })
    .exitOverride()
    .configureOutput({ outputError: (text) => complain(text.replace(/^error: /, "")) })
    .hook("preAction", (_, command) => {
      if (command.opts().json || command.opts().raw) reserveStdout();
    });
}

export async function execute(program: Command): Promise<never> {
  try {
    await program.parseAsync();
  } catch (error) {
    if (!(error instanceof CommanderError)) printError(error);
    process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : 2;
  }
  await closeResources();
  await flush();
  // A tools module may have left a connection or a timer open.
  process.exit();
}

/** One line on standard error. With ESG_DEBUG, the stack follows. */
export function printError(error: unknown): void {
  const expected = error instanceof EsgError;
  complain(expected ? error.message : `Unexpected error: ${messageOf(error)} (ESG_DEBUG=1 shows the stack)`);
  if (process.env.ESG_DEBUG && error instanceof Error) note(printable(error.stack ?? ""));
}

function complain(message: string): void {
  note(`${paintError("red", "esg:")} ${printableLine(message.trim().replace(/postgres(?:ql)?:\/\/\S+/gi, redact))}`);
}
