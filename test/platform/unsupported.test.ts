import { join } from "node:path";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { findUnsupportedPlatform } from "../../src/executor/host/unsupported-platform.ts";
import { makeFolder } from "../support/cli.ts";

test("where isolated-vm has no binary, one line says what is needed", async () => {
  // isolated-vm's loader takes this for the processor.
  const env = { npm_config_arch: "mips" };
  const { code, stderr } = await makeFolder({ "a.js": "1" }).start(["run", "a.js"], { env }).ended;
  expect([code, stderr]).toEqual([2, expect.stringMatching(/^esg: The sandbox cannot run here.*Use Node 24.*\n$/)]);
});

test.each([
  [
    "Error: /lib/x86_64-linux-gnu/libc.so.6: version `GLIBC_2.34' not found (required by ivm.node)",
    "unsupported-platform",
  ],
  ["bwrap: setting up uid map: Permission denied", undefined],
])("a sandbox that prints %s", (printed, code) => {
  expect(findUnsupportedPlatform(printed)?.code).toBe(code);
});

test.each([
  ["esm", "app.mjs"],
  ["cjs", "app.cjs"],
])("an app that bundles esg as %s is told to mark it as external", async (format, name) => {
  const { root, start } = makeFolder();
  const script = join(root, name);
  const stdin = { contents: 'import { Workspace } from "esg"; Workspace.open()', resolveDir: import.meta.dirname };
  await build({ stdin, bundle: true, platform: "node", format, outfile: script, logLevel: "silent" });
  const { code, stderr } = await start([], { script }).ended;
  expect([code, stderr]).toEqual([1, expect.stringMatching(/^\w*Error: esg cannot run .* --external:esg/m)]);
});
