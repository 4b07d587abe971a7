/** What `require("esg:host")` gives to the modules of the sandbox's standard library. It grants nothing: the host checks every call. */
export interface HostApi {
  /** A recorded call that the step awaits. The step does not end before it is answered or cancelled. It never rejects. */
  call(kind: string, payload: string): { answer: Promise<string>; cancel(): void };
  /** A call that is answered at once, and checked against the outside before its step is reused. */
  callSync(kind: string, payload: string): string;
  /** Sets the program's exit status. With `ends`, it throws, and nothing more that the step does is seen. */
  exit(code: number, ends: boolean): void;
  /** `from` is a module's id, or null for a step. `resolve` gives an id. */
  require(specifier: string, from: string | null): unknown;
  resolve(specifier: string, from: string | null, isRequired: boolean): string;
  /** Makes the next use of a module load it again. */
  unload(id: string): void;
  /** A pure function of its text, computed by the sandbox process (`process/services.ts`). Not recorded. */
  compute(service: string, payload: string): string;
  /** The next `count` bytes of the step's recorded, cryptographically strong random stream, in hex. */
  randomHex(count: number): string;
  /** Milliseconds for measuring how long something takes. They are recorded apart from what `Date` is told. */
  stopwatch(): number;
  /** Adds text to the step's output, by default to standard output. With `isBytes`, each character stands for a byte. */
  write(text: string, stream?: "stdout" | "stderr", isBytes?: boolean): void;
  /** `util.inspect` and `util.format`. */
  inspect(value: unknown, options?: object): string;
  format(...values: unknown[]): string;
  formatWith(options: object, values: unknown[]): string;
  /** Changes the options that printing starts from, and gives as JSON all that have been changed. */
  inspectDefaults(changes: object): string;
  asyncContext: AsyncContextApi;
  /** Runs no trap. */
  isProxy(value: unknown): boolean;
}

/** One value that follows the code through awaits, callbacks and timers, once it has been enabled. */
export interface AsyncContextApi {
  enable(): void;
  get(): unknown;
  run(context: unknown, work: (...args: unknown[]) => unknown, self: unknown, args: unknown[]): unknown;
  /** Sets it for the rest of the present job, and at a step's top level for later steps too. */
  enter(context: unknown): void;
}
