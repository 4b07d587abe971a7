/** Rewrites paying programs at random on the real engine, in a process that is killed, against a service that counts. */
import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { folder, serve } from "../../support/effects.ts";
import { dice, PayingProgram } from "./programs.ts";

const REWRITES_PER_PROGRAM = 20;
const STAMPED = (order) => `{ order: ${order}, at: Date.now(), ref: crypto.randomUUID() }`;
const POST = (url, body) =>
  `fetch("${url}/pay", { method: "POST", body: JSON.stringify(${body}) }).then((r) => { if (!r.ok) throw new Error("declined") })`;
const KINDS = [
  { name: "keyed", effect: "once", keyed: true, pay: (order) => `tools.pay({ order: ${order} })` },
  { name: "undeclared", pay: (order) => `tools.pay({ order: ${order} })` },
  { name: "stamped", pay: (order) => `tools.pay(${STAMPED(order)})` },
  { name: "once", effect: "once", pay: (order) => `tools.pay({ order: ${order} })` },
  { name: "stamped POST", pay: (order, url) => POST(url, STAMPED(order)) },
];

class Host {
  #child;

  /** Undefined if the process was killed first. */
  async send(command, argument) {
    this.#child ??= fork(new URL("host.mjs", import.meta.url), { execArgv: [] });
    const done = new AbortController();
    this.#child.send({ command, argument }, () => {});
    const [reply] = await Promise.race(
      ["message", "exit"].map((event) => once(this.#child, event, { signal: done.signal })),
    );
    done.abort();
    if (reply?.error) throw new Error(reply.error);
    return reply?.result;
  }

  kill() {
    this.#child?.kill("SIGKILL");
  }

  async bury() {
    const child = this.#child;
    this.#child = undefined;
    if (child?.exitCode === null && child.signalCode === null)
      await Promise.all([once(child, "exit"), child.kill("SIGKILL")]);
  }
}

export async function checkRewrites({ programs, seed, killOdds }) {
  const totals = {
    rewrites: 0,
    kills: 0,
    killsInCalls: 0,
    payments: 0,
    declined: 0,
    lost: 0,
    holds: 0,
    forks: 0,
    reopened: 0,
  };
  const host = new Host();
  onTestFinished(() => host.bury());
  let world;
  const service = await serve((request, response, body) => {
    const { paid, random, isFaulty } = world;
    if (request.method === "GET")
      return response.writeHead(paid.includes(Number(request.url.split("/")[2])) ? 200 : 404).end();
    const pay = () => paid.push(JSON.parse(body).order) && totals.payments++;
    if (world.killsInCall || (isFaulty && random.chance(0.06))) {
      if (random.chance(0.5)) pay();
      totals[world.killsInCall ? "killsInCalls" : "lost"]++;
      if (world.killsInCall) host.kill();
      world.killsInCall = false;
      request.socket.destroy();
    } else if (isFaulty && random.chance(0.15)) response.writeHead(402).end(`${totals.declined++}`);
    else response.end(`receipt ${pay()}`);
  });

  for (let number = seed; number < seed + programs; number++) {
    const kind = KINDS[number % KINDS.length];
    const random = dice(number);
    const program = new PayingProgram(random, (order) => kind.pay(order, service.url));
    const settings = { store: join(folder(), "store.db"), url: service.url, effect: kind.effect, keyed: kind.keyed };
    const story = [`program ${number}, ${kind.name}`];
    // The service has dice of its own, as how many calls reach it before a kill depends on timing.
    world = { paid: [], random: dice(-number), isFaulty: true };
    const { paid } = world;
    const checkNoRepeat = () => expect(paid, story.join("\n")).toEqual([...new Set(paid)]);

    /** A person who looks at the service before deciding. Returns whether anything waited. */
    const decide = async () => {
      const waiting = (await host.send("calls")).filter(
        ({ hold, approved, state }) => (hold && hold.code !== "after-failure" && !approved) || state === "unknown",
      );
      for (const { id, state, description } of waiting) {
        // A request's description leaves out its body, so its order cannot be looked up.
        const order = Number(/order: (\d+)/.exec(description)?.[1] ?? Number.NaN);
        const done = Number.isNaN(order) || paid.includes(order);
        story.push(`${done ? "settle" : "let go"} ${state} ${description}`);
        await (done || state === "unknown" ? host.send("settle", { id, done }) : host.send("approve", id));
      }
      return waiting.length > 0;
    };

    await host.send("open", settings);
    for (let count = 0; count < REWRITES_PER_PROGRAM; count++, totals.rewrites++) {
      if (random.chance(0.6)) program.mend();
      const isKilled = random.chance(killOdds);
      const delay = random.below(150);
      world.killsInCall = isKilled && random.chance(0.6);
      // A kill in the middle of a call needs a call that is new.
      if (world.killsInCall) program.mend();
      story.push(`--- ${program.rewrite(world.killsInCall ? "add" : undefined)}\n${program.text}`);
      const timer = isKilled && !world.killsInCall ? setTimeout(() => host.kill(), delay) : undefined;
      const isFork = random.chance(0.1);
      if (isFork) totals.forks++;
      const result = await (isFork
        ? host.send("fork", { text: program.text, wins: random.chance(0.5) })
        : host.send("run", program.text));
      clearTimeout(timer);
      world.killsInCall = false;
      story.push(`${isFork ? "fork" : "run"}: ${result?.codes ?? "killed"}; paid ${paid}`);
      if (result?.codes.some((code) => /repeat|refused|unknown|overtaken/.test(code))) totals.holds++;
      if (isKilled) {
        totals.kills++;
        await host.bury();
      }
      const reopens = random.chance(0.08);
      if (reopens) totals.reopened++;
      if (isKilled || reopens) await host.send("open", settings);
      if (random.chance(0.05)) await host.send("gc");
      if (random.chance(0.5) && !kind.keyed) await decide();
      checkNoRepeat();
    }

    world.isFaulty = false;
    program.mend();
    story.push(`--- mended\n${program.text}`);
    let result = await host.send("run", program.text);
    for (let round = 0; !result.ok && round < 2 * program.orders.length; round++) {
      story.push(`run: ${result.codes}; paid ${paid}`);
      if (!kind.keyed) await decide();
      result = await host.send("run", program.text);
    }
    checkNoRepeat();
    expect(result.codes, story.join("\n")).toEqual([]);
    if (kind.name !== "stamped POST") expect(paid, story.join("\n")).toEqual(expect.arrayContaining(program.orders));
  }
  return totals;
}
