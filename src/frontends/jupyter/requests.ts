/**
 * What the requests to run cells reveal about the notebook. Jupyter never says where a cell is. But Run All and its
 * like send adjacent cells from top to bottom without waiting for a reply, so such a batch gives their order.
 */
import { fileURLToPath } from "node:url";
import type { JupyterMessage } from "./wire.ts";

export interface CellRequest {
  readonly code: string;
  readonly cellId: string | undefined;
  /** The front end's session. A page that is reloaded has a new one, and has lost what was not saved. */
  readonly client: string;
  /** Whether it comes from a notebook, and not from a console on the same kernel. */
  readonly isFromNotebook: boolean;
  /** The requests that were sent together, this one among them. It grows as they arrive. */
  readonly batch: readonly CellRequest[];
}

interface Arrival {
  request: CellRequest;
  batch: CellRequest[];
  deleted: readonly string[];
  /** By the front end's clock. The other two times are by the kernel's. */
  sentAt: number;
  arrivedAt: number;
  answeredAt?: number;
}

/** Nobody runs one cell by hand, goes to a distant one and runs that, all within this time. */
const MAX_GAP_MS = 300;
/** Both clocks are read in whole milliseconds. */
const ROUNDING_MS = 2;

/** VS Code sends the address of the cell's editor, which names the file but is not the id that the file holds. */
export const isAddress = (cellId: string): boolean => cellId.startsWith("vscode-notebook-cell:");

/** Undefined for a cell id, and for a notebook that has no file yet. */
export function pathOfAddress(cellId: string | undefined): string | undefined {
  const pathname = cellId !== undefined && isAddress(cellId) ? URL.parse(cellId)?.pathname : undefined;
  return pathname?.startsWith("/") ? fileURLToPath(`file://${pathname}`) : undefined;
}

export class CellRequests {
  /** Cells that were reported as deleted, and have not been run since. The runner takes them out. */
  readonly deleted = new Set<string>();
  #last: Arrival | undefined;

  add({ header, metadata, content }: JupyterMessage, now: number): CellRequest {
    const cellId = typeof metadata.cellId === "string" ? metadata.cellId : undefined;
    const client = typeof header.session === "string" ? header.session : "";
    const listed = Array.isArray(metadata.deletedCells) ? metadata.deletedCells : undefined;
    const deleted = listed?.filter((id) => typeof id === "string") ?? [];
    const sentAt = Date.parse(String(header.date)) || now;

    const last = this.#last?.request.client === client ? this.#last : undefined;
    const gap = sentAt - (last?.sentAt ?? -Infinity);
    // Whatever the delay on the way, a front end that waits for each reply takes longer than the kernel did.
    const isUnprompted = last !== undefined && gap + ROUNDING_MS < (last.answeredAt ?? Infinity) - last.arrivedAt;
    const isNext = cellId !== undefined && last?.batch.every((it) => it.cellId !== undefined && it.cellId !== cellId);
    const batch = isUnprompted && isNext && gap <= MAX_GAP_MS ? last.batch : [];
    const isFromNotebook = listed !== undefined || (cellId !== undefined && isAddress(cellId));
    const request = {
      code: typeof content.code === "string" ? content.code : "",
      cellId,
      client,
      isFromNotebook,
      batch,
    };
    batch.push(request);

    // JupyterLab repeats its list until a reply comes, although a cell on it may have been pasted back and run.
    const repeated = last && (isUnprompted || gap <= MAX_GAP_MS) ? last.deleted : [];
    for (const [at, id] of deleted.entries()) if (repeated[at] !== id) this.deleted.add(id);
    if (cellId !== undefined) this.deleted.delete(cellId);
    this.#last = { request, batch, deleted, sentAt, arrivedAt: now };
    return request;
  }

  noteAnswered(request: CellRequest, now: number): void {
    if (this.#last?.request === request) this.#last.answeredAt = now;
  }
}
