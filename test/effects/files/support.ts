/** A real workspace in a folder of its own, on a SQLite store. */
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { Workspace } from "../../../src/index.ts";

const HELPERS = `import fs from "node:fs";
const read = (path) => fs.readFileSync(path, "utf8"), write = fs.writeFileSync, append = fs.appendFileSync;`;

export const programOf = (steps) =>
  Object.entries({ helpers: HELPERS, ...steps })
    .map(([id, source]) => `// %% ${id}\n${source}\n`)
    .join("");

export const ranIn = (report) => report.steps.filter((step) => step.ran).map((step) => step.id);
export const stepOf = (report, id) => report.steps.find((step) => step.id === id);

export function folder(files = {}) {
  const root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "esg-files-")));
  onTestFinished(() => fs.rmSync(root, { recursive: true, force: true }));
  for (const [path, text] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(root, path)), { recursive: true });
    fs.writeFileSync(join(root, path), text);
  }
  return root;
}

/** The text of each file, and "/" for each folder. */
export function snapshot(root) {
  const names = fs.readdirSync(root, { recursive: true }).filter((name) => !/^\.esg|\.esg-tmp$/.test(name));
  const read = (path) => (fs.statSync(path).isDirectory() ? "/" : fs.readFileSync(path, "utf8"));
  return Object.fromEntries(names.sort().map((name) => [name, read(join(root, name))]));
}

/** Kills itself at its nth change to the disk or the store, or inside the tool `format`. */
const DOOMED = `
import fs from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { Workspace } from ${JSON.stringify(new URL("../../../dist/index.js", import.meta.url).href)};
let { options, program, moment } = JSON.parse(process.argv[1]);
const die = () => process.kill(process.pid, "SIGKILL");
const format = { effect: "write", run(name) { fs.writeFileSync(name, "HALF"); die() } };
const workspace = await Workspace.open({ ...options, tools: { format } });
await workspace.load(program);
const count = (owner, name, counts = () => true) => {
  const real = owner[name];
  owner[name] = function (...args) {
    const result = real.apply(this, args);
    if (counts(...args) && moment-- === 0) die();
    return result;
  };
};
for (const name of ["renameSync", "unlinkSync", "writeFileSync", "rmdirSync"]) count(fs, name);
count(DatabaseSync.prototype, "exec", (sql) => sql === "COMMIT");
await workspace.run();
await workspace.close();
`;

export async function project(files = {}, options = {}) {
  const root = folder(files);
  const path = (name) => join(root, name);
  let settings = { root, store: path(".esg/store.db"), allow: { read: ["."], write: ["."] }, ...options };
  const self = {
    root,
    path,
    workspace: await Workspace.open(settings),
    disk: () => snapshot(root),
    read: (name) => (fs.existsSync(path(name)) ? fs.readFileSync(path(name), "utf8") : undefined),
    put: (name, text) => fs.writeFileSync(path(name), text),
    append: (name, text) => fs.appendFileSync(path(name), text),
    modeOf: (name) => fs.statSync(path(name)).mode & 0o777,
    async run(steps, how) {
      await self.workspace.load(programOf(steps));
      return self.workspace.run(how);
    },
    /** `meanwhile` runs while the store is closed. */
    async restart(changes = {}, meanwhile = () => {}) {
      await self.workspace.close();
      await meanwhile(settings.store);
      settings = { ...settings, ...changes };
      self.workspace = await Workspace.open(settings);
    },
    /** Runs the program in another process, and says whether that was killed before it ended. */
    async runAndDie(steps, moment = -1) {
      let signal;
      await self.restart({}, () => {
        const job = JSON.stringify({ options: { ...settings, tools: undefined }, program: programOf(steps), moment });
        const child = spawnSync(process.execPath, ["--input-type=module", "-e", DOOMED, job], {
          cwd: root,
          encoding: "utf8",
        });
        if (child.status) throw new Error(child.stderr);
        signal = child.signal;
      });
      return signal === "SIGKILL";
    },
  };
  onTestFinished(() => self.workspace.close());
  return self;
}
