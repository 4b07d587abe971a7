import { expect, test } from "vitest";
import { JobClient, startWorker } from "../../src/cluster/index.ts";
import { checkRequest } from "../../src/cluster/requests.ts";

test.each([
  [{ type: "run", name: "w", allow: { read: ["."] } }, "cannot set allow"],
  [{ type: "run", name: "w", tools: {}, root: "/", limits: {} }, "cannot set tools, root, limits"],
  [{ type: "run", name: " " }, "name: it cannot be empty"],
  [{ type: "replay", name: "w" }, "step:"],
  [{ type: "agent", name: "w", task: "Go", maxTurns: 0 }, "maxTurns:"],
  [{ type: "fix", name: "w", effort: "most" }, "effort:"],
  [{ type: "agent", name: "w", task: "Go", force: true }, "cannot set force"],
  [{ type: "approve", name: "w", calls: [] }, "calls:"],
  [{ type: "settle", name: "w", call: "a" }, "done:"],
  [{ type: "walk", name: "w" }, "type:"],
  [undefined, "expected object"],
])("%j is refused", (request, words) => {
  expect(() => checkRequest(request)).toThrow(words);
});

test("equal requests give equal text, whatever the order of their fields", () => {
  const text = (request) => JSON.stringify(checkRequest(request));
  expect(text({ step: "a", force: undefined, name: "w", type: "replay" })).toBe(
    text({ type: "replay", name: "w", step: "a" }),
  );
});

test.each([
  [{}, "bad-store"],
  [{ queue: "a:b" }, "bad-option"],
  [{ concurrency: 0 }, "bad-option"],
  [{ leaseMs: 1 }, "bad-option"],
  [{ limits: { timeout: 1 } }, "bad-option"],
  [{ concurency: 2 }, "bad-option"],
  [{ tools: { a: 1 } }, "bad-tool"],
])("a worker with %j does not start", async (options, code) => {
  await expect(startWorker({ store: "store.db", ...options })).rejects.toMatchObject({ code });
});

test("a client needs PostgreSQL", async () => {
  await expect(JobClient.connect({ store: "store.db" })).rejects.toThrow("postgres://");
});
