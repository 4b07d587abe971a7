import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import type { RunReport } from "../../src/core/report.ts";
import { Workspace } from "../../src/index.ts";
import { makeProject, type Tree } from "./project.ts";

/** A program's folder with the repository's own packages installed in it. */
export function makeProjectWithPackages(tree: Tree = {}): string {
  return makeProject({ node_modules: { link: join(import.meta.dirname, "../../node_modules") }, ...tree });
}

/** Steps are called s1, s2 and so on. */
export function programOf(steps: string[]): string {
  return steps.map((source, index) => `// %% s${index + 1}\n${source}\n`).join("");
}

/** Opens the folder's SQLite store with a new sandbox, runs the program and closes: each call is a restart. */
export async function runAfterRestart(root: string, program: string, options: object = {}): Promise<RunReport> {
  const workspace = await Workspace.open({ root, store: join(root, "../store.sqlite"), ...options });
  try {
    await workspace.load(program);
    return await workspace.run();
  } finally {
    await workspace.close();
  }
}

export const ranIn = ({ steps }: RunReport) => steps.filter((step) => step.ran).map((step) => step.id);
export const printedIn = ({ steps }: RunReport) => steps.map((step) => step.stdout).join("");
export const errorsIn = ({ steps }: RunReport) => steps.flatMap((step) => step.error?.stack ?? []);

export async function printedByNode(root: string, program: string): Promise<string> {
  return (await promisify(execFile)(process.execPath, ["--input-type=module", "-e", program], { cwd: root })).stdout;
}
