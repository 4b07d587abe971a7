import { chmodSync, lstatSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Program } from "../../src/program/program.ts";
import { createProgramFile, readProgramFile, writeProgramFile } from "../../src/program/program-file.ts";
import { makeProject } from "../support/project.ts";

test("a rewrite keeps the BOM, line ends, mode and link", async () => {
  const root = makeProject({ "real.js": "\uFEFF// %% a\r\n1\r\n// %% b\r\n2\r\n", "link.js": { link: "real.js" } });
  chmodSync(join(root, "real.js"), 0o751);
  const file = await readProgramFile(join(root, "link.js"));
  await writeProgramFile(file, Program.empty.load(file.text).set("a", "3\n4").text);

  expect(readFileSync(join(root, "real.js"), "utf8")).toBe("\uFEFF// %% a\r\n3\r\n4\r\n// %% b\r\n2\r\n");
  expect(statSync(join(root, "real.js")).mode & 0o777).toBe(0o751);
  expect(lstatSync(join(root, "link.js")).isSymbolicLink()).toBe(true);
  expect(readdirSync(root).sort()).toEqual(["link.js", "real.js"]);
});

test("a file that was edited or removed meanwhile is left alone", async () => {
  const root = makeProject({ "a.js": "1" });
  const path = join(root, "a.js");
  const file = await writeProgramFile(await readProgramFile(path), "2");
  writeFileSync(path, "3");
  await expect(writeProgramFile(file, "4")).rejects.toMatchObject({ code: "file-changed" });
  expect(readFileSync(path, "utf8")).toBe("3");

  rmSync(path);
  await expect(writeProgramFile(file, "4")).rejects.toMatchObject({ code: "file-changed" });
  expect(readdirSync(root)).toEqual([]);
});

test("creating never writes over a file", async () => {
  const path = join(makeProject(), "a.js");
  expect((await createProgramFile(path, "1")).text).toBe("1");
  await expect(createProgramFile(path, "2")).rejects.toMatchObject({ code: "file-exists" });
  expect(readFileSync(path, "utf8")).toBe("1");
});

test("a notebook is read as a program, and stays a notebook", async () => {
  const cells = [
    { cell_type: "markdown", id: "intro", metadata: {}, source: "# Hello" },
    { cell_type: "code", id: "a", metadata: { tags: ["x"] }, source: "const n = 1", outputs: [] },
  ];
  const path = join(makeProject({ "n.ipynb": { nbformat: 4, nbformat_minor: 5, metadata: {}, cells } }), "n.ipynb");
  const file = await readProgramFile(path);
  await writeProgramFile(file, Program.empty.load(file.text).set("a", "const n = 2").text);
  expect(JSON.parse(readFileSync(path, "utf8")).cells).toMatchObject([
    cells[0],
    { ...cells[1], source: ["const n = 2"] },
  ]);
});

test.each([
  { name: "UTF-16", bytes: Buffer.from("\uFEFFconst a = 1", "utf16le") },
  { name: "Latin-1", bytes: Buffer.from('const a = "é"', "latin1") },
])("$name is refused, not misread", async ({ bytes }) => {
  const path = join(makeProject(), "a.js");
  writeFileSync(path, bytes);
  await expect(readProgramFile(path)).rejects.toMatchObject({ code: "not-utf8" });
});
