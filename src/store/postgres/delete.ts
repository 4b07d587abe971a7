import { busy } from "../errors.ts";
import { connect } from "./connection.ts";
import { takeLease } from "./lease.ts";
import { checkFormat, migrate } from "./schema.ts";

export async function deletePostgres(url: string, name: string, waitMs: number, leaseMs: number): Promise<boolean> {
  const connection = await connect(url);
  if ((await connection.use((client) => checkFormat(client, connection.label), waitMs)) === 0) return false;
  await connection.use((client) => migrate(client, connection.label), waitMs);
  const lease = await takeLease(connection, name, waitMs, leaseMs);
  const { workspace, fence } = lease;
  try {
    const held = await connection.query(
      "(SELECT FROM esg.documents WHERE workspace = $1 LIMIT 1) UNION ALL (SELECT FROM esg.blobs WHERE workspace = $1 LIMIT 1)",
      [workspace],
    );
    // Ids are never reused, so without its row no earlier writer can commit again.
    await connection.query(
      `WITH gone AS (DELETE FROM esg.workspaces WHERE id = $1 AND fence = $2 RETURNING id),
         documents AS (DELETE FROM esg.documents WHERE workspace IN (SELECT id FROM gone))
       DELETE FROM esg.blobs WHERE workspace IN (SELECT id FROM gone)`,
      [workspace, fence],
    );
    if ((await connection.query("SELECT FROM esg.workspaces WHERE id = $1", [workspace])).length > 0)
      throw busy(connection.label, name, "Another process took it over, and nothing was deleted.");
    await connection.query("VACUUM (SKIP_LOCKED) esg.workspaces, esg.documents, esg.blobs", []);
    return held.length > 0;
  } finally {
    await lease.release();
  }
}
