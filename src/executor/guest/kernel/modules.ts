/** `require` and `import`. A module is a hidden name, so its inner state is tracked like any other value. */
import { ES_MODULE, type LoadAnswer, type ModuleError, type ResolveAnswer } from "../../../core/calls.ts";
import { ask, isObject, realm, stepError } from "../bridge.ts";
import { codeTable } from "../heap/code-table.ts";
import { facts } from "../heap/facts.ts";
import { KINDS, type ObjectKind } from "../heap/kinds.ts";
import type { AnyFunction } from "../realm-api.ts";
import { current } from "./execution.ts";
import { readHidden, writeHidden } from "./names.ts";

interface Module {
  exports: unknown;
}

/** The id of the module whose top level is running. */
let loading: string | undefined;

export function callSync(kind: string, payload: string): string {
  current.checkRunning();
  const known = kind === "fact" ? current.facts.get(payload) : undefined;
  const answer = known ?? (ask({ type: "call", call: { kind, payload }, awaited: false }) as string);
  if (kind === "fact") current.facts.set(payload, answer);
  return answer;
}

/** Packages tell a missing optional dependency by Node's codes. A report gives esg's own again. */
function unwrap<T extends object>(text: string, isRequired: boolean): T {
  const answer = JSON.parse(text) as T | { error: ModuleError };
  if (!("error" in answer)) return answer;
  const { code, message } = answer.error;
  const missing = isRequired ? "MODULE_NOT_FOUND" : "ERR_MODULE_NOT_FOUND";
  throw stepError("Error", message, code === "module-not-found" ? missing : code);
}

/** A file in the program's folder is asked for by its path from there, as the program may have written it. */
function fromRoot(specifier: string): string | undefined {
  if (!/^(?:file:\/\/)?\//.test(specifier)) return undefined;
  const folder = `${JSON.parse(callSync("fact", "cwd"))}/`;
  try {
    const path = specifier.startsWith("/") ? specifier : decodeURIComponent(specifier.slice("file://".length));
    return path.startsWith(folder) ? `./${path.slice(folder.length)}` : undefined;
  } catch {
    return undefined;
  }
}

export function resolveModule(specifier: string, from: string | null, isRequired: boolean): string {
  const local = fromRoot(specifier);
  const request = JSON.stringify({
    specifier: local ?? specifier,
    from: local ? undefined : (from ?? undefined),
    // Only a package can have one build for `require` and another for `import`.
    required: (isRequired && !/^(?:node:|esg:|\.)/.test(specifier)) || undefined,
  });
  const id =
    current.resolved.get(request) ??
    unwrap<Exclude<ResolveAnswer, { error: unknown }>>(callSync("module-resolve", request), isRequired).id;
  current.resolved.set(request, id);
  return id;
}

/** Where the module awaits, it has only been begun, and `current.evaluating` has the rest. */
function loadModule(id: string): Module {
  const key = `@module:${id}`;
  const loaded = readHidden(key) as Module | undefined;
  if (loaded) return loaded;

  const { code, name } = unwrap<Exclude<LoadAnswer, { error: unknown }>>(callSync("module-load", id), true);
  const unit = ask({ type: "compile-module", body: code, module: { id, name } });
  if ("error" in unit) throw stepError("SyntaxError", `${name}: ${unit.error}`);
  const module = Object.assign(realm.newObject(), { exports: realm.newObject() });
  const ended = (isLoaded: boolean): void => {
    current.evaluating.delete(id);
    // Written again so that the modules which it loaded claim their own objects first.
    writeHidden(key, isLoaded ? module : undefined);
  };
  writeHidden(key, module);
  let running: Promise<void> | undefined;
  const importer = loading;
  loading = id;
  try {
    const names = [module, module.exports, realm.modules.requireFrom(id)];
    const body = Reflect.apply(codeTable.evaluate(unit), module.exports, names);
    if (code.startsWith(ES_MODULE)) running = realm.modules.evaluate(body, module, id, ended);
  } catch (error) {
    ended(false);
    throw error;
  } finally {
    loading = importer;
  }
  if (running) current.evaluating.set(id, running);
  else ended(true);
  return module;
}

/** See realm/patches.ts. A function that is put on a built-in later stays as it is, since that may happen any number of times. */
export function detach(patch: AnyFunction): AnyFunction {
  const code = typeof patch === "function" ? codeTable.find(patch)?.code : undefined;
  if (loading === undefined || !code) return patch;
  const nameAt = (count: number): string => `@module:${loading} (patch ${count})`;
  let count = 1;
  // A module that is loaded again leaves its earlier patches in use.
  while (readHidden(nameAt(count)) !== undefined) count++;
  writeHidden(nameAt(count), patch);
  const inner = [nameAt(count), code.form === "function", code.text];
  const standIn = (KINDS.patch as ObjectKind).create((at) => inner[at], inner.length) as AnyFunction;
  for (const key of ["length", "name"])
    Reflect.defineProperty(standIn, key, { value: Reflect.getOwnPropertyDescriptor(patch, key)?.value });
  return standIn;
}

export const readPatch = (name: string): AnyFunction => readHidden(name) as AnyFunction;

export function textOfPatch(fn: unknown): string | undefined {
  const known = facts.get(fn as object);
  return known?.kind === "patch" ? (known.inner?.[2] as string) : undefined;
}

export function unloadModule(id: string): void {
  writeHidden(`@module:${id}`, undefined);
}

/** A CommonJS module may set `__esModule` or a tag too, but keeps its prototype. */
function isNamespace(value: unknown): value is Record<string, unknown> {
  if (!isObject(value) || facts.get(value)?.kind === "proxy" || Reflect.getPrototypeOf(value) !== null) return false;
  return Reflect.getOwnPropertyDescriptor(value, Symbol.toStringTag)?.value === "Module";
}

export function requireModule(specifier: string, from: string | null): unknown {
  if (specifier === "esg:host") return realm.hidden.host;
  const id = resolveModule(specifier, from, true);
  const { exports } = loadModule(id);
  if (current.evaluating.has(id)) {
    const message = `"${specifier}" uses await at its top level, so require() cannot load it. Use import`;
    throw stepError("Error", message, "ERR_REQUIRE_ASYNC_MODULE");
  }
  return isNamespace(exports) && "module.exports" in exports ? exports["module.exports"] : exports;
}

export function startImport(specifier: string, from: string | null): Promise<void> | undefined {
  if (specifier === "esg:host") return undefined;
  const id = resolveModule(specifier, from, false);
  loadModule(id);
  return current.evaluating.get(id);
}

function exportsOf(specifier: string, from: string | null): unknown {
  return specifier === "esg:host" ? realm.hidden.host : loadModule(resolveModule(specifier, from, false)).exports;
}

export function findExportGetter(specifier: string, name: string): (() => unknown) | undefined {
  const exports = exportsOf(specifier, null);
  if (!isNamespace(exports)) return undefined;
  const get = Reflect.getOwnPropertyDescriptor(exports, name)?.get;
  return get && codeTable.find(get)?.code.form === "arrow" ? get : undefined;
}

/** `name` is an export's, "default", or "*" for the namespace. As in Node, a CommonJS module's default is all that it exports. */
export function imported(specifier: string, name: string, from: string | null): unknown {
  const exports = exportsOf(specifier, from);
  const isModule = isNamespace(exports);
  if (name === "default") return isModule && "default" in exports ? exports.default : exports;
  if (name === "*") return isModule ? exports : realm.modules.namespaceOf(exports);
  if (!isObject(exports) || !(name in exports))
    throw stepError("SyntaxError", `The module "${specifier}" has no export named "${name}"`);
  return (exports as Record<string, unknown>)[name];
}
