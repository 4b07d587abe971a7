export { getReads, getWrites, inferEdges } from "./analyzer/index.ts";
export type { Confinement, ConfinementLevel } from "./core/confinement.ts";
export { EsgError } from "./core/errors.ts";
export type {
  ApprovalRequest,
  Approver,
  Effect,
  Hold,
  HoldCode,
  LedgerCall,
  Settlement,
  StepCall,
} from "./core/ledger.ts";
export { isHold } from "./core/ledger.ts";
export type { RunEvent, RunReport, StepError, StepReport } from "./core/report.ts";
export type { Status, Variable } from "./core/trace.ts";
export type { Grants, NetEffects, Secret, Secrets, Tool, ToolContext, Tools } from "./effects/effects.ts";
export { defineStepTool } from "./effects/tools/typed.ts";
export type { ForkOptions } from "./engine/fork.ts";
export type { Revision } from "./engine/revisions.ts";
export type {
  ExecOptions,
  Limits,
  RunOptions,
  Shown,
  ShowOptions,
  Verification,
  WorkspaceOptions,
  WorkspaceStatus,
} from "./engine/types.ts";
export { ExecutionStateGraph, type GraphEdge } from "./esg/graph.ts";
export { diagnose } from "./feedback/diagnose.ts";
export type { Diagnosis } from "./feedback/types.ts";
export type { ModelPrice } from "./llm/prices.ts";
export type { PatchAttempt } from "./patch/attempt.ts";
export type { DeleteOptions } from "./workspace/delete.ts";
export type { ExecutionResult } from "./workspace/execute-step.ts";
export { Executor } from "./workspace/executor.ts";
export type { Explanation } from "./workspace/explain/explain.ts";
export type { Slice } from "./workspace/explain/slice.ts";
export type { FixBounds, FixEvent, FixOptions, FixReport } from "./workspace/fix/types.ts";
export { type GeneratedPatch, generatePatch, type PatchRequest } from "./workspace/generate-patch.ts";
export type { ProgramDiff, Restored } from "./workspace/history/history.ts";
export { Workspace } from "./workspace/workspace.ts";
