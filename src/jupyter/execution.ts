import type { Session } from "../workspace/session.ts";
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
  readonly session: Session;
  readonly saved: SavedNotebook | undefined;
  /** Those of the session's program. */
  cells: Cells;
  /** What esg has to say under the cell. They are sent as one output. */
  readonly notes: string[];
}
