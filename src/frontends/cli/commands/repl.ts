import type { Command } from "commander";
import { EsgError } from "../../../core/errors.ts";
import { addCommonOptions, type CommonOptions } from "../../common/options.ts";

export function register(program: Command): void {
  addCommonOptions(
    program
      .command("repl")
      .description("open a console in which each entry is a step that can be edited and replayed")
      .argument("[file]", "a program to start from, which changes only on .save")
      .option("--model <name>", "the model for .fix (default: $ESG_MODEL)"),
  ).action(async (file: string | undefined, flags: CommonOptions & { model?: string }) => {
    if (file !== undefined && flags.file !== undefined && file !== flags.file) {
      throw new EsgError("bad-usage", `Two programs are named, ${file} and ${flags.file}. Give one.`);
    }
    await (await import("../../repl/main.ts")).runRepl({ ...flags, file: file ?? flags.file });
  });
}
