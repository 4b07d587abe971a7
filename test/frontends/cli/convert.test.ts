import { expect, test } from "vitest";
import { makeFolder, ranIn } from "../../support/cli.ts";

const PROGRAM = '// %% [markdown] id="intro"\n// # Rows\n\n// %% load\nconst rows = [{ n: 1 }]\n\n// %% show\nrows\n';

test("a program becomes a notebook, runs as one, and comes back the same", async () => {
  const { esg, json, read } = makeFolder({ "a.js": PROGRAM });
  expect(await json("convert", "a.js", "a.ipynb")).toMatchObject({ steps: 2 });
  expect(ranIn(await json("run", "a.ipynb"))).toEqual(["load", "show"]);
  expect(ranIn(await json("convert", "a.ipynb", "out.ipynb", "--run"))).toEqual([]);
  expect(JSON.parse(read("out.ipynb")).cells[2].outputs[0].data["text/html"]).toContain("<td>1</td>");
  await esg("convert", "out.ipynb", "b.js");
  expect(read("b.js")).toBe(PROGRAM);
});

test("--split makes a cell of each statement, and markdown of the comments between", async () => {
  const { esg, read } = makeFolder({ "a.js": "const a = 1\n// why\nconst b = a\n" });
  await esg("convert", "a.js", "a.ipynb", "--split");
  const sources = JSON.parse(read("a.ipynb")).cells.map((cell) => cell.source.join(""));
  expect(sources).toEqual(["const a = 1", "why", "const b = a"]);
});

test("a file is replaced only with --overwrite, and never by itself", async () => {
  const mine = '{"nbformat": 4, "cells": [], "metadata": {"title": "Mine"}}';
  const { esg, read } = makeFolder({ "a.js": PROGRAM, "a.ipynb": mine });
  expect((await esg("convert", "a.js", "a.ipynb")).stderr).toContain("--overwrite");
  expect((await esg("convert", "a.ipynb", "./a.ipynb", "--overwrite")).stderr).toContain("onto itself");
  expect(read("a.ipynb")).toBe(mine);
  await esg("convert", "a.js", "a.ipynb", "--overwrite");
  expect(JSON.parse(read("a.ipynb"))).toMatchObject({ metadata: { title: "Mine" }, cells: { length: 3 } });
});
