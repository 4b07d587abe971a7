import { afterAll, beforeAll, expect, test } from "vitest";
import { deleteWorkspace, listWorkspaces, openStore } from "../../src/store/open.ts";
import { Batch } from "../../src/store/store.ts";
import { programOf } from "../support/cli.ts";
import { makeCluster } from "./support/cluster.ts";
import { type Postgres, sql, startPgBouncer, startPostgres } from "./support/postgres.ts";

let postgres: Postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres?.stop());

test("a deleted workspace leaves no row, and an open one is refused", async () => {
  const url = await postgres.createDatabase();
  expect(await deleteWorkspace(url, { name: "ada" })).toBe(false);
  for (const name of ["ada", "bob"]) {
    const store = await openStore(url, { name });
    const batch = new Batch().put("notes", "key", name);
    batch.addBlob("the same for both");
    await store.commit(batch);
    await expect(deleteWorkspace(url, { name, waitMs: 0 })).rejects.toMatchObject({ code: "workspace-busy" });
    await store.close();
  }
  expect([await deleteWorkspace(url, { name: "ada" }), await deleteWorkspace(url, { name: "ada" })]).toEqual([
    true,
    false,
  ]);
  expect(await listWorkspaces(url)).toEqual(["bob"]);
  for (const table of ["workspaces", "documents", "blobs"])
    expect(await sql(url, `SELECT FROM esg.${table}`)).toHaveLength(1);
});

test("a worker and a client work through PgBouncer in session mode", async () => {
  const port = await startPgBouncer(postgres);
  const createDatabase = async () => (await postgres.createDatabase()).replace(`:${postgres.port}/`, `:${port}/`);
  const { client, world, startWorker } = await makeCluster({ createDatabase });
  await startWorker();
  const job = await client.submit({ type: "run", name: "w", program: programOf({ pay: "await tools.charge(5)" }) });
  await Array.fromAsync(job.follow());
  expect([(await job.status()).state, world.log()]).toEqual(["done", ["charge(5)"]]);
});
