import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    exclude: ["test/integration/**"],
    // The default leaves a core free, which on two cores halves the speed.
    maxWorkers: "100%",
    // Most tests start a sandbox process, which a busy machine can take seconds to schedule.
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
