/**
 * Mends that need no model. A trial shows only that a patch runs, so each rule must know by itself that its patch is
 * what the author meant, and proposes nothing when in doubt. Guarded by test/patch/rules.
 */
import { Evidence } from "../../feedback/evidence.ts";
import type { Diagnosis, ProgramView } from "../../feedback/types.ts";
import type { Patch } from "../types.ts";
import { addAwait } from "./await.ts";
import { loosenConst } from "./const.ts";
import { addImport } from "./import.ts";
import { reorder } from "./order.ts";
import { respellName, respellProperty } from "./spelling.ts";

/** Returns at most one patch. If two rules apply, the fix is ambiguous and none is proposed. */
export async function proposeRulePatches(diagnosis: Diagnosis, view: ProgramView): Promise<Patch[]> {
  const evidence = new Evidence(view);
  const patches: Patch[] = [];
  for (const rule of [reorder, respellName, addImport, loosenConst, addAwait, respellProperty]) {
    const patch = await rule(diagnosis, evidence);
    if (patch) patches.push(patch);
  }
  return patches.length === 1 ? patches : [];
}
