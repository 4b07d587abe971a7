/** The compiled code that the isolate has loaded. It lasts as long as the isolate, which never unloads any. */
import { CODE_ID_LENGTH, type CompiledUnit, type FunctionCode, flagOf, MARKER } from "../../code.ts";
import { ask, realm } from "../bridge.ts";
import type { AnyFunction } from "../realm-api.ts";
import { caution } from "./facts.ts";
import { addedKeys } from "./keys.ts";
import { CodeSlot } from "./slots.ts";

const nativeText = Function.prototype.toString;

/** The unit that makes a function again, and its factory where that does not depend on a class. */
interface Restorer {
  unit: CompiledUnit;
  factory?: AnyFunction;
}

class CodeTable {
  readonly #slots = new Map<string, CodeSlot>();
  /** The names whose guards' flags exist. */
  readonly #flagged = new Set<string>();
  readonly #restorers = new Map<string, Restorer>();

  slotFor(code: FunctionCode): CodeSlot {
    if (!this.#slots.has(code.id)) this.#slots.set(code.id, new CodeSlot(code));
    return this.#slots.get(code.id) as CodeSlot;
  }

  find(fn: unknown, text: string = nativeText.call(fn)): CodeSlot | undefined {
    const end = text.length - "*/}".length;
    const start = end - CODE_ID_LENGTH;
    return text.startsWith(MARKER, start - MARKER.length) ? this.#slots.get(text.slice(start, end)) : undefined;
  }

  hasFlag(name: string): boolean {
    return this.#flagged.has(name);
  }

  evaluate(unit: CompiledUnit, evaluate: (script: string) => unknown = realm.evaluate): AnyFunction {
    for (const { start, end, ...fields } of unit.codes)
      if (!this.#slots.has(fields.id)) this.slotFor({ ...fields, text: unit.source.slice(start, end) });
    for (const name of unit.names) {
      if (!this.#flagged.has(name)) realm.real.define(flagOf(name), { value: 0, writable: true });
      this.#flagged.add(name);
    }
    caution.evalSeen ||= unit.mentionsEval;
    addedKeys.learn(unit);
    return evaluate(unit.script) as AnyFunction;
  }

  /** Compiles, in one request, those of `wanted` that have not been restored before. */
  prepare(wanted: Iterable<FunctionCode>): void {
    const missing = [...wanted].filter((code) => !this.#restorers.has(code.id));
    if (missing.length === 0) return;
    const units = ask({ type: "compile-restored", codes: missing });
    for (const [index, code] of missing.entries()) this.#restorers.set(code.id, { unit: units[index] as CompiledUnit });
  }

  /** For prepared code. Code that uses private names must be evaluated inside its class, by `inClass`. */
  factoryOf(code: FunctionCode, inClass?: (script: string) => unknown): AnyFunction {
    const restorer = this.#restorers.get(code.id) as Restorer;
    if (code.usesPrivate) return this.evaluate(restorer.unit, inClass);
    restorer.factory ??= this.evaluate(restorer.unit);
    return restorer.factory;
  }
}

export const codeTable = new CodeTable();
