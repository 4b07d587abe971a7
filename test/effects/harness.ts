import { join } from "node:path";
import { onTestFinished } from "vitest";
import { Workspace } from "../../src/index.ts";
import { folder } from "./driver.ts";

export const programOf = (steps) =>
  Object.entries(steps)
    .map(([id, source]) => `// %% ${id}\n${source}\n`)
    .join("");

export const ranIn = (report) => report.steps.filter((step) => step.ran).map((step) => step.id);

export const stepOf = (report, id) => report.steps.find((step) => step.id === id);

/** A workspace on a SQLite store, which a test can close and open again with other options. */
export async function open(options = {}) {
  const root = options.root ?? folder();
  let settings = { store: join(root, ".esg", "test.db"), root, ...options };
  const session = {
    root,
    workspace: await Workspace.open(settings),
    async run(steps, runOptions) {
      if (steps) await session.workspace.load(programOf(steps));
      return session.workspace.run(runOptions);
    },
    async restart(changes = {}) {
      await session.workspace.close();
      settings = { ...settings, ...changes };
      session.workspace = await Workspace.open(settings);
    },
  };
  onTestFinished(() => session.workspace.close());
  return session;
}
