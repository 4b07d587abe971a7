import { afterAll, vi } from "vitest";

// Test files share a process, so each must leave it as it found it.
afterAll(() => {
  vi.unstubAllEnvs();
  vi.useRealTimers();
  vi.restoreAllMocks();
});
