/** A PostgreSQL server of a test's own, on loopback, in a temporary folder. */
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { onTestFinished } from "vitest";

export interface Postgres {
  /** Of the database "postgres", with the password in it. */
  url: string;
  password: string;
  port: number;
  /** Makes an empty database, and gives its URL. */
  createDatabase(): Promise<string>;
  /** With `crash`, the server ends at once and recovers from its log. `whileDown` runs before it comes back. */
  restart(options?: { crash?: boolean; whileDown?: () => unknown }): Promise<void>;
  /** Ends the server and deletes its data. */
  stop(): Promise<void>;
}

/** PostgreSQL refuses to run as root. */
const owner = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;

export async function startPostgres(): Promise<Postgres> {
  const folder = mkdtempSync(join(tmpdir(), "esg-postgres-"));
  if (owner) chownSync(folder, owner.uid, owner.gid);
  const options = { ...owner, cwd: folder, env: { PATH: process.env.PATH, LC_ALL: "C" } };
  const bin = findPrograms();
  const password = randomUUID();
  writeFileSync(join(folder, "password"), password, { mode: 0o644 });
  const setUp = "-D data -U esg --pwfile password -A scram-sha-256 -E UTF8 --no-sync";
  execFileSync(join(bin, "initdb"), setUp.split(" "), { ...options, stdio: "pipe" });

  const port = await freePort();
  const urlOf = (database: string): string => `postgres://esg:${password}@127.0.0.1:${port}/${database}`;
  const url = urlOf("postgres");
  let server: ChildProcess;
  const abandon = (): void => void server.kill("SIGQUIT");

  async function start(): Promise<void> {
    const settings = ["-D", "data", "-h", "127.0.0.1", "-p", String(port), "-k", "", "-c", "max_connections=200"];
    server = spawn(join(bin, "postgres"), settings, { ...options, stdio: ["ignore", "ignore", "pipe"] });
    let log = "";
    server.stderr?.on("data", (chunk) => {
      log = (log + chunk).slice(-4_000);
    });
    while (!log.includes("ready to accept connections")) {
      if (server.exitCode !== null || server.signalCode !== null) throw new Error(`PostgreSQL did not start:\n${log}`);
      await sleep(20);
    }
  }

  async function end(signal: NodeJS.Signals): Promise<void> {
    if (server.kill(signal)) await once(server, "exit");
  }

  process.on("exit", abandon);
  await start();
  return {
    url,
    password,
    port,
    async createDatabase() {
      const name = `test_${randomUUID().replaceAll("-", "")}`;
      await sql(url, `CREATE DATABASE ${name}`);
      return urlOf(name);
    },
    async restart({ crash = false, whileDown } = {}) {
      await end(crash ? "SIGQUIT" : "SIGINT");
      try {
        await whileDown?.();
      } finally {
        await start();
      }
    },
    async stop() {
      process.off("exit", abandon);
      await end("SIGQUIT");
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

/** PgBouncer in session mode, in front of that server. Gives its port. It ends with the test. */
export async function startPgBouncer(postgres: Postgres): Promise<number> {
  const folder = mkdtempSync(join(tmpdir(), "esg-pgbouncer-"));
  if (owner) chownSync(folder, owner.uid, owner.gid);
  const port = await freePort();
  const settings = `[databases]
* = host=127.0.0.1 port=${postgres.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = session
default_pool_size = 50
`;
  writeFileSync(join(folder, "pgbouncer.ini"), settings, { mode: 0o644 });
  writeFileSync(join(folder, "users"), `"esg" "${postgres.password}"\n`, { mode: 0o644 });
  const pooler = spawn("pgbouncer", ["pgbouncer.ini"], { ...owner, cwd: folder, stdio: ["ignore", "ignore", "pipe"] });
  onTestFinished(() => {
    pooler.kill("SIGKILL");
    rmSync(folder, { recursive: true, force: true });
  });
  let log = "";
  await new Promise((resolve, reject) => {
    pooler.on("error", reject).on("exit", () => reject(new Error(`PgBouncer did not start:\n${log}`)));
    pooler.stderr.on("data", (chunk) => {
      log = (log + chunk).slice(-4_000);
      if (log.includes("process up")) resolve(undefined);
    });
  });
  return port;
}

/** Runs one query on a connection of its own, and gives its rows. */
export async function sql(url: string, text: string, parameters: unknown[] = []) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(text, parameters)).rows;
  } finally {
    await client.end();
  }
}

function findPrograms(): string {
  const installed = join(import.meta.dirname, "../../../.toolchain/postgres/bin");
  const found = [...(process.env.PATH ?? "").split(delimiter), installed].find((path) =>
    existsSync(join(path, "postgres")),
  );
  if (found === undefined) throw new Error('PostgreSQL is not installed. "npm run test:integration" installs it.');
  return dirname(realpathSync(join(found, "postgres")));
}

async function freePort(): Promise<number> {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return port;
}
