/** The commands that bring a program up to date. */
import { type Command, Option } from "commander";
import { EsgError } from "../../../core/errors.ts";
import { addCommonOptions, type CommonOptions, nonEmpty } from "../../common/options.ts";

export interface RunCommandOptions extends CommonOptions {
  watch?: boolean;
  quiet?: boolean;
  raw?: boolean;
  again?: boolean;
  refresh?: boolean;
  runId?: string;
}

const QUIET = "leave out what steps print, and their values";

const RUN_EXAMPLES = `
"esg run FILE" remembers FILE and its options for later commands in this folder.

Examples:
  esg run steps.js
  esg run report.ts --allow-read data --allow-write out --watch
  esg run daily.js --tools tools.mjs --run-id 2026-03-02
  esg run export.js --raw > out.tsv
  esg run top.js --allow-env REGION -- --top 3
  esg run --split script.js`;

/** Commander drops the "--", so its place is found in the command line. */
function splitOperands(operands: string[]): { file?: string; args?: string[] } {
  const at = process.argv.indexOf("--");
  const args = at < 0 ? undefined : process.argv.slice(at + 1);
  const [file, extra] = operands.slice(0, Math.max(0, operands.length - (args?.length ?? 0)));
  if (extra === undefined) return { file, args };
  throw new EsgError("bad-usage", `Name one program. Its own arguments go after "--": esg run ${file} -- ${extra}`);
}

export function register(program: Command): void {
  addCommonOptions(
    program
      .command("run")
      .description("bring a program up to date, running only what has changed")
      .usage("[options] [file] [-- args...]")
      .argument("[file]", "the program")
      .argument("[args...]", 'after "--": the program\'s own arguments, for process.argv')
      .option("-w, --watch", "run again when the program, or a file that it reads, changes")
      .option("--again", "make the calls that are held because they look like repeats")
      .option("--refresh", "ask every read again, and rerun what follows from the answers that changed")
      .option("--run-id <id>", "for a job that recurs: a new id acts anew, and the same id resumes", nonEmpty)
      .addOption(
        new Option("--raw", "print only the program's own output, whole, as Node would").conflicts([
          "json",
          "quiet",
          "watch",
        ]),
      )
      .option("-q, --quiet", QUIET),
  )
    .addHelpText("after", RUN_EXAMPLES)
    .action(async (first: string | undefined, rest: string[], given: RunCommandOptions) => {
      const { file, args } = splitOperands(first === undefined ? [] : [first, ...rest]);
      if (file !== undefined && given.file !== undefined && file !== given.file) {
        throw new EsgError("bad-usage", `Two programs are named, ${file} and ${given.file}. Give one.`);
      }
      const flags = { ...given, file: file ?? given.file, args };
      if (flags.watch) return (await import("../watch.ts")).watch(flags);
      const { openToRun, runAndExplain } = await import("../running.ts");
      await using opened = await openToRun(flags);
      await runAndExplain(opened, flags, (options) => opened.workspace.run(options));
    });

  addCommonOptions(
    program
      .command("replay")
      .description("run a step again for real, then the steps that this makes stale")
      .argument("<step>", "the step's id")
      .option("-q, --quiet", QUIET),
  ).action(async (step: string, flags: RunCommandOptions) => {
    const { openExisting } = await import("../../common/open.ts");
    const { runAndExplain } = await import("../running.ts");
    await using opened = await openExisting(flags);
    await runAndExplain(opened, flags, (options) => opened.workspace.replay(step, options));
  });
}
