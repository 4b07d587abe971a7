/**
 * `console` as Node prints it. It runs in the kernel's context, and formats the objects of a step's.
 * What it throws, for a bad argument or a stack overflow, may be an error of the kernel's context.
 * Guarded by test/executor/guest/console/, which compares it with Node.
 */
import type { OutputStream } from "../../../core/output.ts";
import { ConsoleDraft } from "./draft.ts";
import { createFormatter } from "./formatter.ts";
import type { ConsoleHooks, ConsoleMethod } from "./methods.ts";
import { changeState, readState } from "./state.ts";
import { type Column, drawTable, findColumns } from "./table.ts";

export interface StepConsole {
  call(method: string, args: unknown[]): void;
  /** Leaves promises alone, and shows their state as unknown. */
  inspect(value: unknown, options?: object): string;
  /** Shows the state of promises. `done` is called at once where there are none, and otherwise from a microtask. */
  inspectLater(value: unknown, done: (text: string) => void, options?: object): void;
  /** As `util.format`. Leaves promises alone. */
  format(args: unknown[], options?: object): string;
  /** Gives, as JSON, all the options of `util.inspect` that the program has changed. */
  changeDefaults(changes: object): string;
}

export function createConsole(hooks: ConsoleHooks): StepConsole {
  const formatter = createFormatter(hooks);
  const withDefaults = (options?: object): object => ({ ...readState(hooks).defaults, ...options });
  const format = (args: unknown[], options?: object): string =>
    Reflect.apply(formatter.formatWithOptions, undefined, [withDefaults(options), ...args]);

  function print<T>(
    collect: () => T,
    finish: (collected: T, draft: ConsoleDraft) => string,
    stream: OutputStream = "stdout",
  ): void {
    const draft = new ConsoleDraft(hooks.nativeThen?.(), hooks.rejected);
    const collected = formatter.within(draft, collect);
    const indent = hooks.getState() === undefined ? "" : "  ".repeat(readState(hooks).depth);
    const lines = (): string => {
      const text = finish(collected, draft);
      return `${indent === "" ? text : indent + text.replaceAll("\n", `\n${indent}`)}\n`;
    };
    if (draft.complete) {
      hooks.write(lines(), stream);
      return;
    }
    const fill = hooks.writeLater(stream);
    draft.whenComplete(() => fill(lines()));
  }

  const printText = (collect: () => string, stream?: OutputStream): void =>
    print(collect, (text, draft) => draft.render(text), stream);
  const log = (...args: unknown[]): void => printText(() => format(args));
  const logError = (...args: unknown[]): void => printText(() => format(args), "stderr");
  const warn = (message: string): void => hooks.write(`Warning: ${message}\n`, "stderr");
  const nothing = (): void => {};

  function group(...args: unknown[]): void {
    if (args.length > 0) log(...args);
    changeState(hooks, (state) => state.depth++);
  }

  function logTimer(method: string, label: string, args: unknown[]): void {
    const start = readState(hooks).timers.get(label);
    if (start === undefined) warn(`No such label '${label}' for console.${method}()`);
    else log("%s: %s", label, formatDuration(hooks.now() - start), ...args);
  }

  const methods: Record<ConsoleMethod, (...args: unknown[]) => void> = {
    log,
    info: log,
    debug: log,
    warn: logError,
    error: logError,
    dirxml: log,
    dir: (value, options) =>
      printText(() => formatter.inspect(value, withDefaults({ customInspect: false, ...(options as object) }))),
    table(data, only): void {
      if (only !== undefined && !Array.isArray(only)) {
        const error = new TypeError('The "properties" argument must be an instance of Array.');
        throw Object.assign(error, { code: "ERR_INVALID_ARG_TYPE" });
      }
      if (typeof data !== "object" || data === null) {
        log(data);
        return;
      }
      print(
        () => findColumns(data, only && listOf(only), formatter, hooks),
        (columns, draft) =>
          drawTable(
            columns.map(([heading, cells]): Column => [heading, cells.map(draft.render)]),
            formatter.getStringWidth,
          ),
      );
    },
    trace(...args): void {
      const frames = hooks.stack().match(/^ +at .*/gm) ?? [];
      printText(() => {
        const message = format(args);
        return [message === "" ? "Trace" : `Trace: ${message}`, ...frames].join("\n");
      }, "stderr");
    },
    assert(holds, ...args): void {
      if (holds) return;
      const [first, ...rest] = args;
      const parts = typeof first === "string" ? [`Assertion failed: ${first}`, ...rest] : ["Assertion failed", ...args];
      const message = formatter.within(undefined, () => format(parts));
      logError(message);
      hooks.failAssertion(message);
    },
    group,
    groupCollapsed: group,
    groupEnd: () => changeState(hooks, (state) => state.depth > 0 && state.depth--),
    count(name = "default"): void {
      const label = `${name}`;
      const count = changeState(hooks, ({ counts }) => counts.set(label, (counts.get(label) ?? 0) + 1).get(label));
      log(`${label}: ${count}`);
    },
    countReset(name = "default"): void {
      const label = `${name}`;
      if (!changeState(hooks, ({ counts }) => counts.delete(label))) warn(`Count for '${label}' does not exist`);
    },
    time(name = "default"): void {
      const label = `${name}`;
      if (readState(hooks).timers.has(label)) warn(`Label '${label}' already exists for console.time()`);
      else changeState(hooks, ({ timers }) => timers.set(label, hooks.now()));
    },
    timeLog: (name = "default", ...args) => logTimer("timeLog", `${name}`, args),
    timeEnd(name = "default"): void {
      const label = `${name}`;
      logTimer("timeEnd", label, []);
      changeState(hooks, ({ timers }) => timers.delete(label));
    },
    // In Node these act only on a terminal or under a debugger.
    clear: nothing,
    profile: nothing,
    profileEnd: nothing,
    timeStamp: nothing,
  };

  return {
    call(method, args): void {
      if (!Object.hasOwn(methods, method)) throw new TypeError(`console.${method} is not a function`);
      Reflect.apply(methods[method as ConsoleMethod], undefined, args);
    },
    inspect: (value, options) => formatter.within(undefined, () => formatter.inspect(value, withDefaults(options))),
    inspectLater(value, done, options): void {
      const draft = new ConsoleDraft(hooks.nativeThen?.());
      const text = formatter.within(draft, () => formatter.inspect(value, options));
      draft.whenComplete(() => done(draft.render(text)));
    },
    format: (args, options) => formatter.within(undefined, () => format(args, options)),
    changeDefaults(changes): string {
      // JSON has no Infinity.
      const entries = Object.entries(changes).map(([name, value]) => [name, value === Infinity ? 2 ** 31 : value]);
      return changeState(hooks, (state) => {
        if (entries.length > 0) state.defaults = { ...state.defaults, ...Object.fromEntries(entries) };
        return JSON.stringify(state.defaults ?? {});
      });
    },
  };
}

/** Copies a step's array without its iterator, which the step may have replaced. */
function listOf(array: unknown[]): unknown[] {
  return Array.from({ length: array.length }, (_, index) => array[index]);
}

function formatDuration(ms: number): string {
  if (ms < 1_000) return `${Number(ms.toFixed(3))}ms`;
  if (ms < 60_000) return `${(ms / 1_000).toFixed(3)}s`;
  const seconds = ((ms % 60_000) / 1_000).toFixed(3).padStart(6, "0");
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 60) return `${minutes}:${seconds} (m:ss.mmm)`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${seconds} (h:mm:ss.mmm)`;
}
