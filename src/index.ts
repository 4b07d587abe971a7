export { getReads, getWrites, inferEdges } from "./analyzer/index.ts";
export type { Grants, NetEffects, Tool, ToolContext, Tools } from "./effects/effects.ts";
export { defineStepTool } from "./effects/tools/typed.ts";
export { ExecutionStateGraph, type GraphEdge } from "./esg/graph.ts";
export { diagnose } from "./feedback/diagnose.ts";
export type { Diagnosis } from "./feedback/types.ts";
export type { ModelPrice } from "./llm/prices.ts";
export { EsgError } from "./model/errors.ts";
export type {
  ApprovalRequest,
  Approver,
  Effect,
  Hold,
  HoldCode,
  LedgerCall,
  Settlement,
  StepCall,
} from "./model/ledger.ts";
export { isHold } from "./model/ledger.ts";
export type { RunEvent, RunReport, StepError, StepReport } from "./model/report.ts";
export type { Status, Variable } from "./model/trace.ts";
export { type ExecutionResult, Executor } from "./workspace/executor.ts";
export type { Explanation } from "./workspace/explain.ts";
export type { Slice } from "./workspace/explain-slice.ts";
export type { FixBounds, FixEvent, FixOptions, FixReport, PatchAttempt } from "./workspace/fix/types.ts";
export type { ForkOptions } from "./workspace/fork.ts";
export { type GeneratedPatch, generatePatch, type PatchRequest } from "./workspace/generate-patch.ts";
export type { ProgramDiff, Restored } from "./workspace/history.ts";
export type { Revision } from "./workspace/revisions.ts";
export type {
  ExecOptions,
  Limits,
  RunOptions,
  Shown,
  ShowOptions,
  Verification,
  WorkspaceOptions,
} from "./workspace/types.ts";
export { Workspace } from "./workspace/workspace.ts";
