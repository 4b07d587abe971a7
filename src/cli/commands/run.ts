import type { Command } from "commander";
import { addCommonOptions, type CommonOptions } from "../options.ts";

export function register(program: Command): void {
  addCommonOptions(program.command("run"))
    .description("bring a program up to date")
    .argument("[file]", "the program")
    .action(async (file: string | undefined, flags: CommonOptions) => {
      const { openExisting, openWorkspace } = await import("../open.ts");
      const { showRun } = await import("../live-run.ts");
      const { remember, workspaceKey } = await import("../remembered.ts");
      flags.file ??= file;
      await using opened = await (flags.file ? openWorkspace(flags, { recall: "nothing" }) : openExisting(flags));
      const { path, settings, options } = opened.target;
      if (flags.file && path) remember(path, settings, workspaceKey(options.store, options.name));
      await showRun(opened, flags, (options) => opened.workspace.run(options));
    });
}
