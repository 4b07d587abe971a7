/** The compiled code that the isolate has loaded. It lasts as long as the isolate, which never unloads any. */
import {
  CODE_ID_LENGTH,
  type CompiledUnit,
  type CutFunctions,
  type FunctionCode,
  flagOf,
  MARKER,
  type ModuleOrigin,
  type UnitCode,
} from "../../code.ts";
import { ask, realm } from "../bridge.ts";
import type { AnyFunction } from "../realm-api.ts";
import { caution } from "./facts.ts";
import { addedKeys } from "./keys.ts";
import { CodeSlot } from "./slots.ts";

const nativeText = Function.prototype.toString;

/** The unit that makes a function again, or its factory where that does not depend on a class. */
type Restorer = CompiledUnit | AnyFunction;

class CodeTable {
  readonly #slots = new Map<string, CodeSlot>();
  /** The names whose guards' flags exist. */
  readonly #flagged = new Set<string>();
  readonly #restorers = new Map<string, Restorer>();
  /** The functions that restored ones can make. Few ever are, so each gets its slot only when it is met. */
  readonly #inner = new Map<string, CutFunctions["inner"][number]>();
  #unlisted: CutFunctions["inner"][] = [];

  slotFor(code: FunctionCode): CodeSlot {
    if (!this.#slots.has(code.id)) this.#slots.set(code.id, new CodeSlot(code));
    return this.#slots.get(code.id) as CodeSlot;
  }

  find(fn: unknown, text: string = nativeText.call(fn)): CodeSlot | undefined {
    const end = text.length - "*/}".length;
    const start = end - CODE_ID_LENGTH;
    return text.startsWith(MARKER, start - MARKER.length) ? this.#slotOf(text.slice(start, end)) : undefined;
  }

  #slotOf(id: string): CodeSlot | undefined {
    const slot = this.#slots.get(id);
    if (slot) return slot;
    for (const entry of this.#unlisted.flat()) for (const inner of entry[1].split(",")) this.#inner.set(inner, entry);
    this.#unlisted = [];
    const [outer, , codes] = this.#inner.get(id) ?? [];
    if (outer && codes) this.#learnCodes(JSON.parse(codes), (this.#slots.get(outer) as CodeSlot).code.text);
    return this.#slots.get(id);
  }

  #learnCodes(codes: readonly UnitCode[], source: string): void {
    for (const { start, end, ...fields } of codes)
      if (!this.#slots.has(fields.id)) this.slotFor({ ...fields, text: source.slice(start, end) });
  }

  hasFlag(name: string): boolean {
    return this.#flagged.has(name);
  }

  evaluate(unit: CompiledUnit, evaluate: (script: string) => unknown = realm.evaluate): AnyFunction {
    this.#learnCodes(unit.codes, unit.source);
    for (const name of unit.names) {
      if (!this.#flagged.has(name)) realm.real.define(flagOf(name), { value: 0, writable: true, configurable: true });
      this.#flagged.add(name);
    }
    caution.evalSeen ||= unit.mentionsEval;
    addedKeys.learn(unit);
    return evaluate(unit.script) as AnyFunction;
  }

  /** Gets the code for those of `wanted` that have not been restored before. Only what cannot be cut is compiled. */
  prepare(wanted: Iterable<FunctionCode>): void {
    const isMissing = (code: FunctionCode): boolean => !this.#restorers.has(code.id);
    const unknown = [...wanted].filter(isMissing);
    const groups = Map.groupBy(unknown, ({ module }) => module?.id ?? "");
    groups.delete("");
    const modules = [...groups.values()].map((codes) => ({
      module: codes[0]?.module as ModuleOrigin,
      ids: codes.map(({ id }) => id),
    }));
    if (modules.length > 0) for (const cut of ask({ type: "cut", modules })) this.#take(cut);

    const missing = unknown.filter(isMissing);
    if (missing.length === 0) return;
    const units = ask({ type: "compile-restored", codes: missing });
    for (const [index, code] of missing.entries()) this.#restorers.set(code.id, units[index] as CompiledUnit);
  }

  #take({ facts, script, joined, apart, inner }: CutFunctions): void {
    const unitOf = (text: string): CompiledUnit => ({ ...facts, script: text, source: "", codes: [] });
    const factories = this.evaluate(unitOf(script)) as unknown as AnyFunction[];
    for (const [index, id] of joined.entries()) this.#restorers.set(id, factories[index] as AnyFunction);
    for (const [id, text] of apart) this.#restorers.set(id, unitOf(text));
    this.#unlisted.push(inner);
  }

  /** For prepared code. Code that uses private names must be evaluated inside its class, by `inClass`. */
  factoryOf(code: FunctionCode, inClass?: (script: string) => unknown): AnyFunction {
    const restorer = this.#restorers.get(code.id) as Restorer;
    if (typeof restorer === "function") return restorer;
    if (code.usesPrivate) return this.evaluate(restorer, inClass);
    const factory = this.evaluate(restorer);
    this.#restorers.set(code.id, factory);
    return factory;
  }
}

export const codeTable = new CodeTable();
