/** Tells an object's kind from its prototype chain, without running any of the step's code. */
import { realm } from "../bridge.ts";
import type { AnyFunction } from "../realm-api.ts";
import { facts } from "./facts.ts";

/** What a prototype says of the objects that are made from it. */
export interface Lineage {
  /** The kind that they may be; a brand check still decides. */
  kind?: string;
  opaque?: string;
  /** The classes, base first, whose private members they may have. */
  classes: AnyFunction[];
  /** A class in the chain was moved, so they may have state that the chain does not suggest. */
  misleading?: boolean;
}

class Lineages {
  /** Those of the step's realm, once its built-ins have been learnt. */
  objectPrototype: object = Object.prototype;
  arrayPrototype: object = Array.prototype;
  readonly #builtin = new Map<object, Lineage>();
  /** Prototypes can change, so this holds for one look at the heap only. */
  readonly #traced = new Map<object | null, Lineage>();

  learnBuiltins(builtins: readonly unknown[]): void {
    const { native, hidden } = realm;
    this.objectPrototype = native.Object.prototype;
    this.arrayPrototype = native.Array.prototype;
    const set = (prototype: unknown, lineage: Omit<Lineage, "classes">): void =>
      void this.#builtin.set(prototype as object, { ...lineage, classes: [] });
    const prototypeOf = (holder: unknown): unknown =>
      Reflect.getOwnPropertyDescriptor(holder as object, "prototype")?.value;

    // Whatever is not known below, such as a type that a later V8 adds, is opaque.
    for (const builtin of builtins) {
      if (typeof builtin === "function" && prototypeOf(builtin))
        set(prototypeOf(builtin), { opaque: `a ${builtin.name}` });
    }
    for (const [name, prototype] of Object.entries(hidden))
      if (/Iterator$|^segments$/.test(name)) set(prototype, { opaque: "an iterator" });
    for (const name of ["generatorFunction", "asyncGeneratorFunction"])
      set(prototypeOf(hidden[name]), { opaque: "a generator" });

    const typed = Object.getPrototypeOf(native.Int8Array);
    for (const [name, maker] of Object.entries(native)) {
      if (typeof maker !== "function") continue;
      if (Object.getPrototypeOf(maker) === typed) set(maker.prototype, { kind: "typed" });
      if (name.endsWith("Error")) set(maker.prototype, { kind: "error" });
    }
    const wasm = Reflect.get(native, "WebAssembly") as Record<string, unknown>;
    for (const name of Object.getOwnPropertyNames(wasm)) {
      const prototype = typeof wasm[name] === "function" && prototypeOf(wasm[name]);
      if (prototype) set(prototype, name.endsWith("Error") ? { kind: "error" } : { opaque: `a WebAssembly.${name}` });
    }
    const kinds = {
      Map: "map",
      Set: "set",
      WeakMap: "weak-map",
      WeakSet: "weak-set",
      Date: "date",
      RegExp: "regexp",
      Promise: "promise",
      ArrayBuffer: "buffer",
      DataView: "data-view",
    } as const;
    for (const [name, kind] of Object.entries(kinds)) set(prototypeOf(native[name as keyof typeof kinds]), { kind });
    for (const maker of [native.Number, native.String, native.Boolean, native.BigInt, native.Symbol])
      set(maker.prototype, { kind: "wrapper" });
    for (const prototype of [
      this.objectPrototype,
      this.arrayPrototype,
      native.Function.prototype,
      native.Iterator.prototype,
      hidden.timeout,
    ])
      set(prototype, {});
  }

  forget(): void {
    this.#traced.clear();
  }

  of(prototype: object | null): Lineage {
    let lineage = this.#traced.get(prototype);
    if (!lineage) {
      lineage = this.trace(prototype);
      this.#traced.set(prototype, lineage);
    }
    return lineage;
  }

  /** For use while a step runs, when nothing can be remembered. */
  trace(prototype: object | null): Lineage {
    const lineage: Lineage = { classes: [] };
    for (let link = prototype; link; link = Reflect.getPrototypeOf(link)) {
      const builtin = this.#builtin.get(link);
      const known = facts.get(link);
      if (builtin) Object.assign(lineage, builtin, { classes: lineage.classes });
      if (builtin || known?.kind === "proxy") break;
      if (known?.misleading) lineage.misleading = true;
      const maker = known?.kind === "prototype" ? (known.inner?.[0] as AnyFunction) : undefined;
      if (maker && facts.get(maker)?.hooks?.owns) lineage.classes.unshift(maker);
    }
    return lineage;
  }
}

export const lineages = new Lineages();
