/** Runs ES modules and makes their namespaces. This is done here, as a step may hold nothing of the kernel's realm. */
import type { AnyFunction, KernelApi, ModuleRunner } from "../realm-api.ts";
import { apply, bind, getOwnPropertyDescriptor, getOwnPropertyNames, native, promiseThen } from "./natives.ts";
import { makeStandIn } from "./patches.ts";

const INSPECT = Symbol.for("nodejs.util.inspect.custom");
const { toStringTag } = Symbol;

/** Called once the built-ins are wrapped, since the kernel must hear of each property that is defined. */
export function installModules(kernel: KernelApi, hidden: Record<string, object>): ModuleRunner {
  const { defineProperty, setPrototypeOf } = Reflect;
  const { hasOwn } = Object;
  const fix = (object: object, key: PropertyKey, value: unknown): boolean =>
    defineProperty(object, key, { __proto__: null, value } as PropertyDescriptor);

  /** Shows the values, and not the getters that keep them live. */
  function showNamespace(this: object): object {
    const copy = { __proto__: null, ...this };
    fix(copy, toStringTag, "Module");
    return copy;
  }
  function seal(namespace: object): object {
    setPrototypeOf(namespace, null);
    fix(namespace, "__esModule", true);
    fix(namespace, toStringTag, "Module");
    fix(namespace, INSPECT, showNamespace);
    return namespace;
  }
  const requireIn = (module: string, specifier: string): unknown => kernel.require(`${specifier}`, module);
  Object.assign(hidden, { requireIn, showNamespace });

  async function waitForAll(waits: Record<number, Promise<void>>, count: number): Promise<void> {
    for (let at = 0; at < count; at++) await waits[at];
  }

  function begin(body: AnyFunction, module: { exports: unknown }, id: string): Promise<void> | undefined {
    let waiting: Promise<void> | undefined;
    const link = (specifiers: string[]): Promise<void> | undefined => {
      seal(module.exports as object);
      const waits = { __proto__: null } as Record<number, Promise<void>>;
      let count = 0;
      for (let at = 0; at < specifiers.length; at++) {
        const wait = kernel.startImport(`${specifiers[at]}`, id);
        if (wait) waits[count++] = wait;
      }
      waiting = count > 0 ? waitForAll(waits, count) : undefined;
      return waiting;
    };
    const running = body(link, (specifier: string): unknown => kernel.imported(`${specifier}`, "*", id));
    if (running instanceof native.Promise) return running as Promise<void>;
    running.next();
    const resume = async (): Promise<void> => {
      await waiting;
      running.next();
    };
    return waiting && resume();
  }

  return {
    standIn: (name, isConstructor) => makeStandIn(kernel, name, isConstructor),
    requireFrom(module) {
      const bound = apply(bind, requireIn, [undefined, module]);
      kernel.notes.madeFrom(bound, "bound", [requireIn, [undefined, module]]);
      return bound;
    },
    evaluate(body, module, id, ended) {
      const running = begin(body, module, id);
      // This also marks a failure as handled, while its importer is still waiting for another module.
      if (running) apply(promiseThen, running, [(): void => ended(true), (): void => ended(false)]);
      return running;
    },
    namespaceOf(exports) {
      const namespace = {};
      const isFunction = typeof exports === "function";
      const keys = isFunction || (typeof exports === "object" && exports) ? getOwnPropertyNames(exports) : [];
      for (let at = 0; at < keys.length; at++) {
        const key = keys[at] as string;
        const descriptor = getOwnPropertyDescriptor(exports as object, key) as PropertyDescriptor;
        if (key === "default" || key === "__esModule" || (isFunction && hasOwn(seal, key) && !descriptor.enumerable))
          continue;
        defineProperty(namespace, key, descriptor);
      }
      defineProperty(namespace, "default", { __proto__: null, value: exports, enumerable: true } as PropertyDescriptor);
      return seal(namespace);
    },
  };
}
