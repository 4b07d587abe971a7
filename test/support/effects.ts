import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { Workspace } from "../../src/index.ts";

export const programOf = (steps) =>
  Object.entries(steps)
    .map(([id, source]) => `// %% ${id}\n${source}\n`)
    .join("");

export const ranIn = (report) => report.steps.filter((step) => step.ran).map((step) => step.id);

export const stepOf = (report, id) => report.steps.find((step) => step.id === id);

/** A workspace on a SQLite store, which a test can close and open again with other options. */
export async function open(options = {}) {
  const root = options.root ?? folder();
  let settings = { store: join(root, ".esg", "test.db"), root, ...options };
  const session = {
    root,
    workspace: await Workspace.open(settings),
    async run(steps, runOptions) {
      if (steps) await session.workspace.load(programOf(steps));
      return session.workspace.run(runOptions);
    },
    async restart(changes = {}) {
      await session.workspace.close();
      settings = { ...settings, ...changes };
      session.workspace = await Workspace.open(settings);
    },
  };
  onTestFinished(() => session.workspace.close());
  return session;
}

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
    action: tool("action", undefined, "db"),
    other: tool("other", "write", "elsewhere"),
  };
  return { tools, calls, taken: () => calls.splice(0) };
}

/** The error codes of a report's steps, or their messages where they have none. */
export const codesIn = (report) => report.steps.flatMap(({ error }) => (error ? [error.code ?? error.message] : []));

/** A workspace with a tool `pay`, which lists what it really did. `before` may throw or wait. */
export async function bank(declared = {}, before = () => {}, options = {}) {
  const paid = [];
  const run = async (args, context) => {
    await before(args, context);
    return `receipt ${paid.push(args)}`;
  };
  const session = await open({ ...options, tools: { pay: { ...declared, run }, ...options.tools } });
  const waiting = async () => (await session.workspace.calls()).filter((call) => call.hold && !call.approved);
  return Object.assign(session, { paid, waiting });
}
