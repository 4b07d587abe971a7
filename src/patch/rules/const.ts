import { startOf } from "../../feedback/code.ts";
import type { Evidence } from "../../feedback/evidence.ts";
import { findConstAssignment, isMeantToChange } from "../../feedback/names.ts";
import type { Diagnosis } from "../../feedback/types.ts";
import type { Patch } from "../types.ts";
import { patchOf } from "./edits.ts";

export function loosenConst({ kind, stepId, place }: Diagnosis, evidence: Evidence): Patch | undefined {
  const found = kind === "const-assignment" ? findConstAssignment(evidence, stepId, place) : undefined;
  const statement = found?.declaration.path.parentPath;
  if (!found || !statement || !isMeantToChange(found)) return undefined;
  const start = startOf(statement);
  const change = { code: found.declaration.code, start, end: start + "const".length, text: "let" };
  return patchOf(`Declare ${found.name} with let, since it is assigned`, [change]);
}
