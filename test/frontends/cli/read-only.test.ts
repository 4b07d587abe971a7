import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, onTestFinished, test } from "vitest";
import { Workspace } from "../../../src/index.ts";
import { makeFolder, programOf } from "../../support/cli.ts";

async function startService() {
  const requests: string[] = [];
  const server = createServer(({ method, url }, response) => {
    requests.push(`${method} ${url}`);
    response.writeHead(url === "/down" ? 503 : 200).end(JSON.stringify([{ price: 5 }]));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return { requests, host: `127.0.0.1:${server.address().port}` };
}

/** Every row of every table. */
function contentOf(store: string) {
  using database = new DatabaseSync(store, { readOnly: true });
  const tables = database.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'").all();
  return tables.map(({ name }) => [name, database.prepare(`SELECT * FROM "${name}"`).all()]);
}

const toolsOf = (host: string) => `
const ask = async (path, method) => {
  const response = await fetch("http://${host}" + path, { method });
  if (!response.ok) throw new Error("The service is down");
  return response.json();
};
export const tools = {
  rows: { effect: "read", run: () => ask("/rows") },
  down: { effect: "read", run: () => ask("/down") },
  mail: { run: () => ask("/mail", "POST") },
  pay: { effect: "once", approval: true, run: () => ask("/pay", "POST") },
};`;

/** Each failure tempts a command to run something: a call that failed is made again by a run, and so is a last read. */
const STEPS = {
  mail: 'await tools.mail(); require("node:fs").appendFileSync("log.txt", "mailed;")',
  load: "const rows = await tools.rows()",
  pay: "const receipt = await tools.pay(5)",
  thank: "console.log(receipt)",
  down: "await tools.down()",
  alias: "const [first] = rows",
  change: "first.price = 6",
  last: "const more = await tools.rows(2); more[0].cost.toFixed()",
  total: "const total = rows[0].cost.toFixed()",
};
const EDITED = {
  ...STEPS,
  load: "const rows = await tools.rows(3); await tools.mail(3)",
  added: 'await tools.mail(4); require("node:fs").writeFileSync("log.txt", "added")',
};

async function setUp() {
  const { requests, host } = await startService();
  const folder = makeFolder({ "steps.js": programOf(STEPS), "tools.mjs": toolsOf(host) });
  const store = join(folder.root, ".esg/store.db");
  const world = () => ({ store: contentOf(store), requests: [...requests], log: folder.read("log.txt") });
  return { ...folder, store, world };
}

function expectStops({ steps }) {
  expect(steps.filter(({ error }) => error).map(({ id, error }) => [id, error.code ?? error.name])).toEqual([
    ["pay", "needs-approval"],
    ["down", "tool-error"],
    ["last", "TypeError"],
    ["total", "TypeError"],
  ]);
}

const COMMANDS = [["status"], ["report", "-o", "-"], ["graph"], ["why", "rows"], ["log"], ["diff"], ["calls"]];

test("commands that look change nothing and make no call, before and after an edit", async () => {
  const { esg, json, write, world } = await setUp();
  expectStops(await json("run", "steps.js", "--tools", "tools.mjs", "--allow-write", "log.txt"));
  const before = world();
  expect(before.requests).toEqual(["POST /mail", "GET /rows", "GET /down", "GET /rows"]);
  for (const steps of [STEPS, EDITED]) {
    write({ "steps.js": programOf(steps) });
    for (const command of COMMANDS) {
      const { code, stdout, stderr } = await esg(...command);
      expect({ code, stderr, printed: stdout !== "" }, command[0]).toEqual({ code: 0, stderr: "", printed: true });
      expect(world(), command[0]).toEqual(before);
    }
  }
  expect(await json("log")).toMatchObject([
    { revision: 2, summary: "edited load; added added (in the file only)", unsaved: true },
    { revision: 1 },
  ]);
  expect((await json("diff")).patch).toContain("+const rows = await tools.rows(3)");
}, 180_000);

test("nor do the library's methods", async () => {
  const { root, store, world } = await setUp();
  const { tools } = await import(join(root, "tools.mjs"));
  await using workspace = await Workspace.open({ store, root, tools, allow: { write: ["log.txt"] } });
  await workspace.load(programOf(STEPS));
  expectStops(await workspace.run());
  for (const steps of [STEPS, EDITED]) {
    await workspace.load(programOf(steps));
    const before = world();
    const methods = { status: [], report: [], graph: [], why: ["rows"], log: [], diff: [], calls: [] };
    for (const [name, args] of Object.entries(methods)) {
      await workspace[name](...args);
      expect(world(), name).toEqual(before);
    }
    if (steps !== STEPS) continue;
    // These two could only be had by looking into the sandbox.
    expect((await workspace.why("rows")).variable.history.at(-1).preview).toContain("price: 6");
    expect(await workspace.report()).toContain("more[0].cost is undefined");
  }
}, 120_000);
