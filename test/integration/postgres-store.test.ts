import { inspect } from "node:util";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { listWorkspaces } from "../../src/store/open.ts";
import { connect } from "../../src/store/postgres/connection.ts";
import { Batch } from "../../src/store/store.ts";
import { inChild, open } from "../support/store.ts";
import { lastingSuite } from "../support/store-suite.ts";
import { type Postgres, sql, startPostgres } from "./support/postgres.ts";

let postgres: Postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres?.stop());

lastingSuite({
  newLocation: () => postgres.createDatabase(),
  tamper: (url, statement) => sql(`${url}?options=-csearch_path%3Desg`, statement),
  refuseBlobs: "ALTER TABLE blobs ADD CHECK (false)",
});

test.each([
  { name: "a wrong password", code: "store-denied", spoil: (url) => url.replace("@", "-wrong@") },
  { name: "no password", code: "store-denied", spoil: (url) => url.replace(`:${postgres.password}`, "") },
  { name: "a missing database", code: "bad-store", spoil: (url) => `${url}_missing` },
  { name: "a server without TLS", code: "store-failed", spoil: (url) => `${url}?sslmode=verify-full` },
  {
    name: "a read-only server",
    code: "store-read-only",
    spoil: (url) => `${url}?options=-cdefault_transaction_read_only%3Don`,
  },
  {
    name: "a newer format",
    code: "store-too-new",
    spoil: (url) =>
      open(url, { name: "other" })
        .then(() => sql(url, "UPDATE esg.store_format SET version = 999"))
        .then(() => url),
  },
  {
    name: "another program's tables",
    code: "not-a-store",
    spoil: (url) => sql(url, "CREATE SCHEMA esg CREATE TABLE documents (title text)").then(() => url),
  },
])("$name is refused, and no password shows", async ({ code, spoil }) => {
  const error = await open(await spoil(await postgres.createDatabase())).catch((thrown) => thrown);
  expect(error).toMatchObject({ name: "EsgError", code });
  expect(inspect(error, { depth: null })).not.toContain(postgres.password);
});

test("a user needs only a schema of their own", async () => {
  const url = await postgres.createDatabase();
  await sql(url, "CREATE USER limited PASSWORD 'p@ss/word'");
  const limited = url.replace(/esg:[^@]*/, `limited:${encodeURIComponent("p@ss/word")}`);
  await expect(open(limited)).rejects.toMatchObject({ code: "store-denied" });
  await sql(url, "CREATE SCHEMA esg AUTHORIZATION limited");
  await (await open(limited)).commit(new Batch().put("c", "k", "v"));
  expect(await listWorkspaces(limited)).toEqual(["default"]);
});

test("a new workspace asks the server only for collections that it has written, and an old one for all", async () => {
  const url = await postgres.createDatabase();
  const queries = vi.spyOn(await connect(url), "query");
  const look = async (store) => {
    queries.mockClear();
    const found = [await store.list("a"), await store.read("a", ["k"]), await store.list("b")];
    return [found.map(({ size }) => size), queries.mock.calls.filter(([text]) => text.startsWith("SELECT")).length];
  };
  const store = await open(url);
  expect(await look(store)).toEqual([[0, 0, 0], 0]);
  await store.commit(new Batch().put("a", "k", "v"));
  expect(await look(store)).toEqual([[1, 1, 0], 2]);
  await store.close();
  expect(await look(await open(url))).toEqual([[1, 1, 0], 3]);
});

test("200 workspaces share a few connections", async () => {
  const url = await postgres.createDatabase();
  const names = Array.from({ length: 200 }, (_, index) => `w${index}`);
  await Promise.all(names.map(async (name) => (await open(url, { name })).commit(new Batch().put("c", "k", name))));
  const rows = await sql(
    url,
    "SELECT FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'esg'",
  );
  expect(rows.length).toBeGreaterThan(0);
  expect(rows.length).toBeLessThanOrEqual(10);
  expect(await listWorkspaces(url)).toEqual(names.toSorted());
});

test("an open workspace does not keep a process alive", async () => {
  const { ended } = inChild(await postgres.createDatabase(), "await openStore(location)");
  expect(await ended).toEqual({ status: 0, stderr: "" });
});
