import { existsSync, realpathSync } from "node:fs";
import { basename } from "node:path";
import type { Command } from "commander";
import type { WorkspaceOptions } from "../../../engine/types.ts";
import { printableLine } from "../../../render/text.ts";
import { addCommonOptions, type CommonOptions } from "../../common/options.ts";
import { print, printJson } from "../../common/output.ts";

interface InstallOptions extends CommonOptions {
  name: string;
  displayName?: string;
  prefix?: string;
}

const UNUSED = ["file", "store", "name", "split", "force"] as const;
const PARENT_CHECK_MS = 1_000;

const EXAMPLES = `
Every notebook that uses the kernel gets the grants given here, and no others.

Examples:
  esg kernel install
  esg kernel install --name esg-data --allow-read ~/data --timeout 600000`;

export function register(program: Command): void {
  const kernel = program.command("kernel").description("use esg as a Jupyter kernel");
  addCommonOptions(
    kernel
      .command("install")
      .description("register the kernel with Jupyter")
      .option("--name <name>", "the kernel's name", "esg")
      .option("--display-name <text>", "what Jupyter's menus call it")
      .option("--prefix <folder>", "install into this Python environment, instead of for this user"),
    { omit: UNUSED },
  )
    .addHelpText("after", EXAMPLES)
    .action(install);

  addCommonOptions(
    kernel
      .command("start")
      .description("run the kernel, as Jupyter does")
      .argument("<connection-file>")
      // `jupyter run` passes its own arguments on.
      .allowExcessArguments(),
    { omit: [...UNUSED, "json"] },
  ).action(start);
}

async function install({ name, displayName, prefix, json, ...flags }: InstallOptions): Promise<void> {
  await (await import("../../jupyter/sockets.ts")).loadZeroMq();
  const { settings, options } = await (await import("../../common/target.ts")).resolveTarget(flags, {
    recall: "nothing",
  });
  // A bad grant is better refused now than in Jupyter's log.
  const { Workspace } = await import("../../../workspace/workspace.ts");
  await (await Workspace.open({ ...options, store: undefined })).close();

  const { allowRead, allowWrite, allowNet, allowEnv, netEffect, tools, timeout, memory, jobs } = settings;
  const given = {
    "allow-read": allowRead,
    "allow-write": allowWrite,
    "allow-net": allowNet,
    "allow-env": allowEnv,
    "net-effect": netEffect,
    tools,
    "mcp-config": settings.mcpConfig,
    openapi: settings.openapi,
    secret: settings.secret,
    timeout,
    memory,
    jobs,
    "require-confinement": settings.requireConfinement,
  };
  const grants = Object.entries(given).flatMap(([flag, values]) =>
    [values ?? []].flat().map((value) => `--${flag}=${value}`),
  );
  const argv = [
    process.execPath,
    realpathSync(process.argv[1] ?? ""),
    "kernel",
    "start",
    ...grants,
    "{connection_file}",
  ];
  displayName ??= `${name} (TypeScript)`;
  const path = (await import("../../jupyter/install.ts")).installKernel({ name, displayName, prefix, argv });
  if (json) return printJson({ name: name.toLowerCase(), displayName, path, argv });
  print(printableLine(`Installed the kernel "${displayName}" in ${path}`));
  print(
    printableLine(
      grants.length > 0 ? `It runs with ${grants.join(" ")}` : "Its cells can reach no file, host or tool.",
    ),
  );
}

async function start(connectionFile: string, flags: CommonOptions): Promise<void> {
  const connection = (await import("../../jupyter/connection.ts")).readConnection(connectionFile);
  const { JupyterKernel } = await import("../../jupyter/kernel.ts");
  const kernel = await JupyterKernel.open(connection, (path) => resolveFor(path, flags), process.env.JPY_SESSION_NAME);
  process.on("SIGINT", () => kernel.interrupt()).once("SIGTERM", () => kernel.stop());
  // Jupyter sets this if the kernel should not outlive it.
  const parent = process.env.JPY_PARENT_PID ? process.ppid : undefined;
  if (parent) setInterval(() => process.ppid === parent || kernel.stop(), PARENT_CHECK_MS).unref();
  await kernel.serve();
}

/** The flags are the only source of grants: what `esg run` remembers of the notebook does not count. */
async function resolveFor(notebook: string | undefined, flags: CommonOptions): Promise<WorkspaceOptions> {
  const { resolveOptions } = await import("../../common/target.ts");
  // Without a notebook there is nothing to name a workspace after, whatever ESG_STORE says.
  if (notebook === undefined) return resolveOptions({ ...flags, store: ":memory:" }, { recall: "nothing" });
  if (existsSync(notebook)) return resolveOptions({ ...flags, file: notebook }, { recall: "nothing" });
  return resolveOptions({ ...flags, name: basename(notebook) }, { recall: "nothing", fallback: "folder" });
}
