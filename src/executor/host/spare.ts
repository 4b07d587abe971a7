/** A sandbox process that belongs to no workspace: a new one, or one that has been cleared of the last. */
import { isConfinedAsFound, startSandboxProcess } from "./confinement.ts";
import type { SandboxProcess } from "./sandbox-process.ts";

export interface ProcessNeeds {
  env: Readonly<Record<string, string>>;
  memoryMb: number;
}

export class Spare {
  readonly env: ProcessNeeds["env"];
  /** Rejects if no process can be started. */
  readonly started: Promise<SandboxProcess>;
  #process: SandboxProcess | undefined;
  #isClean: Promise<boolean> | boolean = true;
  #isWanted = false;
  #isEnded = false;

  constructor({ env, memoryMb }: ProcessNeeds, used?: SandboxProcess) {
    this.env = env;
    // The host may be too busy to hear that the process is ready, as while a command is still loading.
    const onSpawn = (attempt: SandboxProcess): void => {
      attempt.send({ type: "preboot", memoryMb });
      this.#adopt(attempt);
    };
    if (used) {
      this.#adopt(used);
      this.#isClean = used.prepare({ type: "clear" });
    }
    this.started = used ? Promise.resolve(used) : startSandboxProcess(env, onSpawn);
    this.started.catch(() => {});
  }

  /** Only one that somebody waits for keeps the host from exiting. */
  setWanted(isWanted: boolean): void {
    this.#isWanted = isWanted;
    if (this.#process?.alive) this.#process.setBusy(isWanted);
  }

  /** Whether it is fit to be used. It is ended if not. */
  async check(): Promise<boolean> {
    const process = await this.started.catch(() => undefined);
    if (process && (await this.#isClean) && process.alive && isConfinedAsFound(process)) return true;
    void this.end();
    return false;
  }

  /** Resolves once it has an unused isolate, or with false if it is not fit to be used. Calls are served in order. */
  async boot(memoryMb: number): Promise<boolean> {
    if (!(await this.check())) return false;
    return (this.#process as SandboxProcess).prepare({ type: "boot", memoryMb });
  }

  async end(): Promise<void> {
    this.#isEnded = true;
    await this.#process?.kill();
  }

  #adopt(process: SandboxProcess): void {
    this.#process = process;
    if (this.#isEnded) void process.kill();
    else process.setBusy(this.#isWanted);
  }
}
