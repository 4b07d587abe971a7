import type { StepError, StepReport } from "../core/report.ts";
import type { WorkspaceOptions } from "../engine/types.ts";
import { Workspace, withSession } from "./workspace.ts";

export interface ExecutionResult {
  stepId: string;
  success: boolean;
  /** Clones of the values that this step wrote. One that cannot be cloned, such as a function, is given as its preview. */
  namespace: Record<string, unknown>;
  stdout: string;
  value?: string;
  error?: StepError;
}

/** For esg's own parts: the workspace behind an executor. */
export let workspaceBehind: (executor: Executor) => Promise<Workspace>;

/** Runs steps one at a time. Names carry over between calls, and executing an id again replaces that step. */
export class Executor implements AsyncDisposable {
  readonly #options: WorkspaceOptions;
  #workspace: Promise<Workspace> | undefined;

  static {
    workspaceBehind = (executor) => executor.#open();
  }

  constructor(options: WorkspaceOptions = {}) {
    this.#options = options;
  }

  async execute(id: string, source: string): Promise<ExecutionResult> {
    return withSession(await this.#open(), async (session) => {
      await session.revisions.commit(session.program.set(id, source), { type: "set", id });
      const { steps } = await session.run({ retry: id });
      const { status, reason, writes, stdout, value, error } = steps[session.program.indexOf(id)] as StepReport;
      const values: [string, unknown][] = [];
      for (const { name, preview } of writes)
        values.push([name, ((await session.peek(name, { at: id, clone: true })).clone ?? [preview])[0]]);
      const message = `The step is ${reason}, which failed`;
      const failure =
        status === "blocked" ? { name: "Error", message, stack: `Error: ${message}`, code: "blocked" } : error;
      return {
        stepId: id,
        success: status === "ok",
        namespace: Object.fromEntries(values),
        stdout,
        value,
        error: failure,
      };
    });
  }

  async close(): Promise<void> {
    await (await this.#open()).close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #open(): Promise<Workspace> {
    this.#workspace ??= Workspace.open(this.#options);
    return this.#workspace;
  }
}
