/** The commands that change what is stored, and run nothing. */
import type { Command } from "commander";
import { count, formatBytes, printableLine } from "../../../render/text.ts";
import { addCommonOptions, type CommonOptions } from "../../common/options.ts";
import { print, printJson } from "../../common/output.ts";

export function register(program: Command): void {
  addCommonOptions(program.command("invalidate"), { omit: ["force"] })
    .description("say that something outside has changed, so that the steps that read it run again")
    .argument("<resource...>", 'a tool\'s resource ("tools" if it names none), or a URL')
    .action(async (resources: string[], flags: CommonOptions) => {
      await using opened = await (await import("../../common/open.ts")).openExisting(flags);
      const { workspace } = opened;
      const staleIds = async (): Promise<string[]> =>
        (await workspace.status()).steps.filter(({ state }) => state === "stale").map(({ id }) => id);
      const before = new Set(await staleIds());
      for (const resource of resources) await workspace.invalidate(resource);
      const stale = (await staleIds()).filter((id) => !before.has(id));
      if (flags.json) printJson({ resources, stale });
      else if (stale.length > 0) print(printableLine(`Now stale: ${stale.join(", ")}. "esg run" reads again.`));
      else print(printableLine(`No up-to-date step read ${resources.join(" or ")}.`));
    });

  addCommonOptions(program.command("gc"), { omit: ["force"] })
    .description("drop the stored results that the program does not use")
    .action(async (flags: CommonOptions) => {
      await using opened = await (await import("../../common/open.ts")).openExisting(flags);
      const collected = await opened.workspace.gc();
      if (flags.json) return printJson(collected);
      const { results, blobs, bytes } = collected;
      if (results + blobs === 0) return print("There was nothing to drop.");
      print(`Dropped ${count(results, "old result")} and ${count(blobs, "stored value")} (${formatBytes(bytes)}).`);
    });
}
