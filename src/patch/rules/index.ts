import type { Diagnosis, ProgramView } from "../../feedback/types.ts";
import type { Patch } from "../types.ts";

/** The mends that need no model, best first. */
export declare function proposeRulePatches(diagnosis: Diagnosis, view: ProgramView): Promise<Patch[]>;
