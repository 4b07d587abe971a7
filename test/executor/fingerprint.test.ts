import { appendFileSync, cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fingerprintOf } from "../../scripts/fingerprint.ts";
import { makeProject } from "../support/project.ts";

const root = join(import.meta.dirname, "../..");

test("the build's fingerprint changes with anything that runs in the sandbox or schedules it", () => {
  const copy = makeProject();
  for (const path of ["dist", "src/executor", "node_modules/amaro/dist/index.js"])
    cpSync(join(root, path), join(copy, path), { recursive: true });
  const seen = new Set([fingerprintOf(copy)]);
  expect([...seen]).toEqual([readFileSync(join(root, "dist/fingerprint"), "utf8")]);

  const changed = [
    "src/executor/process/services.ts",
    "src/executor/host/schedule.ts",
    "dist/sandbox.cjs",
    "dist/guest-console.js",
    "dist/library/url.js",
    "node_modules/amaro/dist/index.js",
  ];
  for (const path of changed) {
    appendFileSync(join(copy, path), " ");
    seen.add(fingerprintOf(copy));
  }
  expect(seen.size).toBe(changed.length + 1);
});

test("amaro is the only package that shapes compiled code without being bundled", () => {
  const bundle = readFileSync(join(root, "dist/sandbox.cjs"), "utf8");
  const loaded = bundle.matchAll(/(?:\brequire|\bload\d*|importMeta\.url\))\("(?!node:)([^"]+)"\)/g);
  // The others give the isolate itself, the wording of syntax errors, and positions in reports.
  expect(new Set(loaded.map(([, name]) => name).filter((name) => !process.getBuiltinModule(name)))).toEqual(
    new Set(["amaro", "isolated-vm", "@babel/parser", "@jridgewell/trace-mapping"]),
  );
});
