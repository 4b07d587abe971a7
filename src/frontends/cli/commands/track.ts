/** The command that says which program a file is, where esg cannot tell. */
import { type Command, Option } from "commander";
import { addCommonOptions, type CommonOptions } from "../../common/options.ts";

export interface TrackOptions extends CommonOptions {
  was?: string;
  new?: boolean;
}

export function register(program: Command): void {
  const command = program
    .command("track")
    .description("say whether a file is a renamed program, where esg cannot tell; runs nothing")
    .argument("<file>", "the program")
    .option("--was <file>", "its former name, whose results and calls it takes over")
    .addOption(new Option("--new", "it takes over no other file's calls").conflicts("was"));
  addCommonOptions(command, { only: ["json", "store", "split"] }).action(async (file: string, flags: TrackOptions) => {
    await (await import("../tracking.ts")).track({ ...flags, file });
  });
}
