import type { WorkspaceOptions } from "../engine/types.ts";
import type { ExecutionResult } from "./execute-step.ts";
import { Workspace } from "./workspace.ts";

/** Runs steps one at a time. Names carry over between calls, and executing an id again replaces that step. */
export class Executor implements AsyncDisposable {
  readonly #options: WorkspaceOptions;
  #workspace: Promise<Workspace> | undefined;

  constructor(options: WorkspaceOptions = {}) {
    this.#options = options;
  }

  async execute(id: string, source: string): Promise<ExecutionResult> {
    return (await this.open()).internal.executeStep(id, source);
  }

  async close(): Promise<void> {
    await (await this.open()).close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** @internal The workspace behind the executor, opened on first use. */
  open(): Promise<Workspace> {
    this.#workspace ??= Workspace.open(this.#options);
    return this.#workspace;
  }
}
