/** Gets the code of modules from the host, which compiles it and keeps it. This process may write nothing. */
import type { CompiledUnit, FunctionCode, ModuleOrigin } from "../code.ts";
import type { Compiler } from "../compiler/compiler.ts";
import type { ModuleJob, ModuleUnits } from "../protocol.ts";

export interface UnitSources {
  compiler: Compiler;
  askHost(job: ModuleJob): ModuleUnits;
  /** Keeps the time of work that is done here off the step's clock. */
  offTheClock<T>(work: () => T): T;
}

function fetchUnits({ askHost }: UnitSources, job: ModuleJob): CompiledUnit[] {
  const units = askHost(job);
  if ("error" in units) throw new Error(units.error);
  return units;
}

export function compileModule(sources: UnitSources, body: string, module: ModuleOrigin): CompiledUnit {
  return fetchUnits(sources, { module, body })[0] as CompiledUnit;
}

export function compileRestored(sources: UnitSources, codes: readonly FunctionCode[]): CompiledUnit[] {
  const units = new Map<FunctionCode, CompiledUnit>();
  for (const group of Map.groupBy(codes, ({ module }) => module?.id).values()) {
    const module = group[0]?.module;
    // Code that a module has generated has no id, and is not worth keeping.
    const compiled = module?.id
      ? fetchUnits(sources, { module, codes: group })
      : sources.offTheClock(() => group.map((code) => sources.compiler.restored(code)));
    for (const [at, code] of group.entries()) units.set(code, compiled[at] as CompiledUnit);
  }
  return codes.map((code) => units.get(code) as CompiledUnit);
}
