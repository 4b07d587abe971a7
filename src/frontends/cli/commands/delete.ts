import type { Command } from "commander";
import { addCommonOptions } from "../../common/options.ts";

export function register(program: Command): void {
  addCommonOptions(program.command("delete"), { only: ["file", "json", "store", "name"] })
    .description("erase a workspace from its store, with its record of calls; your files stay")
    .option("--yes", "do not ask first")
    .action(async (flags) => (await import("../delete.ts")).deleteCommand(flags));
}
