/** The kernel's five sockets. */
import type { Publisher, Router, Socket } from "zeromq";
import { EsgError, messageOf } from "../../core/errors.ts";
import type { Channel, ConnectionInfo } from "./connection.ts";
import { type JupyterMessage, Wire } from "./wire.ts";

const MAX_FRAME_BYTES = 64 * 2 ** 20;

export type RequestChannel = "shell" | "control";

export async function loadZeroMq(): Promise<typeof import("zeromq")> {
  try {
    return await import("zeromq");
  } catch (error) {
    const isMissing = (error as NodeJS.ErrnoException).code === "ERR_MODULE_NOT_FOUND";
    const detail = isMissing ? "" : `, which failed to load (${messageOf(error)})`;
    const message = `The Jupyter kernel needs the zeromq package${detail}. Install it beside esg: npm install zeromq`;
    throw new EsgError("missing-package", message, { cause: error });
  }
}

export class Sockets implements Disposable {
  readonly #wire: Wire;
  readonly #sockets: Record<Channel, Socket> & Record<RequestChannel, Router> & { iopub: Publisher };

  static async bind(connection: ConnectionInfo): Promise<Sockets> {
    const sockets = new Sockets(await loadZeroMq(), connection);
    for (const [channel, address] of Object.entries(connection.addresses)) {
      await sockets.#sockets[channel as Channel].bind(address).catch((error: unknown) => {
        sockets[Symbol.dispose]();
        throw new EsgError("cannot-listen", `The kernel cannot listen on ${address}: ${messageOf(error)}. Restart it.`);
      });
    }
    return sockets;
  }

  private constructor({ Publisher, Reply, Router }: typeof import("zeromq"), connection: ConnectionInfo) {
    // With no limit on the queue, a send neither waits nor drops output, and so messages keep their order.
    const sending = { sendTimeout: 0, sendHighWaterMark: 0, linger: 1_000 };
    const options = { ...sending, ipv6: connection.ipv6, maxMessageSize: MAX_FRAME_BYTES };
    const hb = new Reply(options);
    this.#wire = new Wire(connection);
    this.#sockets = {
      shell: new Router(options),
      control: new Router(options),
      stdin: new Router(options),
      iopub: new Publisher(options),
      hb,
    };
    (async (): Promise<void> => {
      for await (const frames of hb) await hb.send(frames);
    })().catch(complain);
  }

  /** The requests that are properly signed. It ends when the sockets close. */
  async *receive(channel: RequestChannel): AsyncGenerator<JupyterMessage> {
    for await (const frames of this.#sockets[channel]) {
      try {
        yield this.#wire.decode(frames);
      } catch (error) {
        complain(`A message was ignored, as ${messageOf(error)}.`);
      }
    }
  }

  reply(channel: RequestChannel, request: JupyterMessage, content: object): void {
    const type = request.type.replace(/_request$/, "_reply");
    this.#send(this.#sockets[channel], this.#wire.encode(request.route, type, content, request));
  }

  publish(type: string, content: object, parent?: JupyterMessage): void {
    this.#send(this.#sockets.iopub, this.#wire.encode([type], type, content, parent));
  }

  [Symbol.dispose](): void {
    for (const socket of Object.values(this.#sockets)) socket.close();
  }

  #send(socket: Router | Publisher, frames: (Buffer | string)[]): void {
    if (!socket.closed) socket.send(frames).catch(complain);
  }
}

/** Standard error goes to Jupyter's log. */
function complain(error: unknown): void {
  process.stderr.write(`esg kernel: ${messageOf(error)}\n`);
}
