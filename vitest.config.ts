import { globSync, readFileSync } from "node:fs";
import { defineConfig } from "vitest/config";

/** A file that counts the process's children, or sets its time zone or tracer for good, needs a process of its own. */
const WHOLE_PROCESS = /\b(childrenOf|descendantsOf)\(\)|\bpool\.|process\.env\.TZ =|\.register\(\)/;

const files = globSync("test/**/*.test.ts", { exclude: ["test/integration/**"] });
const alone = files.filter((file) => WHOLE_PROCESS.test(readFileSync(file, "utf8")));
const shared = files.filter((file) => !alone.includes(file));

export default defineConfig({
  test: {
    // The default leaves a core free, which on two cores halves the speed.
    maxWorkers: "100%",
    // Most tests start a sandbox process, which a busy machine can take seconds to schedule.
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Node runs the source as it is, which is quicker than through Vite, and closer to what users run.
    experimental: { viteModuleRunner: false },
    setupFiles: ["test/support/setup.ts"],
    projects: [
      // Where files share a process, the source is loaded once and sandbox processes are reused.
      { extends: true, test: { name: "shared", include: shared, isolate: false } },
      { extends: true, test: { name: "alone", include: alone } },
    ],
  },
});
