/** Compiles the code of modules, and keeps it on disk: a package has hundreds of functions, and they seldom change. */
import { readFileSync } from "node:fs";
import { cachedIn } from "../../platform/cache.ts";
import { distPath } from "../../platform/dist.ts";
import type { CompiledUnit, FunctionCode, ModuleOrigin } from "../code.ts";
import type { Compiler } from "../compiler/compiler.ts";

const FOLDER = process.argv[2] as string;
const FINGERPRINT = readFileSync(distPath("fingerprint"), "utf8");

async function keep(
  compiler: Compiler,
  module: ModuleOrigin,
  input: unknown,
  compile: () => CompiledUnit[],
): Promise<CompiledUnit[]> {
  const units = await cachedIn(FOLDER, JSON.stringify([FINGERPRINT, module, input]), Array.isArray, compile);
  for (const unit of units) compiler.attribute(unit, module);
  return units;
}

export async function compileModule(compiler: Compiler, body: string, module: ModuleOrigin): Promise<CompiledUnit> {
  return (await keep(compiler, module, body, () => [compiler.module(body, module)]))[0] as CompiledUnit;
}

export async function compileRestored(compiler: Compiler, codes: readonly FunctionCode[]): Promise<CompiledUnit[]> {
  const units = new Map<FunctionCode, CompiledUnit>();
  for (const group of Map.groupBy(codes, ({ module }) => module?.id).values()) {
    const compile = (): CompiledUnit[] => group.map((code) => compiler.restored(code));
    const module = group[0]?.module;
    const compiled = module ? await keep(compiler, module, group, compile) : compile();
    for (const [at, code] of group.entries()) units.set(code, compiled[at] as CompiledUnit);
  }
  return codes.map((code) => units.get(code) as CompiledUnit);
}
