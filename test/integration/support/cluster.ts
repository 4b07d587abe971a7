/** Real `esg worker` processes, and a server that stands for the world that their tools reach. */
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished, vi } from "vitest";
import { JobClient } from "../../../src/cluster/index.ts";
import { makeFolder } from "../../support/cli.ts";

export const eventually = (check) => vi.waitFor(check, { timeout: 90_000, interval: 25 });

const TOOLS = `const tool = (name, effect) => ({
  effect,
  resource: name,
  async run(args, { idempotencyKey, signal }) {
    const body = JSON.stringify({ name, args, idempotencyKey, pid: process.pid });
    return (await fetch(process.env.WORLD, { method: "POST", body, signal })).json();
  },
});
export default { look: tool("look", "read"), put: tool("put", "write"), charge: tool("charge", "once"),
  mail: tool("mail", "action"), refund: { ...tool("refund", "once"), key: (order) => order, approval: true } };`;

/** Logs each call as it arrives, and answers with its argument. */
async function startWorld() {
  const world = {
    url: "",
    calls: [],
    /** Calls that this accepts are not answered until they are released. */
    holds: (_call) => false,
    held: [],
    release(which = (_call) => true) {
      for (const call of world.held.filter(which)) call.answer();
      world.held = world.held.filter((call) => !which(call));
    },
    log: () => world.calls.map(({ name, args }) => `${name}(${args})`),
    /** Holds the next call that reads like this, and resolves with it once it has come. */
    async hold(text) {
      const { promise, resolve } = Promise.withResolvers();
      world.holds = (call) => {
        if (`${call.name}(${call.args})` !== text) return false;
        world.holds = () => false;
        resolve(call);
        return true;
      };
      return promise;
    },
  };
  const server = createServer(async (request, response) => {
    const call = await json(request).catch(() => undefined);
    if (!call) return;
    // A paused worker would otherwise wake to a connection that has timed out.
    call.answer = () => response.setHeader("connection", "close").end(JSON.stringify(call.args ?? null));
    world.calls.push(call);
    if (world.holds(call)) world.held.push(call);
    else call.answer();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  world.url = `http://127.0.0.1:${server.address().port}`;
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return world;
}

export async function makeCluster(postgres, tree = {}) {
  const store = await postgres.createDatabase();
  const folder = makeFolder({ "tools.mjs": TOOLS, ...tree });
  const world = await startWorld();
  const client = await JobClient.connect({ store });
  onTestFinished(() => client.close());

  async function startWorker({ args = [], env = {}, lease = 2_000 } = {}) {
    const { child, seen, ended } = folder.start(
      ["worker", "--json", "--tools", "tools.mjs", "--lease", String(lease), ...args],
      {
        env: { DATABASE_URL: store, WORLD: world.url, ...env },
      },
    );
    await Promise.race([
      eventually(() => {
        if (!seen.stderr.includes("Ready")) throw new Error(`The worker is not ready: ${seen.stderr}`);
      }),
      ended.then(({ stderr }) => Promise.reject(new Error(`The worker ended: ${stderr}`))),
    ]);
    const events = () =>
      seen.stdout
        .split("\n")
        .slice(0, -1)
        .map((line) => JSON.parse(line));
    return {
      pid: child.pid,
      seen,
      ended,
      events,
      states: () => events().flatMap(({ state }) => state ?? []),
      signal: (name) => child.kill(name),
      kill: () => child.kill("SIGKILL") && ended,
    };
  }
  return { store, folder, world, client, startWorker };
}

/** What must equal a clean run's. */
export const resultsOf = ({ steps }) =>
  steps.map(({ id, status, stdout, value, writes }) => ({ id, status, stdout, value, writes }));
