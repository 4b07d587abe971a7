import type { Command } from "commander";
import { addCommonOptions } from "../../common/options.ts";

export function register(program: Command): void {
  addCommonOptions(program.command("copy"), { only: ["file", "json", "store", "name"] })
    .description("copy a workspace, with its results, ledger and history, to another store or name")
    .option("--to-store <where>", "a SQLite file or postgres:// URL (default: the same store)")
    .option("--to-name <name>", "the copy's name (default: the same name)")
    .option("--to-file <file>", 'write the program to a new file, and put the copy where "esg run FILE" looks')
    .action(async (flags) => (await import("../copy.ts")).copy(flags));
}
