/**
 * One isolate, and all that this process knows of the steps that it runs.
 *
 * Invariant: whatever a workspace leaves in the process is held here, or dropped by `dispose`, so the next workspace
 * finds none of it. Guarded by test/executor/pool.test.ts.
 */
import { messageOf } from "../../core/errors.ts";
import type { CompiledUnit } from "../code.ts";
import { Compiler } from "../compiler/compiler.ts";
import type { KernelTurn } from "../guest/kernel/ending.ts";
import type { ProcessFailure } from "../guest/kernel/main.ts";
import type {
  Compiled,
  FromSandbox,
  GuestTurn,
  HostQuestions,
  ModuleUnits,
  Question,
  SandboxRequest,
} from "../protocol.ts";
import { siteToken } from "../sites.ts";
import { computeService, forgetComputations } from "./computations.ts";
import { Guest, type GuestCode } from "./guest.ts";
import { MemoryWatch } from "./memory-watch.ts";
import { compileModule, compileRestored, type UnitSources } from "./module-units.ts";
import { RandomStreams } from "./random.ts";
import { StepOutput } from "./step-output.ts";

interface Prepared {
  source: string;
  code: CompiledUnit | ProcessFailure;
  compiled: Compiled;
  /** The kernel has it already, for the next step that starts. */
  isInKernel?: boolean;
}

export interface GuestSessionOptions {
  memoryMb: number;
  code?: GuestCode;
  send(message: FromSandbox): void;
  /** Waits for the answer to the question that has just been sent. */
  readAnswer(): unknown;
}

/** The share of the limit past which values that no step is using should make room. */
const CROWDED = 0.5;
/** A longer script could fill the isolate's memory while no step is running that would answer for it. */
const MAX_AHEAD_CHARS = 50_000;
/** The questions that may carry much data, either way. */
const WITH_DATA = new Set<Question["type"]>(["call", "compute", "segment", "compile-module", "compile-restored"]);

export class GuestSession {
  readonly memoryMb: number;
  readonly guest: Guest;
  /** No step has started in it. */
  isUnused = true;
  /** A step's own code has started, and has not ended. */
  isRunning = false;
  /** A step was cut off, or filled the memory. */
  hasFaulted = false;
  readonly #send: (message: FromSandbox) => void;
  readonly #readAnswer: () => unknown;
  readonly #compiler = new Compiler();
  readonly #memory: MemoryWatch;
  #heapBytes = 0;
  #prepared: Prepared | undefined;
  #next: string | undefined;
  #random = this.#newRandom();
  #rejection: ProcessFailure | undefined;
  #output: StepOutput;

  constructor({ memoryMb, code, send, readAnswer }: GuestSessionOptions) {
    const onCatastrophe = (): void => send({ type: "out-of-memory" });
    this.memoryMb = memoryMb;
    this.#send = send;
    this.#readAnswer = readAnswer;
    this.#output = new StepOutput(0, send);
    this.#memory = new MemoryWatch(memoryMb, onCatastrophe);
    this.guest = new Guest({
      memoryMb,
      code,
      answer: (question) => this.#answer(question),
      onRejection: (reason) => {
        this.#rejection ??= describeRejection(reason);
      },
      onCatastrophe,
    });
  }

  /** Lets the step go on until it waits or ends, and sends that turn. */
  async serve(request: SandboxRequest): Promise<void> {
    const turn = this.#withOutput(await this.#advance(request));
    const isLast = turn.type === "ended";
    if (isLast) {
      this.#stopWatching();
      this.#heapBytes = this.guest.heapBytes;
    }
    this.#send({
      type: "turn",
      turn,
      compiled: isLast ? this.#prepared?.compiled : undefined,
      random: this.#random.use,
      crowded: isLast && this.#isCrowded,
    });
    if (isLast && this.#next !== undefined) this.compileAhead(this.#next);
  }

  /** Uses the time in which the host stores a result. */
  compileAhead(source: string): void {
    const prepared = this.#compileStep(source);
    const { code } = prepared;
    this.#prepared = prepared;
    if (this.hasFaulted || this.#isCrowded || !("script" in code) || code.script.length > MAX_AHEAD_CHARS) return;
    try {
      this.guest.compileNow(code);
      prepared.isInKernel = true;
    } catch {
      // The step will meet the same error when it starts.
    }
  }

  dispose(): void {
    this.#stopWatching();
    this.guest.dispose();
    forgetComputations();
  }

  get #isCrowded(): boolean {
    return this.#heapBytes > this.memoryMb * 2 ** 20 * CROWDED;
  }

  #newRandom(): RandomStreams {
    return new RandomStreams(() => this.#answer({ type: "seeds" }) as HostQuestions["seeds"][1]);
  }

  async #advance(request: SandboxRequest): Promise<KernelTurn> {
    const { guest } = this;
    if (request.type === "stop") return this.#salvage();
    try {
      if (request.type === "wake") await guest.run("wake", [request.wake], request.timeoutMs);
      else await guest.run("start", [request.start, this.#begin(request)], request.timeoutMs);
      if (!this.#rejection && guest.callNow("endQuietly")) return guest.callNow("takeTurn");
      const turn = await guest.call<KernelTurn | "value">("settle", [this.#rejection]);
      if (turn !== "value") return turn;
      const clone = await guest.call<[unknown]>("takeValue", []).catch(() => undefined);
      const last = await guest.call<KernelTurn>("end", []);
      if (last.type === "ended" && last.ending.status === "peeked") last.ending.clone = clone;
      return last;
    } catch (error) {
      this.hasFaulted = true;
      if (guest.disposed)
        return { type: "ended", ending: { status: "memory" }, reads: [], roots: [], clock: [], stopwatch: [] };
      if (messageOf(error) === "Script execution timed out.") return this.#salvage();
      throw error;
    }
  }

  #begin({ start, next }: Extract<SandboxRequest, { type: "start" }>): Prepared["code"] | undefined {
    this.isUnused = false;
    this.isRunning = true;
    this.#rejection = undefined;
    this.#random = this.#newRandom();
    this.#output = new StepOutput(start.outputChars, this.#send);
    this.#next = next;
    if (this.#prepared?.source !== start.source) this.#prepared = this.#compileStep(start.source);
    this.#memory.start(this.#heapBytes);
    const { code, isInKernel } = this.#prepared;
    this.#prepared.isInKernel = false;
    return isInKernel ? undefined : code;
  }

  #salvage(): Promise<KernelTurn> {
    this.hasFaulted = true;
    return this.guest.call("salvage", []);
  }

  #stopWatching(): void {
    this.isRunning = false;
    this.#memory.stop();
  }

  #answer(question: Question): unknown {
    if (WITH_DATA.has(question.type)) this.#memory.noteData();
    switch (question.type) {
      case "compile-module":
        return attempt(() => compileModule(this.#unitSources(), question.body, question.module));
      case "compile-expression":
        return attempt(() => this.#compiler.expression(question.source, question.module));
      case "compile-restored":
        return compileRestored(this.#unitSources(), question.codes);
      case "locate":
        return question.frames.map(([script, position]) => this.#compiler.locate(script, position));
      case "compute": {
        const answer = computeService(question.service, question.payload);
        return typeof answer === "string" ? { answer } : answer.then((late) => ({ answer: late }));
      }
      case "random":
        return this.#random.hex(question.stream, question.count);
      case "output":
        return this.#output.write(question);
      case "wasm":
        return this.#memory.noteWasm(question.bytes);
      case "ended":
        this.#stopWatching();
        return this.#send({ type: "storing" });
      default:
        this.#output.flush();
        this.#send({ type: "question", question, random: this.#random.use });
        return this.#readAnswer();
    }
  }

  #unitSources(): UnitSources {
    return {
      compiler: this.#compiler,
      askHost: (job) => this.#answer({ type: "units", job }) as ModuleUnits,
      offTheClock: (work) => {
        const began = performance.now();
        const result = work();
        this.#send({ type: "compiled", ms: performance.now() - began });
        return result;
      },
    };
  }

  #compileStep(source: string): Prepared {
    try {
      const { unit, ...compiled } = this.#compiler.step(source);
      return { source, code: unit, compiled };
    } catch (error) {
      const { offset = 0 } = error as { offset?: number };
      const message = error instanceof RangeError ? "The code is nested too deeply. Split it up" : messageOf(error);
      const code = { name: "SyntaxError", message, stack: `\n    at ${siteToken("source", offset)}` };
      return { source, code, compiled: { id: "source", sites: { source: 0 }, moved: false } };
    }
  }

  #withOutput(turn: KernelTurn): GuestTurn {
    const output = this.#output.takeUnsent();
    return turn.type === "ended" ? { ...turn, output, stdout: this.#output.end() } : { ...turn, output };
  }
}

function attempt(compile: () => CompiledUnit): CompiledUnit | { error: string } {
  try {
    return compile();
  } catch (error) {
    return { error: messageOf(error) };
  }
}

function describeRejection(reason: unknown): ProcessFailure {
  if (!(reason instanceof Error))
    return { name: "Error", message: `Uncaught (in promise) ${String(reason)}`, stack: "" };
  // isolated-vm has this to say of any object that is no error, and adds frames of its own below a rule.
  const message = reason.message.startsWith("An object was thrown")
    ? "Uncaught (in promise): an object that is not an error"
    : reason.message;
  return { name: reason.name, message, stack: reason.stack?.split("\n    at (<isolated-vm boundary>)")[0] ?? "" };
}
