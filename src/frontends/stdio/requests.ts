/** The control requests that go to the client, and their replies. */
import { randomUUID } from "node:crypto";
import { addAbortListener } from "node:events";

export interface ControlReply {
  request_id: string | number;
  subtype: string;
  response?: unknown;
  error?: unknown;
}

export class ClientRequests {
  readonly #send: (frame: object) => void;
  readonly #open = new Map<unknown, PromiseWithResolvers<unknown>>();
  readonly #ended = new AbortController();

  constructor(send: (frame: object) => void) {
    this.#send = send;
  }

  /** Rejects if the client gives an error, can no longer answer, or `signal` aborts. */
  async ask(request: object, signal?: AbortSignal): Promise<unknown> {
    const stop = AbortSignal.any([this.#ended.signal, ...(signal ? [signal] : [])]);
    stop.throwIfAborted();
    const id = randomUUID();
    const answer = Promise.withResolvers<unknown>();
    using _ = addAbortListener(stop, () => {
      this.#send({ type: "control_cancel_request", request_id: id });
      answer.reject(stop.reason);
    });
    this.#open.set(id, answer);
    this.#send({ type: "control_request", request_id: id, request });
    try {
      return await answer.promise;
    } finally {
      this.#open.delete(id);
    }
  }

  /** A reply to a request that was cancelled may still arrive, and is dropped. */
  take({ request_id: id, subtype, response, error }: ControlReply): void {
    const answer = this.#open.get(id);
    if (subtype === "success") answer?.resolve(response);
    else answer?.reject(new Error(String(error)));
  }

  get ended(): boolean {
    return this.#ended.signal.aborted;
  }

  end(): void {
    this.#ended.abort(new Error("The client has closed its side, and cannot answer."));
  }
}
