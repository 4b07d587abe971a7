/** The sandbox process. Running out of memory can abort it, so it holds nothing that the host cannot make again. */
import type { ToSandbox } from "../protocol.ts";
import type { GuestCode } from "./guest.ts";
import { GuestSession } from "./guest-session.ts";
import { exitAtOnce, readAnswer, send } from "./host-pipe.ts";

/** A process that is still this large without an isolate is not worth keeping. */
const MAX_REUSABLE_BYTES = 256 * 2 ** 20;

let guestCode: GuestCode | undefined;
let session: GuestSession | undefined;
let hasFaulted = false;

function endSession(): void {
  hasFaulted ||= session?.hasFaulted === true;
  session?.dispose();
  session = undefined;
}

function unusedSession(memoryMb: number): GuestSession {
  if (session?.isUnused && session.memoryMb === memoryMb) return session;
  endSession();
  session = new GuestSession({ memoryMb, code: guestCode, send, readAnswer });
  return session;
}

function hear(message: ToSandbox): void {
  if (message.type === "request") {
    const { request } = message;
    const serving = request.type === "start" && (request.reset || !session) ? unusedSession(request.memoryMb) : session;
    void serving?.serve(request);
  } else if (message.type === "deadline") {
    if (session?.isRunning) send({ type: "overdue" });
  } else if (message.type === "preboot") {
    unusedSession(message.memoryMb);
  } else if (message.type === "boot") {
    unusedSession(message.memoryMb);
    send({ type: "done", isReusable: !hasFaulted });
  } else {
    endSession();
    send({ type: "done", isReusable: !hasFaulted && process.memoryUsage.rss() < MAX_REUSABLE_BYTES });
  }
}

/** Starts to serve the host. `cache` is for it to keep. */
export function listen(code: GuestCode | undefined, cache: Uint8Array | undefined): void {
  guestCode = code;
  process.on("message", hear).on("disconnect", exitAtOnce);
  send({ type: "ready", cache });
}

export { warmUp } from "./warm-up.ts";
