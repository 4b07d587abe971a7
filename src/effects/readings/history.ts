/**
 * The clock and random values that went into each action: its own step's up to the call, and those of the steps above.
 * An execution's values are stored in pieces, one for each time that it acts, and its first piece links to the step above.
 */
import type { Readings } from "../../core/calls.ts";
import type { WriteBuffer } from "../write-buffer.ts";
import { joinReadings } from "./streams.ts";

/** An execution, and the last of its pieces that came before a call. */
export type ReadingsMark = readonly [execution: string, piece: number];

export interface StepReadings {
  /** The step's key. */
  readonly step: string;
  readonly readings: Readings;
}

export interface ReadingsPiece extends StepReadings {
  readonly above?: string;
}

export interface PastReadings {
  /** In program order. The last is the call's own step, up to the call. */
  steps: StepReadings[];
  /** What that step took between the call and its last action. */
  rest: Readings;
}

const PIECES = "call-readings";

export class ReadingsHistory {
  readonly #buffer: WriteBuffer;

  constructor(buffer: WriteBuffer) {
    this.#buffer = buffer;
  }

  add([execution, index]: ReadingsMark, piece: ReadingsPiece): void {
    this.#buffer.put(PIECES, `${execution}/${String(index).padStart(9, "0")}`, piece);
  }

  async find([execution, index]: ReadingsMark): Promise<PastReadings> {
    await this.#buffer.commit();
    const join = (pieces: ReadingsPiece[]): Readings => joinReadings(pieces.map(({ readings }) => readings));
    const own = await this.#piecesOf(execution);
    const steps: StepReadings[] = [];
    for (let pieces = own.slice(0, index + 1); pieces[0]; ) {
      const { step, above } = pieces[0];
      steps.push({ step, readings: join(pieces) });
      pieces = above === undefined ? [] : await this.#piecesOf(above);
    }
    return { steps: steps.reverse(), rest: join(own.slice(index + 1)) };
  }

  /** Drops what none of `marks` leads to. */
  async prune(marks: Iterable<ReadingsMark>): Promise<void> {
    await this.#buffer.commit();
    const all = Map.groupBy(await this.#buffer.list<ReadingsPiece>(PIECES), ([key]) => key.split("/")[0]);
    for (const [execution] of marks) {
      for (let id: string | undefined = execution; id !== undefined; ) {
        const above: string | undefined = all.get(id)?.[0]?.[1].above;
        all.delete(id);
        id = above;
      }
    }
    for (const pieces of all.values()) for (const [key] of pieces) this.#buffer.put(PIECES, key, undefined);
  }

  async #piecesOf(execution: string): Promise<ReadingsPiece[]> {
    return [...(await this.#buffer.list<ReadingsPiece>(PIECES, `${execution}/`)).values()];
  }
}
