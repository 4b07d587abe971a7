import { messageOf } from "../model/errors.ts";
import type { Effect, Entry } from "./journal.ts";
import type { ErrorData } from "./wire.ts";

/** A tool call or request that is well-formed and granted. */
export interface Action extends Pick<Entry, "tool" | "resource"> {
  effect: Effect;
  /** The same for calls that are identical. */
  identity: string;
  /** One line for people, such as `tools.charge(5)`. It is made only when needed. */
  describe(): string;
  /** Never rejects. */
  perform(context: { signal: AbortSignal; stepId: string; idempotencyKey: string }): Promise<Outcome>;
}

export interface Outcome extends Pick<Entry, "state" | "origins" | "refusedOrigin"> {
  answer: string;
}

export interface Refused {
  refusal: string;
  /** A payload that is refused in the same words for as long as this one is. Absent if that is for good. */
  again?: string;
}

export type Prepared = Action | Refused;

/** The name, message and plain fields of anything thrown. The stack stays on the host. */
export function errorDataOf(thrown: unknown): ErrorData {
  try {
    if (typeof thrown !== "object" || thrown === null) return { name: "Error", message: messageOf(thrown) };
    const { name, message } = thrown as Partial<Error>;
    const plain = Object.entries(thrown).filter(
      ([key, value]) => !/^(name|message|stack)$/.test(key) && /^(string|number|boolean)$/.test(typeof value),
    );
    return {
      name: typeof name === "string" ? name : "Error",
      message: typeof message === "string" ? message : JSON.stringify(thrown),
      fields: Object.fromEntries(plain),
    };
  } catch {
    return { name: "Error", message: "A value that cannot be read was thrown" };
  }
}
