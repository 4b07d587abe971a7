import type { Diagnosis, ProgramView } from "../feedback/types.ts";
import type { Program } from "../program/program.ts";
import type { Session } from "./session.ts";

/** Diagnoses a step whose stored result is a failure; for a blocked step, the failure that blocks it. `program` is a candidate that has been run. */
export declare function diagnoseStep(session: Session, stepId: string, program?: Program): Promise<Diagnosis>;

/** The view that `proposeRulePatches` takes. */
export declare function viewOf(session: Session, program?: Program): Promise<ProgramView>;
