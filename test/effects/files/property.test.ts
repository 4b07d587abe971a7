/** Random histories on the real engine. ESG_PROPERTY_RUNS makes them more, and ESG_PROPERTY_SEED picks others. */
import fs from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { folder, project, ranIn, snapshot, stepOf } from "./support.ts";

const numRuns = Number(process.env.ESG_PROPERTY_RUNS ?? 5);
const settings = { numRuns, seed: Number(process.env.ESG_PROPERTY_SEED ?? 1), endOnFailure: true };
const TIMEOUT_MS = 60_000 * numRuns;

/** Each piece of content is a mark in angle brackets, which names who made it and for which day. */
const STEPS = {
  load: () => 'const old = fs.existsSync("history") ? read("history").split(",") : []',
  day: () => 'const day = read("day")',
  log: (v) => `append("log", "<log " + day + " v${v}>\\n")`,
  report: (v) =>
    `fs.mkdirSync("out", { recursive: true }); write("tmp", "<report " + day + " v${v}>"); fs.renameSync("tmp", "out/" + day)`,
  archive: () => 'if (fs.existsSync("inbox")) fs.renameSync("inbox", "archive/" + read("inbox").slice(6, -1))',
  notes: (v) => `write("notes", "v${v} " + read("notes"))`,
  tidy: () => 'write("junk", day); fs.rmSync("junk"); fs.rmSync("cache", { recursive: true, force: true })',
  save: (v) => `write("history", ["<save " + day + " v${v}>", ...old].join())`,
  tail: (v) => `append("log", "<tail " + day + " v${v}>\\n")`,
};
const WRITERS = ["log", "report", "archive", "notes", "tidy", "save", "tail"];

const action = (type, weight, fields = {}) => ({
  weight,
  arbitrary: fc.record({ type: fc.constant(type), ...fields }),
});
const anyStep = fc.constantFrom(...Object.keys(STEPS));
const change = fc.oneof(
  action("edit", 4, { id: anyStep }),
  action("break", 2, { id: anyStep }),
  action("mend", 3),
  action("toggle", 2, { id: fc.constantFrom(...WRITERS) }),
  action("day", 4),
  action("inbox", 2),
  action("hand", 4, { file: fc.constantFrom("log", "notes", "report", "history") }),
  action("gc", 1),
);
const ending = fc.oneof(action("run", 12), action("status", 1), action("kill", 2, { moment: fc.nat(14) }));
const rounds = fc.array(fc.tuple(fc.array(change, { minLength: 1, maxLength: 2 }), ending), {
  minLength: 14,
  maxLength: 20,
});

test(
  "nothing that the user made, or that a run for other input left, is lost",
  () =>
    fc.assert(
      fc.asyncProperty(rounds, async (history) => {
        const p = await project({ day: "d0", notes: "<user 0>", "archive/.keep": "", "cache/x": "" });
        const versions = Object.fromEntries(Object.keys(STEPS).map((id) => [id, 0]));
        const [broken, removed] = [new Set(), new Set()];
        const marksIn = (texts) => texts.join().match(/<[^>]*>/g) ?? [];
        const marks = () => marksIn(Object.values(p.disk()));
        const kept = new Set(["<user 0>"]);
        let [day, count, isSettled, isEditAlone] = ["d0", 0, false, true];
        const userMark = () => [...kept.add(`<user ${++count}>`)].at(-1);
        const program = () => {
          const ids = Object.keys(STEPS).filter((id) => !removed.has(id));
          return Object.fromEntries(
            ids.map((id) => [id, `${STEPS[id](versions[id])}; ${broken.has(id) ? "typo" : versions[id]}`]),
          );
        };

        const apply = async ({ type, id, file }) => {
          if (type === "edit") versions[id]++;
          else if (type === "break") broken.add(id);
          else if (type === "mend") broken.clear();
          else if (type === "gc") await p.workspace.gc();
          else if (type === "day") {
            // Only what a finished run has left counts, since a removal that is still to be run takes its change back.
            for (const mark of marks()) if (isSettled || !mark.includes(` ${day} `)) kept.add(mark);
            day = `d${++count}`;
            p.put("day", day);
            [isSettled, isEditAlone] = [false, true];
          } else {
            isEditAlone = false;
            if (type === "toggle") removed.has(id) ? removed.delete(id) : removed.add(id);
            else if (type === "inbox" && p.read("inbox") === undefined) p.put("inbox", userMark());
            else if (file === "log") p.append("log", `${userMark()}\n`);
            else if (file === "notes" || file === "history") p.put(file, `${userMark()},${p.read(file) ?? ""}`);
            else if (file === "report") {
              // Today's report is the program's to write over.
              const older = Object.keys(p.disk()).findLast((name) => name.startsWith("out/") && name !== `out/${day}`);
              if (older) p.append(older, userMark());
            }
          }
        };

        for (const [changes, { type, moment }] of [[[], { type: "run" }], ...history]) {
          for (const each of changes) await apply(each);
          if (type === "status") await p.workspace.status();
          else if (type === "kill") await p.runAndDie(program(), moment);
          const report = type === "run" && (await p.run(program()));
          if (type !== "status") isSettled = !!report?.ok;
          const found = marks();
          expect(found).toEqual(expect.arrayContaining([...kept]));
          if (!report?.ok) continue;
          for (const id of ["log", "report", "save", "tail"].filter((id) => !removed.has(id))) {
            expect(found).toContain(`<${id} ${day} v${versions[id]}>`);
            if (isEditAlone) expect(found.filter((mark) => mark.startsWith(`<${id} ${day} `))).toHaveLength(1);
          }
          const users = marksIn([p.read("log"), p.read("notes"), p.read("history")]).filter((mark) =>
            mark.startsWith("<user"),
          );
          expect(users).toEqual([...new Set(users)]);
          const disk = p.disk();
          expect([ranIn(await p.workspace.run()), p.disk()]).toEqual([[], disk]);
        }
        await p.workspace.close();
      }),
      settings,
    ),
  TIMEOUT_MS,
);

const OPERATIONS = {
  read: (path) => `fs.readFileSync(${path}, "utf8")`,
  write: (path, _, text) => `fs.writeFileSync(${path}, ${text})`,
  append: (path, _, text) => `fs.appendFileSync(${path}, ${text})`,
  exists: (path) => `fs.existsSync(${path})`,
  list: (path) => `fs.readdirSync(${path})`,
  mkdir: (path) => `fs.mkdirSync(${path})`,
  mkdirs: (path) => `void fs.mkdirSync(${path}, { recursive: true })`,
  unlink: (path) => `fs.unlinkSync(${path})`,
  rmdir: (path) => `fs.rmdirSync(${path})`,
  rm: (path) => `fs.rmSync(${path}, { recursive: true })`,
  rename: (path, to) => `fs.renameSync(${path}, ${to})`,
  // Node deletes the target when it fails to copy a folder, so the source is tried first.
  copy: (path, to) => `(fs.readFileSync(${path}), fs.copyFileSync(${path}, ${to}))`,
};

const path = fc.constantFrom("a", "b", "d", "d/a", "d/b", "e", "e/a", "e/f/a").map((name) => `root + "${name}"`);
const operation = fc
  .tuple(fc.constantFrom(...Object.values(OPERATIONS)), path, path, fc.constantFrom('"1"', '"2"'))
  .map(([make, ...args]) => `() => ${make(...args)}`);
const step = fc
  .array(operation, { minLength: 1, maxLength: 6 })
  .map((list) => `JSON.stringify([${list}].map((work) => { try { return work() } catch { return "error" } }))`);
const ids = ["s1", "s2", "s3"];
const edits = fc.array(fc.tuple(fc.constantFrom(...ids), step, fc.constantFrom(...ids)), {
  minLength: 10,
  maxLength: 14,
});
const start = { a: "A", "d/a": "DA" };

test(
  "each run of a job does what Node does on the disk as it is, and an edit that changes nothing changes no file",
  () => {
    return fc.assert(
      fc.asyncProperty(edits, async (series) => {
        const [p, twin] = [await project(start), folder(start)];
        const steps = { s1: '"[]"', s2: '"[]" ', s3: ' "[]"' };
        for (const [run, [edited, source, touched]] of series.entries()) {
          steps[edited] = source;
          const printed = ids.map(
            (id) => `${new Function("fs", "root", `return ${steps[id]}`)(fs, join(twin, "/"))}\n`,
          );
          for (const comment of ["", ` // ${run}`]) {
            const code = ids.map((id) => [id, `console.log(${steps[id]})${id === touched ? comment : ""}`]);
            const report = await p.run({ root: 'const root = ""', ...Object.fromEntries(code) }, { runId: `${run}` });
            expect([ids.map((id) => stepOf(report, id).stdout), p.disk()]).toEqual([printed, snapshot(twin)]);
          }
        }
        await p.workspace.close();
      }),
      settings,
    );
  },
  TIMEOUT_MS,
);

test(
  "after any series of edits the program comes to rest, and removing it brings the user's files back",
  () =>
    fc.assert(
      fc.asyncProperty(edits, async (series) => {
        const p = await project(start);
        const originals = { ...start };
        const steps = { root: 'const root = ""', s1: "1", s2: "2", s3: "3" };
        for (const [edited, source] of series) {
          steps[edited] = source;
          // A step may see what it left, and no longer writes, only in the run after its edit.
          let runs = 0;
          for (let report; !report || ranIn(report).length > 0; runs++) {
            report = await p.run(steps);
            expect(report.warnings.filter((warning) => !warning.includes(" stays"))).toEqual([]);
            expect([report.ok, runs < 5]).toEqual([true, true]);
            // A folder that the program has put in a file's place stays, and the reverse.
            const { a, d, "d/a": inner } = p.disk();
            if (a === "/") delete originals.a;
            if (inner === "/" || (d ?? "/") !== "/") delete originals["d/a"];
          }
        }
        await p.run({});
        expect(p.disk()).toMatchObject(originals);
        await p.workspace.close();
      }),
      settings,
    ),
  TIMEOUT_MS,
);
