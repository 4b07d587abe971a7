/** The sandbox process. Running out of memory can abort it, so it holds nothing that the host cannot make again. */
import { Compiler } from "../compiler/compiler.ts";
import type { ToSandbox } from "../protocol.ts";
import type { GuestCode } from "./guest.ts";
import { GuestSession } from "./guest-session.ts";
import { exitAtOnce, send } from "./host-pipe.ts";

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
  session = new GuestSession({ memoryMb, code: guestCode, send });
  return session;
}

function hear(message: ToSandbox): void {
  if (message.type === "request") {
    const { request } = message;
    const serving = request.type === "start" && (request.reset || !session) ? unusedSession(request.memoryMb) : session;
    void serving?.serve(request);
  } else if (message.type === "deadline") {
    if (session?.isRunning) send({ type: "overdue" });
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

/** Runs what every first step needs, so that V8 has compiled it when start.ts makes the cache. */
export function warmUp(): GuestCode {
  new Compiler().step(
    "const { a = 1 } = {}, b = [a].map((c) => c + 1); function d(e) { for (const f of e) if (f) return f.g } let h = await d(b); h += 1",
  );
  const sample = new GuestSession({ memoryMb: 128, send: () => {} });
  const code = sample.guest.compiledCode();
  sample.dispose();
  return code;
}
