import type { Command } from "commander";
import { printableLine } from "../../../render/text.ts";
import { interruptSignal } from "../../common/interrupt.ts";
import { addCommonOptions, type CommonOptions } from "../../common/options.ts";
import { note, reserveStdout } from "../../common/output.ts";

export function register(program: Command): void {
  const command = program
    .command("mcp")
    .description("serve the agent tools to an MCP client, over standard input and output")
    .option("--store <where>", "a SQLite file or postgres:// URL (default: $ESG_STORE, or memory)")
    .option("--name <name>", 'the server\'s workspace; it reaches this and those that it makes (default: "default")')
    .option("--workspace <name...>", "other workspaces in the store that it may reach");
  addCommonOptions(command, { omit: ["file", "json", "split", "force", "store", "name"] }).action(
    async (flags: CommonOptions & { workspace?: string[] }) => {
      // Before the tools module loads, since it may print.
      const output = reserveStdout();
      const { resolveOptions } = await import("../../common/target.ts");
      const { serve } = await import("../../mcp/serve.ts");
      const options = await resolveOptions(flags, { recall: "nothing" });
      await serve(
        { ...options, shared: flags.workspace },
        {
          input: process.stdin,
          output,
          signal: interruptSignal(),
          log: (text) => note(`esg mcp: ${printableLine(text)}`),
        },
      );
    },
  );
}
