import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { expect, test } from "vitest";
import { executable, makeFolder, programOf } from "../../support/cli.ts";

const node = (cwd, ...args) => {
  const env = { ...process.env, XDG_STATE_HOME: cwd };
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { cwd, env, maxBuffer: 2 ** 26 });
  return { status, stdout: stdout.toString("latin1"), stderr: stderr.toString("latin1") };
};

const LONG = `for (let i = 0; i < 30000; i++) console.log(i + "\\trów")`;

test("--raw prints the bytes that Node prints on each stream, also when reused and after gc", async () => {
  const { root: path, esg } = makeFolder({
    "main.mjs": programOf({
      long: `${LONG}; console.error("a note", { n: 1 }); console.log("x" + "😀".repeat(40000))`,
      plain: `console.log("plain \\u001b[1m"); 5`,
      bytes: `process.stdout.write(new Uint8Array([0xff, 0, 0xc3])); process.stderr.write("e"); process.stdout.write("a9", "hex")`,
      late: `console.warn(Promise.resolve(1)); console.info("i"); console.group("g"); console.error("in"); console.groupEnd()`,
    }),
  });
  const expected = node(path, "main.mjs");
  expect(node(path, executable, "run", "main.mjs", "--raw")).toEqual(expected);
  await esg("gc", "--file", "main.mjs");
  expect(node(path, executable, "run", "main.mjs", "--raw")).toEqual(expected);
  const { steps } = JSON.parse((await esg("run", "main.mjs", "--json")).stdout);
  expect(steps.filter(({ ran }) => ran)).toEqual([]);
  expect(steps[0].stdout).toContain("characters left out");
  expect(steps[3].stdout).toBe("Promise { 1 }\ni\ng\n  in\n");
});

test("--raw ends at a failure, which goes to standard error", async () => {
  const program = programOf({ a: `console.log(new Error("e").stack); rwos.length`, b: `console.log("b")` });
  const { code, stdout, stderr } = await makeFolder({ "main.js": program }).esg("run", "main.js", "--raw");
  expect({ code, stdout }).toEqual({ code: 1, stdout: "Error: e\n    at a:1:13\n" });
  expect(stderr).toContain("ReferenceError: rwos is not defined");
});

test("--raw fails past its limit, and prints no part of that step", async () => {
  const big = `const text = "x".repeat(2 ** 20); for (let i = 0; i < 129; i++) console.log(text)`;
  const { esg } = makeFolder({ "main.js": programOf({ a: `console.log("a")`, big }) });
  expect(await esg("run", "main.js", "--raw")).toMatchObject({
    code: 2,
    stdout: "a\n",
    stderr: expect.stringContaining('Step "big" printed more than the 128 MB'),
  });
});

test("--raw into a closed pipe ends quietly", async () => {
  const { root: path } = makeFolder({ "main.js": programOf({ a: LONG, b: LONG }) });
  const env = { ...process.env, XDG_STATE_HOME: path };
  const child = spawn(process.execPath, [executable, "run", "main.js", "--raw"], { cwd: path, env });
  child.stdout.destroy();
  const [stderr, [code]] = await Promise.all([child.stderr.toArray(), once(child, "close")]);
  expect({ code, stderr: stderr.join("") }).toEqual({ code: 0, stderr: "" });
});
