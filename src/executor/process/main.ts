/** The sandbox process. Running out of memory can abort it, so it holds nothing that the host cannot make again. */
import { messageOf } from "../../core/errors.ts";
import type { CompiledUnit } from "../code.ts";
import { Compiler } from "../compiler/compiler.ts";
import type { KernelTurn } from "../guest/kernel/ending.ts";
import type { ProcessFailure } from "../guest/kernel/main.ts";
import type {
  Compiled,
  FromSandbox,
  GuestTurn,
  ModuleUnits,
  Question,
  SandboxRequest,
  ToSandbox,
} from "../protocol.ts";
import { siteToken } from "../sites.ts";
import { Guest, type GuestCode } from "./guest.ts";
import { compileModule, compileRestored, type UnitSources } from "./module-units.ts";
import { RandomStreams } from "./random.ts";
import { StepOutput } from "./step-output.ts";
import { WasmWatch } from "./wasm-watch.ts";

interface Prepared {
  source: string;
  code: CompiledUnit | ProcessFailure;
  compiled: Compiled;
}

let guest: Guest | undefined;
let guestCode: GuestCode | undefined;
let compiler = new Compiler();
let prepared: Prepared | undefined;
let next: string | undefined;
let random = new RandomStreams("", []);
let rejection: ProcessFailure | undefined;
let isRunning = false;
let wasm: WasmWatch | undefined;
let takeAnswer: (answer: unknown) => void;

const send = (message: FromSandbox): void => void process.send?.(message);
let output = new StepOutput(0, send);

async function attempt(compile: () => CompiledUnit | Promise<CompiledUnit>): Promise<CompiledUnit | { error: string }> {
  try {
    return await compile();
  } catch (error) {
    return { error: messageOf(error) };
  }
}

function offTheClock<T>(work: () => T): T {
  const began = performance.now();
  const result = work();
  send({ type: "compiled", ms: performance.now() - began });
  return result;
}

const unitSources = (): UnitSources => ({
  compiler,
  askHost: (job) => answer({ type: "units", job }) as Promise<ModuleUnits>,
  offTheClock,
});

function answer(question: Question): unknown {
  switch (question.type) {
    case "compile-module":
      return attempt(() => compileModule(unitSources(), question.body, question.module));
    case "compile-expression":
      return attempt(() => compiler.expression(question.source, question.module));
    case "compile-restored":
      return compileRestored(unitSources(), question.codes);
    case "locate":
      return question.frames.map(([script, position]) => compiler.locate(script, position));
    case "compute":
      if (question.service.startsWith("streams/")) {
        const [service, payload] = [question.service.slice("streams/".length), question.payload];
        return import("./stream-services.ts").then(async (streams) => ({
          answer: await streams.computeForStreams(service, payload),
        }));
      }
      return import("./services.ts").then(async ({ compute }) => ({
        answer: await compute(question.service, question.payload),
      }));
    case "random":
      return random.hex(question.stream, question.count);
    case "output":
      return output.write(question);
    case "wasm":
      return wasm?.note(question.bytes);
    case "ended":
      wasm?.pause();
      isRunning = false;
      return undefined;
    default:
      output.flush();
      send({ type: "question", question, random: random.use });
      return new Promise((resolve) => {
        takeAnswer = resolve;
      });
  }
}

function noteRejection(reason: unknown): void {
  if (!(reason instanceof Error))
    rejection ??= { name: "Error", message: `Uncaught (in promise) ${String(reason)}`, stack: "" };
  else {
    // isolated-vm has this to say of any object that is no error, and adds frames of its own below a rule.
    const message = reason.message.startsWith("An object was thrown")
      ? "Uncaught (in promise): an object that is not an error"
      : reason.message;
    rejection ??= {
      name: reason.name,
      message,
      stack: reason.stack?.split("\n    at (<isolated-vm boundary>)")[0] ?? "",
    };
  }
}

function compileStep(source: string): Prepared {
  try {
    const { unit, ...compiled } = compiler.step(source);
    return { source, code: unit, compiled };
  } catch (error) {
    const { offset = 0 } = error as { offset?: number };
    const message = error instanceof RangeError ? "The code is nested too deeply. Split it up" : messageOf(error);
    const code = { name: "SyntaxError", message, stack: `\n    at ${siteToken("source", offset)}` };
    return { source, code, compiled: { id: "source", sites: { source: 0 }, moved: false } };
  }
}

async function advance(request: SandboxRequest): Promise<KernelTurn> {
  if (request.type === "start" && (request.reset || !guest)) {
    guest?.dispose();
    compiler = new Compiler();
    prepared = undefined;
    const onCatastrophe = (): void => send({ type: "out-of-memory" });
    wasm = new WasmWatch(request.memoryMb, onCatastrophe);
    guest = new Guest({
      memoryMb: request.memoryMb,
      answer,
      onRejection: noteRejection,
      onCatastrophe,
      code: guestCode,
    });
  }
  const isolate = guest as Guest;
  if (request.type === "stop") return isolate.call("salvage", []);
  try {
    if (request.type === "wake") await isolate.run("wake", [request.wake], request.timeoutMs);
    else {
      rejection = undefined;
      isRunning = true;
      wasm?.resume();
      random = new RandomStreams(request.start.readings.seed, request.start.readings.draws);
      output = new StepOutput(request.start.outputChars, send);
      next = request.next;
      if (prepared?.source !== request.start.source) prepared = compileStep(request.start.source);
      await isolate.run("start", [request.start, prepared.code], request.timeoutMs);
    }
    if (!rejection && isolate.callNow("endQuietly")) return isolate.callNow("takeTurn");
    const turn = await isolate.call<KernelTurn | "value">("settle", [rejection]);
    if (turn !== "value") return turn;
    const clone = await isolate.call<[unknown]>("takeValue", []).catch(() => undefined);
    const last = await isolate.call<KernelTurn>("end", []);
    if (last.type === "ended" && last.ending.status === "peeked") last.ending.clone = clone;
    return last;
  } catch (error) {
    if (isolate.disposed)
      return {
        type: "ended",
        ending: { status: "memory" },
        reads: [],
        footprint: [],
        clock: [],
        stopwatch: [],
      };
    if (messageOf(error) === "Script execution timed out.") return isolate.call("salvage", []);
    throw error;
  }
}

function withOutput(turn: KernelTurn): GuestTurn {
  const unsent = output.takeUnsent();
  return turn.type === "ended" ? { ...turn, output: unsent, stdout: output.end() } : { ...turn, output: unsent };
}

process.on("message", async (message: ToSandbox) => {
  if (message.type === "answer") return takeAnswer(message.answer);
  if (message.type === "deadline") return isRunning && send({ type: "overdue" });
  const turn = withOutput(await advance(message.request));
  const isLast = turn.type === "ended";
  isRunning &&= !isLast;
  if (isLast) wasm?.pause();
  send({
    type: "turn",
    turn,
    compiled: isLast ? prepared?.compiled : undefined,
    random: random.use,
    crowded: isLast && !!guest?.crowded,
  });
  if (isLast && next !== undefined) prepared = compileStep(next);
});
// An ordinary exit would wait for a step that is still running.
process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));

export function useGuestCode(code: GuestCode): void {
  guestCode = code;
}

/** Runs what every first step needs, so that V8 has compiled it when start.ts makes the cache. */
export function warmUp(): GuestCode {
  new Compiler().step(
    "const { a = 1 } = {}, b = [a].map((c) => c + 1); function d(e) { for (const f of e) if (f) return f.g } let h = await d(b); h += 1",
  );
  const sample = new Guest({ memoryMb: 128, answer, onRejection: noteRejection, onCatastrophe: () => {} });
  const code = sample.compiledCode();
  sample.dispose();
  return code;
}
