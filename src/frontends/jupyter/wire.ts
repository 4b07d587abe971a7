/** Jupyter messages as signed ZeroMQ frames. */
import { createHmac, randomUUID, timingSafeEqual } from "node:crypto";
import type { ConnectionInfo } from "./connection.ts";

export const PROTOCOL_VERSION = "5.3";

export type MessageFields = Record<string, unknown>;

export interface JupyterMessage {
  /** The frames that take a reply back to the sender. */
  route: Buffer[];
  type: string;
  header: MessageFields;
  metadata: MessageFields;
  content: MessageFields;
}

const DELIMITER = Buffer.from("<IDS|MSG>");
const REMEMBERED_SIGNATURES = 65_536;

export class Wire {
  readonly #connection: Pick<ConnectionInfo, "key" | "algorithm">;
  readonly #session = randomUUID();
  readonly #seen = new Set<string>();

  constructor(connection: Pick<ConnectionInfo, "key" | "algorithm">) {
    this.#connection = connection;
  }

  /** Throws for a message that is malformed, wrongly signed, or a copy of an earlier one. */
  decode(frames: Buffer[]): JupyterMessage {
    const at = frames.findIndex((frame) => frame.equals(DELIMITER));
    const [given, ...parts] = frames.slice(at + 1, at + 6);
    if (at < 0 || !given || parts.length < 4) throw new Error("it is not a Jupyter message");
    const signature = this.#sign(parts);
    if (given.length !== signature.length || !timingSafeEqual(given, Buffer.from(signature))) {
      throw new Error("its signature is wrong");
    }
    if (this.#seen.has(signature)) throw new Error("it was sent before");
    this.#seen.add(signature);
    if (this.#seen.size > REMEMBERED_SIGNATURES) this.#seen.delete(this.#seen.values().next().value as string);

    const [header, , metadata, content] = parts.map((part) => ({ ...JSON.parse(part.toString()) }));
    if (typeof header.msg_type !== "string") throw new Error("it has no type");
    return { route: frames.slice(0, at), type: header.msg_type, header, metadata, content };
  }

  encode(
    route: readonly (Buffer | string)[],
    type: string,
    content: object,
    parent?: JupyterMessage,
  ): (Buffer | string)[] {
    const header = {
      msg_id: randomUUID(),
      session: this.#session,
      username: "esg",
      date: new Date().toISOString(),
      msg_type: type,
      version: PROTOCOL_VERSION,
    };
    // Python cannot pass on half of a surrogate pair.
    const mend = (_: string, value: unknown): unknown => (typeof value === "string" ? value.toWellFormed() : value);
    const parts = [header, parent?.header ?? {}, {}, content].map((part) => JSON.stringify(part, mend));
    return [...route, DELIMITER, this.#sign(parts), ...parts];
  }

  #sign(parts: readonly (Buffer | string)[]): string {
    const hmac = createHmac(this.#connection.algorithm, this.#connection.key);
    for (const part of parts) hmac.update(part);
    return hmac.digest("hex");
  }
}
