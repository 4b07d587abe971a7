import { APIConnectionError } from "openai";
import { describe, expect, test } from "vitest";
import { Backoff } from "../../src/llm/backoff.ts";
import { createModel } from "../../src/llm/create.ts";
import { readFailure } from "../../src/llm/errors.ts";
import { ask, listen, providers, sendEvents } from "./servers.ts";

const now = { "retry-after-ms": "1" };
const LONG = "A reply that is long enough to come in several pieces before it fails.";
const retriesIn = (events) => events.filter(({ type }) => type === "retry");

describe.each(providers)("$name", ({ name, start }) => {
  async function setUp(script) {
    const server = await start(script);
    return { server, model: createModel(server.model, server.credentials), events: [] };
  }

  test.each([
    { status: 401, code: "model-auth", requests: 1 },
    { status: 404, code: "model-unknown", requests: 1 },
    { status: 400, code: "model-request", requests: 1 },
    { status: 429, code: "model-rate-limit", requests: 21 },
    { status: 500, code: "model-server", requests: 21 },
  ])("$status is one line without the key", async ({ status, code, requests }) => {
    const { server, model, events } = await setUp(() => ({
      status,
      headers: now,
      error: { message: "No,\n\u001b[31msk-scripted" },
    }));
    const error = await ask(model, {}, events).catch((thrown) => thrown);
    const message = expect.stringContaining(`(${status} No, [key])`);
    expect(error).toMatchObject({ name: "EsgError", code, message });
    expect(server.requests).toHaveLength(requests);
    expect(events).toEqual(Array(requests - 1).fill({ type: "retry", message, waitMs: 1 }));
  });

  test.each([
    { status: 403, error: { code: "model_not_found" }, code: "model-unknown", says: /no model "(gpt|claude)-/ },
    { status: 403, error: { message: "Region not supported" }, code: "model-auth", says: /denied the use of "/ },
    { status: 400, error: { message: "Model Not Exist" }, code: "model-unknown", says: /no model "/ },
    { status: 400, error: { message: "API key not valid." }, code: "model-auth", says: /refused the API key/ },
    { status: 429, error: { code: "insufficient_quota" }, code: "model-quota", says: /out of credit/ },
    { status: 400, error: { message: "Your credit balance is too low" }, code: "model-quota", says: /out of credit/ },
    { status: 429, headers: { "retry-after": "3600" }, code: "model-rate-limit", says: /Try again later/ },
    { failsInStream: true, error: { type: "invalid_request_error" }, code: "model-request", says: /refused/ },
  ])("$status with $error is $code at once", async ({ code, says, ...reply }) => {
    const { server, model } = await setUp([reply]);
    await expect(ask(model)).rejects.toMatchObject({ code, message: expect.stringMatching(says) });
    expect(server.requests).toHaveLength(1);
  });

  test("an overload is waited out", async () => {
    const { model, events } = await setUp([...Array(6).fill({ status: 529, headers: now }), "Here."]);
    expect((await ask(model, {}, events)).text).toBe("Here.");
    expect(retriesIn(events)).toHaveLength(6);
  });

  test("an error inside the stream voids the text so far, and is waited out", async () => {
    const error = name === "Anthropic" ? { type: "overloaded_error" } : { code: "server_error" };
    const { model, events } = await setUp([{ text: LONG, failsInStream: true, error, headers: now }, "Here."]);
    expect((await ask(model, {}, events)).text).toBe("Here.");
    expect(events.slice(-3)).toMatchObject([
      { type: "restart" },
      { type: "retry", message: expect.stringMatching(/failed \(.*Trying again in/) },
      { type: "text", text: "Here." },
    ]);
  });

  test("a 429 with no Retry-After is waited for, and an abort ends the wait", async () => {
    const { server, model } = await setUp([{ status: 429 }]);
    const controller = new AbortController();
    const onRetry = ({ waitMs }) => controller.abort(new Error(`asked to wait: ${waitMs > 300}`));
    await expect(ask(model, { signal: controller.signal, onRetry })).rejects.toThrow("asked to wait: true");
    expect(server.requests).toHaveLength(1);
  });

  test("a reply that the provider's filter ends says so, with its usage", async () => {
    const { model } = await setUp([{ text: "I", finishReason: "content_filter" }]);
    expect(await ask(model)).toMatchObject({ stopReason: "content_filter", outputTokens: 20 });
  });

  test("a connection that is lost before the answer is tried again", async () => {
    const { server } = await setUp([]);
    const lost = await listen((_, response, number) => {
      if (number === 1) return response.destroy();
      response.writeHead(401).end();
    });
    const events = [];
    const model = createModel(server.model, { ...server.credentials, ...lost.credentials });
    const error = await ask(model, {}, events).catch((thrown) => thrown);
    expect([error.code, events.length]).toEqual(["model-auth", 1]);
  });
});

test("the Responses API's error event is waited out", async () => {
  const { credentials } = await listen((_, response, number) => {
    const done = { type: "response.completed", response: { status: "completed", output: [] } };
    sendEvents(response, [number === 1 ? { type: "error", code: "rate_limit_exceeded", message: "Slow" } : done], now);
  });
  const events = [];
  expect((await ask(createModel("m", { ...credentials, api: "responses" }), {}, events)).stopReason).toBe("stop");
  expect(events).toMatchObject([{ message: expect.stringContaining("is limiting requests (Slow)") }]);
});

function waitsFor(failure, hasAnswered = false) {
  const backoff = new Backoff(hasAnswered);
  const waits = [];
  for (let wait = backoff.next(failure); wait !== undefined; wait = backoff.next(failure)) waits.push(wait);
  return waits;
}

test.each(["server", "rate-limit", "connection"])("waits for a %s failure grow, and add up to a minute", (kind) => {
  const waits = waitsFor({ kind }, true);
  expect(waits.reduce((sum, wait) => sum + wait)).toBe(60_000);
  expect(waits[0]).toBeLessThanOrEqual(500);
  for (let at = 1; at < 6; at++) expect(waits[at]).toBeGreaterThan(waits[at - 1]);
});

test("Retry-After is kept to, as seconds or a date", () => {
  const after = (value) => waitsFor({ kind: "rate-limit", headers: new Headers({ "retry-after": value }) });
  expect(after("25")).toEqual([25_000, 25_000]);
  expect(after(new Date(Date.now() + 50_000).toUTCString())).toEqual([expect.toSatisfy((ms) => ms > 30_000)]);
  expect(after("soon").length).toBeGreaterThan(6);
});

test("a broken reply, and a server that has never answered, get two more tries", () => {
  expect(waitsFor({ kind: "broken" }, true)).toHaveLength(2);
  expect(waitsFor({ kind: "connection" })).toHaveLength(2);
});

test.each(["UND_ERR_HEADERS_TIMEOUT", "UND_ERR_BODY_TIMEOUT"])(
  "a request that met %s is not paid for twice",
  (code) => {
    const cause = new TypeError("fetch failed", { cause: Object.assign(new Error("Timeout"), { code }) });
    const failure = readFailure(new APIConnectionError({ cause }));
    expect([failure.kind, waitsFor(failure, true)]).toEqual(["silent", []]);
  },
);
