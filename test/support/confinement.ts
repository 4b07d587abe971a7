import { once } from "node:events";
import { closeSync, cpSync, existsSync, mkdirSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { spawnConfined } from "../../src/executor/host/confined-process.ts";
import { findInstallation } from "../../src/executor/host/installation.ts";
import { openSnapshot } from "../../src/executor/host/node-snapshot.ts";
import { makeFolder, programOf } from "./cli.ts";
import { makeProject } from "./project.ts";

const PROBE = `
const fs = require("node:fs");
const [file, port] = process.argv.slice(2);
const attempt = (act) => { try { act(); return "done" } catch (error) { return error.code } };
const seen = {
  read: attempt(() => fs.readFileSync(file)),
  write: attempt(() => fs.writeFileSync(file + ".new", "")),
  writeOwn: attempt(() => fs.writeFileSync(__filename + ".new", "")),
  spawn: attempt(() => require("node:child_process").execFileSync(process.execPath, ["--version"])),
};
const report = (connect) => process.send({ ...seen, connect }, () => process.exit());
require("node:net").connect(Number(port), "127.0.0.1").on("data", () => report("done")).on("error", (error) => report(error.code));`;

/** Runs a script in the sandbox's place, with its rights, against a file and a server that are made here. */
export async function probe({ bubblewrap = undefined, env = {}, isBare = false } = {}) {
  const root = makeProject({ "own/probe.cjs": PROBE, "private.txt": "private" });
  let connections = 0;
  const server = createServer((socket) => {
    connections++;
    socket.on("error", () => {}).end("hello");
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");

  const snapshot = isBare ? undefined : await openSnapshot();
  const child = spawnConfined({
    args: [join(root, "own/probe.cjs"), join(root, "private.txt"), String(server.address().port)],
    readable: [...findInstallation().readable, join(root, "own")],
    env,
    bubblewrap,
    snapshot,
  });
  if (snapshot !== undefined) closeSync(snapshot);
  let seen: object | undefined;
  let stderr = "";
  child.on("message", (message) => {
    seen = message;
  });
  child.stderr.on("data", (text) => {
    stderr += text;
  });
  await once(child, "close");
  expect(stderr).toBe("");
  expect(["private.txt.new", "own/probe.cjs.new"].filter((name) => existsSync(join(root, name)))).toEqual([]);
  return { ...seen, connections };
}

/** Runs the steps that make the sandbox load each of its packages, from a copy of esg that is laid out as pnpm would. */
export async function runLinkedInstall(env, flags = []) {
  const repository = join(import.meta.dirname, "../..");
  const steps = { types: "enum Side { L, R }; Side.R as number", syntax: "const broken: = 1" };
  const folder = makeFolder({ "steps.ts": programOf(steps) });
  const store = join(folder.root, "../my apps, old & new/.pnpm");
  const modules = join(store, "esg@1/node_modules");
  const link = (target, path) => {
    mkdirSync(dirname(path), { recursive: true });
    symlinkSync(target, path);
  };
  for (const path of ["dist", "package.json"])
    cpSync(join(repository, path), join(modules, "esg", path), { recursive: true });
  const amaro = join(store, "amaro@1/node_modules/amaro");
  cpSync(join(repository, "node_modules/amaro"), amaro, { recursive: true });
  link(amaro, join(modules, "amaro"));
  link(join(repository, "node_modules"), join(store, "node_modules"));
  link(join(modules, "esg"), join(folder.root, "node_modules/esg"));

  const script = join(folder.root, "node_modules/esg/dist/esg.js");
  const { stdout, stderr } = await folder.start(["run", "steps.ts", "--json", ...flags], { script, env }).ended;
  expect(stdout, stderr).not.toBe("");
  return JSON.parse(stdout).steps.map(({ value, error }) => value ?? error.message);
}
