/**
 * Stand-ins for the functions that modules put on built-ins. The real function is kept under a hidden name, which its
 * stand-in reads when it is called. A step then loads a package, and depends on its state, only if it runs the patch.
 * Guarded by test/modules/patches.test.ts.
 */
import type { AnyFunction, KernelApi } from "../realm-api.ts";
import { apply, construct } from "./natives.ts";

export function makeStandIn({ readPatch }: KernelApi, name: string, isConstructor: boolean): AnyFunction {
  if (!isConstructor) return (...args): unknown => apply(readPatch(name), undefined, args);
  return function (this: unknown, ...args): unknown {
    return new.target ? construct(readPatch(name), args, new.target) : apply(readPatch(name), this, args);
  };
}
