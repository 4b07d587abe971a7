/** Drives `Effects` as the engine does, with host functions as steps, so that a test can stop it at any point. */
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { Effects } from "../../src/effects/effects.ts";
import { decodeValue, encodeValue } from "../../src/effects/values.ts";
import { openAnswer } from "../../src/effects/wire.ts";
import { MemoryStore } from "../../src/store/memory.ts";
import { Batch } from "../../src/store/store.ts";

export function folder(files = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "esg-effects-")));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  return root;
}

/** A server on loopback that logs each request as "METHOD /path body". */
export async function serve(respond = (_request, response) => response.end("ok")) {
  const log = [];
  const server = createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    log.push(`${request.method} ${request.url} ${body}`.trim());
    respond(request, response, body);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  const host = `127.0.0.1:${server.address().port}`;
  return { log, host, url: `http://${host}` };
}

/** One tool of each effect on one resource, all logging their real calls. */
export function countingTools() {
  const calls = [];
  const tool = (name, effect, resource) => ({
    effect,
    resource,
    run: (args) => calls.push(`${name}(${args === undefined ? "" : JSON.stringify(args)})`),
  });
  const tools = {
    pure: tool("pure", "pure", "db"),
    read: tool("read", "read", "db"),
    write: tool("write", "write", "db"),
    once: tool("once", "once", "db"),
    other: tool("other", "write", "elsewhere"),
  };
  return { tools, calls, taken: () => calls.splice(0) };
}

export function stepApi(effects) {
  const clock = [];
  const recorded = [];
  for (let i = 0; i < effects.clock.length; i += 2)
    recorded.push(...Array(effects.clock[i + 1]).fill(effects.clock[i]));
  const used = { seed: false, clock };
  let queue = Promise.resolve();
  const call = async (kind, payload) => {
    const starting = queue.then(() => effects.call({ kind, payload }, clock));
    queue = starting.catch(() => {});
    const started = await starting;
    if ("answer" in started) return openAnswer(started.answer);
    const answer = await started.pending;
    started.delivered(7);
    return openAnswer(answer);
  };
  const fs = (op, path, more) => call("fs", JSON.stringify({ op, path, ...more }));
  const api = {
    call,
    fs,
    read: (path) => fs("read", path, { text: true }),
    write: (path, text) => fs("write", path, { data: `T${text}` }),
    append: (path, text) => fs("write", path, { data: `T${text}`, append: true }),
    tool: async (name, args) => decodeValue(await call("tool", `${JSON.stringify(name)}\n${encodeValue(args)}`)),
    fetch: (url, more) =>
      call("fetch", JSON.stringify({ url, method: "GET", headers: [], redirect: "follow", ...more })),
    now() {
      const time = recorded.shift() ?? ++ticks;
      clock.push(time, 1);
      return time;
    },
    seed() {
      used.seed = true;
      return effects.seed;
    },
  };
  return { api, used };
}

let ticks = 0;

export const noModules = { answer: async () => "{}", fingerprint: async () => "", paths: () => [] };

export class Driver {
  store = new MemoryStore();
  records = new Map();
  failed = new Map();

  constructor(options = {}) {
    this.options = { root: tmpdir(), modules: noModules, ...options };
  }

  /** Every run opens the store anew, unless `warm` is set. */
  async open() {
    if (!this.warm || !this.effects) this.effects = await Effects.open(this.store, this.options);
    return this.effects;
  }

  async run(program, { replay, ...options } = {}) {
    const pass = (await this.open()).pass(options);
    const result = { ran: [], values: {}, errors: {}, objections: {} };
    for (const [id, body] of Object.entries(program)) {
      const step = { id, key: id, source: body.source ?? String(body) };
      const records = this.records.get(id + step.source) ?? [];
      let found;
      for (const record of replay === id ? [] : records) {
        const objection = record.tape && (await pass.findObjection(step, record.tape));
        if (objection) result.objections[id] ??= objection;
        else found ??= record;
      }
      if (found?.tape) await pass.reuse(step, found.tape, "ok");
      if (found) {
        result.values[id] = found.value;
        continue;
      }
      result.ran.push(id);
      const live = await pass.start(
        step,
        replay === id ? "replay" : this.failed.get(id) === step.source ? "retry" : "anew",
      );
      const { api, used } = stepApi(live);
      this.failed.delete(id);
      try {
        result.values[id] = await body(api);
      } catch (error) {
        result.errors[id] = error;
        this.failed.set(id, step.source);
      }
      const batch = new Batch();
      const ok = !(id in result.errors);
      const tape = await live.end(ok ? "ok" : "failed", used, batch);
      await this.store.commit(batch);
      const record = { value: result.values[id], tape: tape && JSON.parse(JSON.stringify(tape)) };
      if (ok) this.records.set(id + step.source, [record, ...records]);
      this.lastTape = record.tape;
      await live.committed();
    }
    return { ...result, warnings: await pass.finish() };
  }
}

/** A step from words: "write:1 read !" calls write(1), then read(), then throws. Any other word only changes its code. */
export function script(source) {
  const body = async ({ tool }) => {
    for (const [name, args] of source.split(" ").map((word) => word.split(":"))) {
      if (name === "!") throw new Error("typo");
      if (/^(pure|read|write|once|other)$/.test(name)) await tool(name, args && Number(args));
    }
  };
  return Object.assign(body, { source });
}
