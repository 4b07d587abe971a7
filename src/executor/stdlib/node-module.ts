import { idOf, membersOfRequire } from "./module-scope.ts";
import { host, native } from "./native.ts";

function createRequire(file: string | URL): unknown {
  const text = String(file);
  if (!/^(?:file:|\/)/.test(text)) {
    const message = `The argument 'filename' must be a file URL object, file URL string, or absolute path string. Received ${host.inspect(file)}`;
    throw Object.assign(new TypeError(message), { code: "ERR_INVALID_ARG_VALUE" });
  }
  const id = idOf((text.startsWith("/") ? text : native("fileURLToPath", text)).replace(/\/$/, "/_"));
  return Object.assign((specifier: string): unknown => host.require(specifier, id), membersOfRequire(id));
}

function Module(): never {
  const message = "A step cannot make or hook modules by itself. Use import, require or createRequire.";
  throw Object.assign(new Error(message), { code: "module-unavailable" });
}

export default Object.assign(Module, {
  Module,
  builtinModules: native("builtinModules"),
  createRequire,
  isBuiltin: (name: string): boolean => native("isBuiltin", name),
  enableCompileCache: (): object => ({ status: 3 }),
  syncBuiltinESMExports(): void {},
});
