import { once } from "node:events";
import { connect, createServer } from "node:net";
import pg from "pg";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { Batch } from "../../src/store/store.ts";
import { inChild, open } from "../support/store.ts";
import { type Postgres, sql, startPostgres } from "./support/postgres.ts";

let postgres: Postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres?.stop());

const put = (key, value = "") => new Batch().put("c", key, value);
const keysOf = async (store) => [...(await store.list("c")).keys()];

/** Stands before the server, and can cut a connection in place of its next request or answer. */
async function startRelay(url) {
  const relay = { cut: undefined, requests: 0, url: "" };
  const sockets = new Set();
  const server = createServer((client) => {
    const upstream = connect(postgres.port, "127.0.0.1");
    for (const [from, to, carries] of [
      [client, upstream, "request"],
      [upstream, client, "answer"],
    ]) {
      sockets.add(from);
      from.on("error", () => {}).on("close", () => to.destroy());
      from.on("data", (chunk) => {
        if (carries === "request") relay.requests++;
        if (relay.cut !== carries) return void to.write(chunk);
        relay.cut = undefined;
        from.destroy();
      });
    }
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  relay.url = url.replace(`:${postgres.port}/`, `:${server.address().port}/`);
  return relay;
}

test("a lease is renewed while its holder is idle", async () => {
  const url = await postgres.createDatabase();
  const holder = await open(url, { leaseMs: 1_500 });
  await expect(open(url, { waitMs: 3_500 })).rejects.toMatchObject({ code: "workspace-busy" });
  await holder.commit(put("still mine"));
});

test.each([
  { name: "and is taken over can commit nothing", takeOver: true, outcome: "lease-lost", keys: ["before", "new"] },
  { name: "and is not taken over carries on", takeOver: false, outcome: "committed", keys: ["before", "late"] },
])("a writer that is paused past its lease $name", async ({ takeOver, outcome, keys }) => {
  const url = await postgres.createDatabase();
  const paused = inChild(
    url,
    `const store = await openStore(location, { leaseMs: 300 });
     await store.commit(new Batch().put("c", "before", ""));
     console.log("held");
     (await import("node:fs")).readFileSync(0);
     console.log(await store.commit(new Batch().put("c", "late", "")).then(() => "committed", (error) => error.code));
     await store.close();`,
  );
  await paused.line();
  paused.child.kill("SIGSTOP");
  await expect
    .poll(() => sql(url, "SELECT FROM esg.workspaces WHERE expires < now()"), { timeout: 30_000 })
    .toHaveLength(1);
  const successor = takeOver ? await open(url, { waitMs: 0 }) : undefined;
  paused.child.stdin.end();
  paused.child.kill("SIGCONT");
  expect(await paused.line()).toBe(outcome);
  await paused.ended;
  if (successor) {
    // Closing the old writer must not have freed the new one's lease.
    await expect(open(url, { waitMs: 0 })).rejects.toMatchObject({ code: "workspace-busy" });
    await successor.commit(put("new"));
  }
  expect(await keysOf(successor ?? (await open(url)))).toEqual(keys);
});

test("a writer that is paused while the answer to a write's record is on its way does not go on to the write", async () => {
  const url = await postgres.createDatabase();
  const paused = inChild(
    url,
    `const store = await openStore(location, { leaseMs: 1000 });
     console.log("held");
     (await import("node:fs")).readFileSync(0);
     const batch = Object.assign(new Batch().put("c", "intent", ""), { durable: true });
     console.log(await store.commit(batch).then(() => "written", (error) => error.code));`,
  );
  await paused.line();
  // The commit waits for this lock, so the writer can be stopped between its request and the answer.
  const lock = new pg.Client(url);
  await lock.connect();
  await lock.query("BEGIN; LOCK esg.documents");
  paused.child.stdin.end();
  await expect
    .poll(() => sql(url, "SELECT FROM pg_locks WHERE NOT granted AND relation = 'esg.documents'::regclass"), {
      timeout: 30_000,
    })
    .toHaveLength(1);
  paused.child.kill("SIGSTOP");
  await lock.end();
  expect(await keysOf(await open(url, { waitMs: 30_000 }))).toEqual(["intent"]);
  paused.child.kill("SIGCONT");
  expect(await paused.line()).toBe("lease-lost");
});

test.each([{ crash: false }, { crash: true }])("commits go on through a restart with %j", async ({ crash }) => {
  const store = await open(await postgres.createDatabase());
  const keys = [];
  let restarted = false;
  const restart = postgres.restart({ crash }).then(() => {
    restarted = true;
  });
  while (!restarted || keys.length < 50) {
    keys.push(String(keys.length).padStart(6));
    await store.commit(put(keys.at(-1)));
  }
  await restart;
  expect(await keysOf(store)).toEqual(keys);
});

test("after a recovery that takes longer than a lease, its holder still gets one term to renew it", async () => {
  const url = await postgres.createDatabase();
  await (await open(url, { name: "closed" })).close();
  await open(url, { leaseMs: 600_000 });
  await postgres.restart({ crash: true });
  // The term is cut short, and passes with nobody asking, as it would while the server recovers.
  await sql(
    url,
    `UPDATE esg.workspaces SET term = '1 second', expires = least(expires, pg_postmaster_start_time());
     SELECT pg_sleep(1.1)`,
  );
  await open(url, { name: "closed", waitMs: 0 });
  await expect(open(url, { waitMs: 0 })).rejects.toMatchObject({ code: "workspace-busy" });
  const successor = await open(url, { waitMs: 30_000 });
  await successor.commit(put("a"));
  expect(await keysOf(successor)).toEqual(["a"]);
});

test("opening says so when the server is down", async () => {
  const url = await postgres.createDatabase();
  await postgres.restart({
    whileDown: () =>
      expect(open(url, { waitMs: 100 })).rejects.toMatchObject({
        code: "store-unreachable",
        message: expect.stringContaining("postgres://esg:***@127.0.0.1"),
      }),
  });
});

test.each(["request", "answer"])("a commit whose %s is lost is applied once", async (cut) => {
  const url = await postgres.createDatabase();
  const relay = await startRelay(url);
  const store = await open(relay.url, { leaseMs: 600_000 });
  await sql(
    url,
    `CREATE TABLE writes (key text);
     CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO writes VALUES (NEW.key); RETURN NEW; END $$;
     CREATE TRIGGER note AFTER INSERT OR UPDATE ON esg.documents FOR EACH ROW EXECUTE FUNCTION note()`,
  );
  relay.cut = cut;
  await store.commit(put("a"));
  expect(relay.cut).toBeUndefined();
  await store.commit(put("b"));
  expect(await sql(url, "SELECT key FROM writes ORDER BY key")).toEqual([{ key: "a" }, { key: "b" }]);
});

test("a commit is one request", async () => {
  const relay = await startRelay(await postgres.createDatabase());
  const store = await open(relay.url, { leaseMs: 600_000 });
  const batch = put("a").put("d", "b", "").delete("c", "z");
  batch.addBlob("bytes");
  relay.requests = 0;
  await store.commit(batch);
  expect(relay.requests).toBe(1);
});

test("nothing is committed on top of confirmed commits that the server has lost", async () => {
  const url = await postgres.createDatabase();
  const store = await open(url);
  await store.commit(put("a"));
  await sql(url, "DELETE FROM esg.documents; UPDATE esg.workspaces SET commits = 0");
  await expect(store.commit(put("b"))).rejects.toMatchObject({ code: "store-rolled-back" });
  await store.close();
  expect(await keysOf(await open(url))).toEqual([]);
});
