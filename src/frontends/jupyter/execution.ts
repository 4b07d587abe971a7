import type { Workspace } from "../../workspace/workspace.ts";
import type { Cells } from "./cells.ts";
import type { CellOutput } from "./output.ts";
import type { CellRequest } from "./requests.ts";
import type { SavedNotebook } from "./saved.ts";

/** One request to run a cell, while it is being served. */
export interface CellExecution {
  readonly request: CellRequest;
  readonly count: number;
  readonly output: CellOutput;
  readonly signal: AbortSignal;
  readonly workspace: Workspace;
  /** Whether the workspace outlives the kernel. */
  readonly isStored: boolean;
  readonly saved: SavedNotebook | undefined;
  /** The cells that make up the workspace's current program. */
  cells: Cells;
  /** What esg has to say under the cell. They are sent as one output. */
  readonly notes: string[];
}

/** Stores the cells, and makes them the execution's. */
export async function adopt(cells: Cells, execution: CellExecution): Promise<void> {
  await cells.save(execution.workspace);
  execution.cells = cells;
}
