/**
 * Stands in for the `undici` package, which is Node's own `fetch` and speaks to raw sockets. Packages such as cheerio import it
 * whether or not they fetch anything. Here its `fetch` is the sandbox's, so requests keep their grants and their ledger.
 */
import { SmallEmitter } from "./process-streams.ts";
import { unavailableError } from "./unavailable.ts";

const refusing = (name: string) =>
  function refuse(): never {
    throw unavailableError(`${name} of undici`, "a step cannot open a socket. Use fetch with --allow-net");
  };

/** Making one is harmless, as its options only tune connections. */
class Dispatcher extends SmallEmitter {
  compose(): this {
    return this;
  }
  async close(): Promise<void> {}
  async destroy(): Promise<void> {}
}

const undici: Record<string, unknown> = {
  fetch: (...args: Parameters<typeof fetch>): Promise<Response> => fetch(...args),
  get Headers(): unknown {
    return Headers;
  },
  get Request(): unknown {
    return Request;
  },
  get Response(): unknown {
    return Response;
  },
  get FormData(): unknown {
    return FormData;
  },
  Dispatcher,
  Agent: class Agent extends Dispatcher {},
  Client: class Client extends Dispatcher {},
  Pool: class Pool extends Dispatcher {},
  getGlobalDispatcher: (): Dispatcher => new Dispatcher(),
  setGlobalDispatcher(): void {},
  interceptors: Object.fromEntries(["redirect", "decompress", "dump"].map((name) => [name, (): void => {}])),
  errors: {},
};

for (const name of ["request", "stream", "pipeline", "connect", "upgrade", "dispatch"]) {
  undici[name] = refusing(name);
  Reflect.set(Dispatcher.prototype, name, undici[name]);
}
for (const name of [
  "ProxyAgent",
  "EnvHttpProxyAgent",
  "RetryAgent",
  "MockAgent",
  "DecoratorHandler",
  "WebSocket",
  "EventSource",
])
  undici[name] = refusing(name);

export default undici;
