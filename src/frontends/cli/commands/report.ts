import { realpathSync, statSync, writeFileSync } from "node:fs";
import { basename, resolve } from "node:path";
import type { Command } from "commander";
import { EsgError, messageOf } from "../../../core/errors.ts";
import { isNotebookPath } from "../../../program/notebook/format.ts";
import { printableLine } from "../../../render/text.ts";
import { addCommonOptions, type CommonOptions } from "../../common/options.ts";
import { print, printJson, write } from "../../common/output.ts";

interface ReportFlags extends CommonOptions {
  output: string;
  title?: string;
}

export function register(program: Command): void {
  addCommonOptions(
    program
      .command("report")
      .description("write the graph and each step's results as one HTML page")
      .option("-o, --output <file>", 'the page, or "-" for standard output', "esg-report.html")
      .option("--title <text>", "its heading (default: the program's file name)"),
    { omit: ["force"] },
  ).action(async ({ output, title, ...flags }: ReportFlags) => {
    await using opened = await (await import("../../common/open.ts")).openExisting(flags, { readOnly: true });
    const source = opened.file?.path;
    if (output !== "-") checkOutput(output, source);
    const name = source && basename(source);
    // A notebook's lines are not those of its file.
    const file = name && !isNotebookPath(name) ? name : undefined;
    const html = await opened.workspace.report({ title: title ?? name, file });
    if (output === "-") return flags.json ? printJson({ html }) : write(html);
    try {
      writeFileSync(output, html);
    } catch (error) {
      throw new EsgError("unwritable-file", `${output} cannot be written: ${messageOf(error)}.`, { cause: error });
    }
    if (flags.json) printJson({ path: resolve(output), bytes: Buffer.byteLength(html) });
    else print(printableLine(`Wrote ${output}`));
  });
}

/** `esg report -o steps.js` is an easy slip for `--file steps.js`. */
function checkOutput(output: string, source: string | undefined): void {
  if (!statSync(output, { throwIfNoEntry: false })?.isFile()) return;
  if (/\.html?$/i.test(output) && realpathSync.native(output) !== source) return;
  throw new EsgError(
    "file-exists",
    `${output} exists and is not a page, so it was left alone. Give -o a name that ends in .html.`,
  );
}
