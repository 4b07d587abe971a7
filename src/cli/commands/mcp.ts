import type { Command } from "commander";
import { interruptSignal } from "../interrupt.ts";
import { addCommonOptions, type CommonOptions } from "../options.ts";
import { note, reserveStdout } from "../output.ts";
import { printableLine } from "../text.ts";

export function register(program: Command): void {
  const command = program
    .command("mcp")
    .description("serve the agent tools to an MCP client, over standard input and output")
    .option("--store <where>", "a SQLite file or postgres:// URL (default: $ESG_STORE, or memory)")
    .option("--name <name>", 'the workspace to begin in (default: "default")');
  addCommonOptions(command, { omit: ["file", "json", "split", "force", "store", "name"] }).action(
    async (flags: CommonOptions) => {
      // Before the tools module loads, since it may print.
      const output = reserveStdout();
      const { resolveOptions } = await import("../target.ts");
      const { serve } = await import("../../mcp/serve.ts");
      await serve(await resolveOptions(flags, { recall: "nothing" }), {
        input: process.stdin,
        output,
        signal: interruptSignal(),
        onError: (error) => note(`esg mcp: ${printableLine(error.message.slice(0, 500))}`),
      });
    },
  );
}
