/** The kernel's entry points. The sandbox process calls them one at a time, and microtasks run to the end after each. */
import type { StepError } from "../../../core/report.ts";
import type { CompiledUnit } from "../../code.ts";
import type { StartRequest, WakeEvent } from "../../protocol.ts";
import { ask, connectHost, connectRealm, type HostReference, isObject, realm, stepError } from "../bridge.ts";
import { adoptBuiltins } from "../heap/builtins.ts";
import { codeTable } from "../heap/code-table.ts";
import { caution } from "../heap/facts.ts";
import { writeLog } from "../heap/write-log.ts";
import { ownTime } from "../own-time.ts";
import type { KernelApi, Realm } from "../realm-api.ts";
import { conclude, type KernelTurn, observed } from "./ending.ts";
import { begin, current } from "./execution.ts";
import { hooks } from "./hooks.ts";
import { guardConstants } from "./names.ts";
import { peek } from "./preview.ts";

/** A failure that the sandbox process saw: the step did not compile, or left a rejection unhandled. */
export type ProcessFailure = Pick<StepError, "name" | "message" | "stack">;

/** What one entry point leaves for the next. */
const pending: {
  /** From `compileAhead`, `start` or `wake`, for `proceed`. */
  work?: () => void;
  /** From `compileAhead`, for `start`: a step's unit, and what gives its function if V8 accepted it. */
  ahead?: { unit: CompiledUnit; evaluate?: () => unknown };
  /** From `endQuietly`, for `takeTurn`. */
  turn?: () => KernelTurn;
  /** From `settle`, for `end`. */
  finish?: () => Promise<KernelTurn>;
} = {};

function fail({ name, message, stack }: ProcessFailure): void {
  current.failure ??= { error: { name, message, stack } };
}

function guarded(run: () => void): void {
  try {
    run();
  } catch (error) {
    hooks.fail(error);
  }
}

export function boot(
  install: (kernel: KernelApi) => Realm,
  answer: HostReference,
  takeLateAnswer: HostReference,
  signal: SharedArrayBuffer,
  write: HostReference,
): void {
  // A stack overflow can hand a step an error of this realm, from which it must not get to compile code here.
  for (const sample of [
    (): void => {},
    async (): Promise<void> => {},
    function* (): Generator {},
    async function* (): AsyncGenerator {},
  ]) {
    Reflect.deleteProperty(Object.getPrototypeOf(sample), "constructor");
  }
  connectHost({ answer, takeLateAnswer, signal: new Int32Array(signal), write });
  connectRealm(install(hooks));
  adoptBuiltins();
}

/** `compileAhead`, `start` and `wake` only take their arguments. `proceed` does the work. */
export function compileAhead(unit: CompiledUnit): void {
  pending.work = (): void => {
    pending.ahead = { unit };
    try {
      const body = realm.evaluate(unit.script);
      pending.ahead.evaluate = (): unknown => body;
    } catch {
      // Copying the error out of the isolate could run an earlier step's getters. The step meets it again when it starts.
    }
  };
}

/** Without `compiled`, it is the step that was compiled ahead. */
export function start(request: StartRequest, compiled?: CompiledUnit | ProcessFailure): void {
  const { unit, evaluate } = pending.ahead ?? {};
  pending.ahead = undefined;
  pending.work = (): void => (compiled ? runStep(request, compiled) : runStep(request, unit as CompiledUnit, evaluate));
}

export function wake(event: WakeEvent): void {
  pending.work = (): void => deliver(event);
}

export function proceed(): void {
  const { work } = pending;
  pending.work = undefined;
  work?.();
}

function runStep(request: StartRequest, compiled: CompiledUnit | ProcessFailure, evaluate?: () => unknown): void {
  const execution = begin(request);
  pending.finish = undefined;
  realm.beginStep();
  writeLog.begin(execution.footprint, request.checksWrites === true);
  ownTime.start();
  if (execution.halt) return;
  if (!("script" in compiled)) {
    fail(compiled);
    return;
  }
  if (compiled.hidesAssignments) guardConstants();
  guarded(() => {
    const done: Promise<void> = Reflect.apply(codeTable.evaluate(compiled, evaluate), realm.globals.globalThis, []);
    // Otherwise `then` would look for a constructor on the step's prototypes.
    Reflect.setPrototypeOf(done, null);
    const succeed = (returned: unknown): void => {
      if (returned !== undefined) execution.result = returned;
      execution.settled = true;
      ownTime.mark();
    };
    realm.originals.promiseThen.call(done, succeed, hooks.fail);
  });
}

function deliver(event: WakeEvent): void {
  current.timers.now = event.now;
  current.noteWork();
  guarded(() => {
    if (event.type === "stop") current.halt ??= { status: "stopped" };
    else if (event.type === "timer") current.timers.fireNext();
    else {
      const resolve = current.calls.get(event.id);
      current.calls.delete(event.id);
      resolve?.(event.answer);
    }
  });
  ownTime.mark();
}

/** Says what the step waits for, or ends it. */
export async function settle(failure: ProcessFailure | undefined): Promise<KernelTurn | "value"> {
  if (failure) fail(failure);
  for (const [promise, reason] of current.printedRejections) if (!realm.isHandled(promise)) hooks.fail(reason);
  current.printedRejections.clear();
  const { timers, calls, settled } = current;
  if (!current.halt && !current.failure) {
    const timer = timers.nextDue;
    const isTiming = current.clock.isLive || current.stopwatch.isLive;
    if (calls.size > 0 || timers.holding || (!settled && timer !== undefined))
      return { type: "waiting", timer, isTiming };
    if (!settled) {
      const error = stepError(
        "Error",
        "The step awaits a promise that nothing is left to settle, so it could never end within its time limit",
        "timeout",
      );
      hooks.fail(Object.assign(error, { name: "TimeoutError" }));
    }
  }
  pending.finish = await conclude();
  return current.mode === "clone" && !current.halt && !current.failure ? "value" : end();
}

/**
 * Ends a step that has nothing left that could run its code or wait for the host, which can be done without changing threads.
 * Returns whether it was one. `takeTurn` then gives the turn.
 */
export function endQuietly(): boolean {
  const { timers, calls, settled, halt, failure, result, mode } = current;
  const isOver = mode === "step" && settled && !halt && !failure && calls.size === 0 && !timers.holding;
  const mayRunCode = isObject(result) || peek(realm.native.Error, "prepareStackTrace") !== realm.originals.formatStack;
  if (
    !isOver ||
    current.printedRejections.size > 0 ||
    mayRunCode ||
    caution.evalSeen ||
    current.entries.values().some(({ hoisted }) => hoisted)
  )
    return false;
  ask({ type: "ended" });
  conclude()
    .then((rest) => rest())
    .then(
      (turn) => {
        pending.turn = (): KernelTurn => turn;
      },
      (error) => {
        pending.turn = (): never => {
          throw error;
        };
      },
    );
  return true;
}

export function takeTurn(): KernelTurn {
  const take = pending.turn as () => KernelTurn;
  pending.turn = undefined;
  return take();
}

/** In a list, so that isolated-vm clones it whatever it is. */
export function takeValue(): [unknown] {
  return [current.result];
}

export function end(): Promise<KernelTurn> {
  ask({ type: "ended" });
  return (pending.finish as () => Promise<KernelTurn>)();
}

/** What can still be told of a step that ran out of time. */
export function salvage(): KernelTurn {
  const { halt, timers, calls, footprint } = current;
  // A step that was cut off has not been compared with its shadows, so nothing that it reached can be trusted.
  const ending = halt
    ? { ...halt, spoiled: [...footprint.keys()] }
    : { status: "timeout" as const, waitingFor: calls.size > 0 ? ("call" as const) : timers.holding };
  return { type: "ended", ending, ...observed() };
}
