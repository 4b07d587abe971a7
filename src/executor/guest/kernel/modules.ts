/** `require` and `import`. A module is a hidden name, so its inner state is tracked like any other value. */
import type { LoadAnswer, ModuleError, ResolveAnswer } from "../../../core/calls.ts";
import { ask, isObject, realm, stepError } from "../bridge.ts";
import { codeTable } from "../heap/code-table.ts";
import { current } from "./execution.ts";
import { readHidden, writeHidden } from "./names.ts";
import { peek } from "./preview.ts";

interface Module {
  exports: unknown;
}

export function callSync(kind: string, payload: string): string {
  current.checkRunning();
  const known = kind === "fact" ? current.facts.get(payload) : undefined;
  const answer = known ?? (ask({ type: "call", call: { kind, payload }, awaited: false }) as string);
  if (kind === "fact") current.facts.set(payload, answer);
  return answer;
}

function unwrap<T extends object>(text: string): T {
  const answer = JSON.parse(text) as T | { error: ModuleError };
  if ("error" in answer) throw stepError("Error", answer.error.message, answer.error.code);
  return answer;
}

function loadModule(specifier: string, from: string | null): Module {
  const request = JSON.stringify({ specifier, from: from ?? undefined });
  const id =
    current.resolved.get(request) ??
    unwrap<Exclude<ResolveAnswer, { error: unknown }>>(callSync("module-resolve", request)).id;
  current.resolved.set(request, id);
  const key = `@module:${id}`;
  const loaded = readHidden(key) as Module | undefined;
  if (loaded) return loaded;

  const { code, name } = unwrap<Exclude<LoadAnswer, { error: unknown }>>(callSync("module-load", id));
  const unit = ask({ type: "compile-module", body: code, module: { id, name } });
  if ("error" in unit) throw stepError("SyntaxError", `${name}: ${unit.error}`);
  const module = Object.assign(realm.newObject(), { exports: realm.newObject() });
  writeHidden(key, module);
  try {
    Reflect.apply(codeTable.evaluate(unit), module.exports, [module, module.exports, realm.requireFrom(id)]);
  } catch (error) {
    writeHidden(key, undefined);
    throw error;
  }
  // Written again so that the modules which it loaded claim their own objects first.
  writeHidden(key, module);
  return module;
}

export function requireModule(specifier: string, from: string | null): unknown {
  return specifier === "esg:host" ? realm.hidden.host : loadModule(specifier, from).exports;
}

export function findExportGetter(specifier: string, name: string): (() => unknown) | undefined {
  const exports = requireModule(specifier, null);
  if (peek(exports, "__esModule") !== true) return undefined;
  const get = Reflect.getOwnPropertyDescriptor(exports as object, name)?.get;
  return get && codeTable.find(get)?.code.form === "arrow" ? get : undefined;
}

/** `name` is an export's, "default", or "*" for the namespace. */
export function imported(specifier: string, name: string, from: string | null): unknown {
  const exports = requireModule(specifier, from) as Record<string, unknown>;
  const isModule = isObject(exports) && exports.__esModule === true;
  if (name === "default") return isModule && "default" in exports ? exports.default : exports;
  if (name === "*") return isModule ? exports : Object.assign(realm.newObject(), exports, { default: exports });
  if (!isObject(exports) || !(name in exports))
    throw stepError("SyntaxError", `The module "${specifier}" has no export named "${name}"`);
  return exports[name];
}
