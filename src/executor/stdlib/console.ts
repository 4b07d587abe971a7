import { host, invalidType } from "./native.ts";

interface Sink {
  write(text: string): unknown;
}

/** A console that writes to the given streams. Its methods are bound, as Node's are. */
export class Console {
  constructor(options: Sink | { stdout: Sink; stderr?: Sink }, errors?: Sink) {
    const { stdout, stderr = stdout } =
      "write" in Object(options) ? { stdout: options as Sink, stderr: errors } : Object(options);
    if (typeof stdout?.write !== "function") throw invalidType("stdout", "a writable stream", stdout);
    const counts = new Map<string, number>();
    let indent = "";
    const to =
      (sink: Sink) =>
      (...values: unknown[]): void =>
        void sink.write(`${indent}${host.format(...values).replaceAll("\n", `\n${indent}`)}\n`);
    const [log, error] = [to(stdout), to(stderr)];
    const group = (...label: unknown[]): void => {
      if (label.length > 0) log(...label);
      indent += "  ";
    };
    Object.assign(this, {
      log,
      info: log,
      debug: log,
      error,
      warn: error,
      group,
      groupCollapsed: group,
      groupEnd(): void {
        indent = indent.slice(2);
      },
      dir: (value: unknown, inspection?: object): void =>
        log("%s", host.inspect(value, { customInspect: false, ...inspection })),
      assert(holds: unknown, ...values: unknown[]): void {
        if (!holds) error(values.length > 0 ? `Assertion failed: ${host.format(...values)}` : "Assertion failed");
      },
      count(label = "default"): void {
        counts.set(label, (counts.get(label) ?? 0) + 1);
        log("%s: %d", label, counts.get(label));
      },
      countReset: (label = "default"): void => void counts.delete(label),
    });
  }
}

/** Not the global `console` itself: adding `Console` to a built-in would make every later step depend on this one. */
export default Object.assign(Object.create(console) as object, console);
